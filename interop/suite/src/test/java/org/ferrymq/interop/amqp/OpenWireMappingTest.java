package org.ferrymq.interop.amqp;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.client.Provider;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Messages between Qpid JMS and Classic's client. No transformer that a listener names changes the mapping. */
@FerryMqOnly
class OpenWireMappingTest extends AmqpTest {
    private static final Provider CLASSIC = new ClassicProvider();
    private static final List<String> TRANSFORMERS = List.of("jms", "native", "raw");
    private static final Map<String, Object> VALUES = Map.of("aBoolean", true, "aByte", (byte) -1,
        "aShort", Short.MIN_VALUE, "anInt", Integer.MAX_VALUE, "aLong", Long.MIN_VALUE, "aFloat", -0.25f,
        "aDouble", Math.E, "aString", "grüße 世界 🚢", "emptyString", "", "longString", padded(1, 70_000));

    private Session sending;
    private Session receiving;

    record Route(boolean toAmqp, String listener) {}

    static Stream<Route> routes() {
        return Stream.concat(Stream.of("amqp"), TRANSFORMERS.stream())
            .flatMap(listener -> Stream.of(new Route(true, listener), new Route(false, listener)));
    }

    static Stream<Arguments> bodies() {
        return routes().flatMap(route -> BodyType.available().stream().map(type -> arguments(route, type)));
    }

    @ParameterizedTest(name = "{0}, {1}")
    @MethodSource("bodies")
    void everyBodyArrivesUnchanged(Route route, BodyType type) throws Exception {
        open(route);
        List<String> contents = new ArrayList<>(Arrays.asList(null, "", "grüße \0 世界 🚢"));
        if (route.listener().equals("amqp")) {
            contents.add(padded(1, 2 << 20) + "🚢");
        }

        for (String content : contents) {
            type.assertCarries(content, pass(type.create(sending, content)));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"TEXT", "BYTES", "MAP", "STREAM", "OBJECT"})
    void aCompressedBodyIsExpandedForAmqp(BodyType type) throws Exception {
        open(new Route(true, "amqp"), "jms.useCompression=true");
        String content = padded(1, 100_000) + "🚢";

        type.assertCarries(content, pass(type.create(sending, content)));
    }

    @ParameterizedTest
    @MethodSource("routes")
    void propertiesAndValuesKeepTheirTypes(Route route) throws Exception {
        open(route);
        MapMessage map = sending.createMapMessage();
        StreamMessage stream = sending.createStreamMessage();
        for (Map.Entry<String, Object> value : VALUES.entrySet()) {
            map.setObjectProperty(value.getKey(), value.getValue());
            map.setObject(value.getKey(), value.getValue());
            stream.writeObject(value.getValue());
        }
        map.setObjectProperty("nothing", null);
        map.setChar("aChar", '世');
        stream.writeChar('世');

        MapMessage receivedMap = (MapMessage) pass(map);
        StreamMessage receivedStream = (StreamMessage) pass(stream);

        for (Map.Entry<String, Object> value : VALUES.entrySet()) {
            assertEquals(value.getValue(), receivedMap.getObjectProperty(value.getKey()), value.getKey());
            assertEquals(value.getValue(), receivedMap.getObject(value.getKey()), value.getKey());
            assertEquals(value.getValue(), receivedStream.readObject(), value.getKey());
        }
        assertTrue(receivedMap.propertyExists("nothing"));
        assertEquals('世', receivedMap.getObject("aChar"));
        assertEquals('世', receivedStream.readObject());
    }

