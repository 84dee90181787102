package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.ferrymq.interop.routing.Interceptors.composite;
import static org.ferrymq.interop.routing.Interceptors.filtered;
import static org.ferrymq.interop.routing.Interceptors.toQueue;
import static org.ferrymq.interop.routing.Interceptors.toTopic;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The compositeQueue and compositeTopic elements. Each test has the names below one word to itself. */
class CompositeDestinationTest extends InteropTest {
    private static final String RED = "colour = 'red'";

    private Session session;

    private static XmlConfig config() {
        return Interceptors.withVirtualDestinations(
            composite("Queue", "fan", "", toQueue("fan.queue"), toTopic("fan.topic")),
            composite("Topic", "fan.news", "", toQueue("fan.queue"), toTopic("fan.topic")),
            composite("Queue", "only", "", toQueue("only.copy")),
            composite("Topic", "only.news", "forwardOnly='true'", toQueue("only.copy")),
            composite("Queue", "also", "forwardOnly='false'", toQueue("also.copy")),
            composite("Topic", "also.news", "forwardOnly='false'", toQueue("also.copy")),
            composite("Queue", "uncopied", "copyMessage='false'", toQueue("uncopied.a"), toQueue("uncopied.b")),
            composite("Queue", "filter", "", filtered(RED, "queue", "filter.red"),
                filtered("colour LIKE '%e%'", "topic", "filter.e")),
            composite("Queue", "rest", "sendWhenNotMatched='true'", filtered(RED, "queue", "rest.red")),
            composite("Queue", "both", "sendWhenNotMatched='true' forwardOnly='false'",
                filtered(RED, "queue", "both.red")),
            composite("Queue", "wild.in.>", "", toQueue("wild.copy")),
            composite("Queue", "twice.*.in", "", toQueue("twice.wide")),
            composite("Queue", "twice.a.in", "", toQueue("twice.narrow")),
            composite("Queue", "chain", "", toTopic("chain.middle")),
            composite("Topic", "chain.middle", "", toQueue("chain.end")),
            composite("Queue", "virtual", "", toTopic("Virtual.orders")),
            "<virtualTopic name='Virtual.>'/>",
            composite("Queue", "atomic", "", toQueue("atomic.a"), toQueue("atomic.b")));
    }

    @BeforeEach
    void useTheCompositeBroker() throws Exception {
        useSharedBroker("composites", CompositeDestinationTest::config);
        session = connect().session();
    }