    @ParameterizedTest
    @MethodSource("routes")
    void everyHeaderIsMapped(Route route) throws Exception {
        open(route);
        for (int deliveryMode : List.of(DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT)) {
            Message sent = sending.createTextMessage("order");
            sent.setJMSCorrelationID("order 17");
            sent.setJMSType("größe");
            sent.setJMSReplyTo(sending.createTopic("replies"));
            sent.setStringProperty("JMSXGroupID", "g");
            sent.setIntProperty("JMSXGroupSeq", 2);

            Message received = pass(sent, deliveryMode);

            assertEquals(sent.getJMSTimestamp(), received.getJMSTimestamp());
            assertEquals(sent.getJMSExpiration(), received.getJMSExpiration());
            assertEquals("order 17", received.getJMSCorrelationID());
            assertEquals("größe", received.getJMSType());
            assertEquals(receiving.createTopic("replies"), received.getJMSReplyTo());
            assertEquals(receiving.createQueue(address()), received.getJMSDestination());
            assertEquals(deliveryMode, received.getJMSDeliveryMode());
            assertEquals(7, received.getJMSPriority());
            assertEquals("g", received.getStringProperty("JMSXGroupID"));
            assertEquals(2, received.getIntProperty("JMSXGroupSeq"));
            assertEquals(1, received.getIntProperty("JMSXDeliveryCount"));
        }
    }

    @ParameterizedTest
    @MethodSource("routes")
    void aReplyFindsItsRequestOnATemporaryQueueOrTopic(Route route) throws Exception {
        open(route);
        for (Destination replyTo : List.of(sending.createTemporaryQueue(), sending.createTemporaryTopic())) {
            Message request = sending.createTextMessage("request");
            request.setJMSReplyTo(replyTo);
            MessageConsumer replies = sending.createConsumer(replyTo);
            Message received = pass(request);

            Message reply = receiving.createTextMessage("reply");
            reply.setJMSCorrelationID(received.getJMSMessageID());
            receiving.createProducer(received.getJMSReplyTo()).send(reply);

            assertEquals(request.getJMSMessageID(), receive(replies).getJMSCorrelationID());
        }
    }

    @Test
    void aDurableSubscriberMayChangeItsProtocol() throws Exception {
        open(new Route(true, "amqp"));
        try (Client first = connectWith(CLASSIC, broker().connector("openwire").url(), CLASSIC.clientId(address()))) {
            first.durableSubscriber(CLASSIC.topic(address()), "news", null);
        }
        send(sending, CLASSIC.topic(address()), "kept");

        assertEquals("kept", receiveText(connectWithClientId().durableSubscriber(topic, "news", null)));
    }

    @Test
    void aVirtualTopicFeedsAnAmqpConsumersQueue() throws Exception {
        open(new Route(true, "amqp"));
        Queue own = queueNamed("Consumer.billing.VirtualTopic." + address());
        MessageConsumer consumer = receiving.createConsumer(own);

        send(sending, CLASSIC.topic("VirtualTopic." + address()), "by OpenWire");
        send(receiving, topicNamed("VirtualTopic." + address()), "by AMQP");

        assertEquals(List.of("by OpenWire", "by AMQP"), receiveTexts(consumer, 2));
    }

    private void open(Route route, String... classicOptions) throws Exception {
        Broker broker = useSharedBroker("transformers", () -> {
            XmlConfig config = new XmlConfig().connector("openwire", "tcp");
            TRANSFORMERS.forEach(name -> config.connector(name, "amqp", "transport.transformer=" + name));
            return config;
        });
        Session amqp = connectTo(broker.connector(route.listener()).url()).session();
        // Without the advisories the client does not mistake a temporary destination that is new for a deleted one.
        String[] options = Stream.concat(Stream.of("jms.watchTopicAdvisories=false"), Stream.of(classicOptions))
            .toArray(String[]::new);
        Session openWire = connectWith(CLASSIC, broker.connector("openwire").url(), options).session();
        sending = route.toAmqp() ? openWire : amqp;
        receiving = route.toAmqp() ? amqp : openWire;
    }

    private Message pass(Message message) throws JMSException {
        return pass(message, DeliveryMode.PERSISTENT);
    }

    private Message pass(Message message, int deliveryMode) throws JMSException {
        sending.createProducer(sending.createQueue(address()))
            .send(message, deliveryMode, 7, TimeUnit.HOURS.toMillis(1));
        try (MessageConsumer consumer = receiving.createConsumer(receiving.createQueue(address()))) {
            return receive(consumer);
        }
    }
}