    @ParameterizedTest(name = "{0}, delivery mode {1}")
    @CsvSource({"queue://fan, 2", "queue://fan, 1", "topic://fan.news, 2", "topic://fan.news, 1"})
    void eachTargetGetsACopyAddressedToItself(String name, int deliveryMode) throws Exception {
        Client client = connect();
        Map<Destination, MessageConsumer> consumers = new HashMap<>();
        for (Destination target : List.of(named("fan.queue"), named("topic://fan.topic"))) {
            consumers.put(target, client.consumer(target));
        }
        Message sent = session.createTextMessage("order");

        session.createProducer(named(name)).send(sent, deliveryMode, Message.DEFAULT_PRIORITY, 0);

        for (Map.Entry<Destination, MessageConsumer> each : consumers.entrySet()) {
            Message copy = receive(each.getValue());
            assertEquals(sent.getJMSMessageID(), copy.getJMSMessageID());
            assertEquals(deliveryMode, copy.getJMSDeliveryMode());
            assertEquals(each.getKey(), copy.getJMSDestination());
            assertEquals(named(name), ((ActiveMQMessage) copy).getOriginalDestination());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue://only", "topic://only.news"})
    void theCompositesOwnConsumerGetsNothing(String name) throws Exception {
        Client client = connect();
        MessageConsumer own = client.consumer(named(name));

        send(session, named(name), "order");

        assertHolds("only.copy", "order");
        client.roundTrip();
        assertNull(own.receiveNoWait());
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue://also", "topic://also.news"})
    void withoutForwardOnlyItsOwnConsumerGetsTheOriginal(String name) throws Exception {
        MessageConsumer own = connect().consumer(named(name));

        send(session, named(name), "order");

        Message original = receive(own);
        assertEquals(named(name), original.getJMSDestination());
        assertNull(((ActiveMQMessage) original).getOriginalDestination());
        assertHolds("also.copy", "order");
    }

    @Test
    void copyMessageChangesNothing() throws Exception {
        send(session, named("uncopied"), "order");

        for (String target : List.of("uncopied.a", "uncopied.b")) {
            assertEquals(named(target), receive(connect().consumer(named(target))).getJMSDestination());
        }
    }

    @Test
    void everyFilterThatMatchesGetsACopyAndTheRestIsDropped() throws Exception {
        MessageConsumer subscriber = connect().consumer(named("topic://filter.e"));

        sendColours("filter", "pink", "red", "blue");

        assertHolds("filter.red", "red");
        assertEquals(List.of("red", "blue"), receiveTexts(subscriber, 2));
        assertEquals(List.of(), browse(session, new ActiveMQQueue("filter"), null));
    }

    @ParameterizedTest
    @ValueSource(strings = {"rest", "both"})
    void sendWhenNotMatchedKeepsOnlyWhatNoFilterTakesWhateverForwardOnlySays(String name) throws Exception {
        sendColours(name, "red", "blue");

        assertHolds(name + ".red", "red");
        assertHolds(name, "blue");
    }

    @Test
    void aWildcardNameCoversEveryMatchingQueue() throws Exception {
        List<Destination> sources = List.of(named("wild.in.a"), named("wild.in.b.c"));
        send(session, named("wild.out"), "stays");
        MessageConsumer consumer = connect().consumer(named("wild.copy"));

        for (Destination source : sources) {
            send(session, source, "order");
            assertEquals(source, ((ActiveMQMessage) receive(consumer)).getOriginalDestination());
        }

        assertHolds("wild.out", "stays");
    }

    @Test
    void everyCompositeThatMatchesForwards() throws Exception {
        send(session, named("twice.a.in"), "order");

        assertHolds("twice.wide", "order");
        assertHolds("twice.narrow", "order");
    }

    @Test
    void theEndOfAChainNamesTheLastLinkAsItsOrigin() throws Exception {
        send(session, named("chain"), "order");

        Message copy = receive(connect().consumer(named("chain.end")));
        assertEquals("order", text(copy));
        assertEquals(named("chain.end"), copy.getJMSDestination());
        assertEquals(named("topic://chain.middle"), ((ActiveMQMessage) copy).getOriginalDestination());
    }

    @Test
    void aTargetMayBeAVirtualTopic() throws Exception {
        MessageConsumer consumer = connect().consumer(named("Consumer.a.Virtual.orders"));

        send(session, named("virtual"), "order");

        assertEquals("order", receiveText(consumer));
    }

    @Test
    void onlyCommittedSendsAreForwarded() throws Exception {
        Session transacted = connect().transactedSession();
        send(transacted, named("atomic"), "rolled back");
        transacted.rollback();
        send(transacted, named("atomic"), "m0", "m1");
        assertHolds("atomic.a");

        transacted.commit();

        assertHolds("atomic.a", "m0", "m1");
        assertHolds("atomic.b", "m0", "m1");
    }

    @Test
    void copiesAndTheirProgressSurviveACrash() throws Exception {
        Broker broker = startBroker(Interceptors.withVirtualDestinations(
            composite("Queue", "in", "", toQueue("a"), toQueue("b"))));
        send(connect().session(), named("in"), "m0");
        assertHolds("a", "m0");
        send(connect().session(), named("in"), "m1");

        broker.crash();
        broker.start();

        send(connect().session(), named("in"), "m2");
        MessageConsumer consumer = connect().consumer(named("b"));
        for (String expected : numbered(3)) {
            Message copy = receive(consumer);
            assertEquals(expected, text(copy));
            assertEquals(named("b"), copy.getJMSDestination());
            assertEquals(named("in"), ((ActiveMQMessage) copy).getOriginalDestination());
        }
        assertHolds("a", "m1", "m2");
    }

    /** Classic overflows its stack, and the send fails. */
    @Test
    @FerryMqOnly
    void aMessageSentIntoACycleStaysWhereItWouldGoRoundAgain() throws Exception {
        startBroker(Interceptors.withVirtualDestinations(
            composite("Queue", "ping", "", toQueue("pong")), composite("Queue", "pong", "", toQueue("ping"))));

        send(connect().session(), named("ping"), "once");

        assertQueueHolds(new ActiveMQQueue("ping"), List.of("once"));
    }

    /** A queue, unless the name starts with topic://. */
    private static Destination named(String name) {
        return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
    }

    private void sendColours(String name, String... colours) throws JMSException {
        for (String colour : colours) {
            sendWith(session, named(name), colour, "colour", colour);
        }
    }

    private void assertHolds(String name, String... texts) throws Exception {
        assertQueueHolds(new ActiveMQQueue(name), List.of(texts));
    }
}
