package org.ferrymq.interop.stomp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TemporaryQueue;
import jakarta.jms.TextMessage;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.activemq.advisory.AdvisorySupport;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ConnectionInfo;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StompAndJmsTest extends StompTest {
    private static final long FAR_FUTURE = 9_000_000_000_000L;

    @Test
    void headersBecomeJmsHeadersAndTextProperties() throws Exception {
        stomp().send(queuePath, "größe 🚢", "persistent:true", "priority:7", "expires:" + FAR_FUTURE, "type:t",
            "correlation-id:c", "reply-to:" + topicPath, "JMSXGroupID:g", "JMSXGroupSeq:2", "count:3", "count:4",
            "odd:a\\cb\\n\\\\\\ré");
        Message message = receive(connect().consumer(queue));
        assertEquals("größe 🚢", assertInstanceOf(TextMessage.class, message).getText());
        assertEquals(List.of(DeliveryMode.PERSISTENT, 7, FAR_FUTURE, "t", "c", topic, queue),
            List.of(message.getJMSDeliveryMode(), message.getJMSPriority(), message.getJMSExpiration(),
                message.getJMSType(), message.getJMSCorrelationID(), message.getJMSReplyTo(),
                message.getJMSDestination()));
        assertEquals(List.of("g", 2, "3", "a:b\n\\\ré"),
            List.of(message.getObjectProperty("JMSXGroupID"), message.getObjectProperty("JMSXGroupSeq"),
                message.getObjectProperty("count"), message.getObjectProperty("odd")));
        assertNull(message.getObjectProperty("receipt"));
        assertTrue(message.getJMSMessageID().startsWith("ID:") && message.getJMSTimestamp() > 0);
    }

    @ParameterizedTest
    @CsvSource({"1.0, a:b\\c", "1.1, a\\cb\\\\c", "1.2, a\\cb\\\\c"})
    void jmsHeadersAndPropertiesBecomeHeaders(String version, String spelled) throws Exception {
        Session session = connect().session();
        TextMessage message = session.createTextMessage("größe 🚢");
        message.setJMSType("t");
        message.setJMSCorrelationID("c");
        message.setJMSReplyTo(topic);
        message.setDoubleProperty("weight", 2);
        message.setStringProperty("odd", "a:b\\c");
        session.createProducer(queue).send(message, DeliveryMode.PERSISTENT, 6, 0);

        StompClient client = stompAt("stomp", version);
        client.subscribe(queuePath);
        Frame frame = client.receive();
        assertEquals("größe 🚢", frame.text());
        assertEquals(message.getJMSMessageID(), frame.headers().remove("message-id").replace("\\c", ":"));
        assertEquals(Long.toString(message.getJMSTimestamp()), frame.headers().remove("timestamp"));
        assertEquals(Map.of("destination", queuePath, "subscription", "s", "persistent", "true", "priority", "6",
            "expires", "0", "type", "t", "correlation-id", "c", "reply-to", topicPath, "weight", "2.0",
            "odd", spelled), frame.headers());
    }

    @ParameterizedTest
    @CsvSource({
        "a:b, a:b, false", "content-length:2, a:b, true",
        "content-length:2, amq-msg-type:text, false", "a:b, amq-msg-type:bytes, true"})
    void contentLengthMakesBytesUnlessTheTypeSaysOtherwise(String one, String other, boolean isBytes)
            throws Exception {
        stomp().send(queuePath, "hi", one, other);
        Class<? extends Message> type = isBytes ? BytesMessage.class : TextMessage.class;
        assertInstanceOf(type, receive(connect().consumer(queue)));
    }

    @ParameterizedTest
    @ValueSource(ints = {300, 3_000_000})
    void bytesPassEveryWay(int size) throws Exception {
        byte[] body = new byte[size];
        new Random(size).nextBytes(body);
        StompClient client = stomp();
        client.subscribe(topicPath);
        Client jms = connect();
        MessageConsumer consumer = jms.consumer(topic);

        client.send(topicPath, body, "content-length:" + size);
        assertArrayEquals(body, client.receive().body());
        BytesMessage received = assertInstanceOf(BytesMessage.class, receive(consumer));
        byte[] read = new byte[(int) received.getBodyLength()];
        received.readBytes(read);
        assertArrayEquals(body, read);

        jms.session().createProducer(topic).send(received);
        assertArrayEquals(body, client.receive().body());
    }

    @Test
    void aBacklogOfCompressedMessagesReachesALateReaderInOrder() throws Exception {
        Session session = connect("jms.useCompression=true").session();
        String padding = "x".repeat(2_000_000);
        for (int number = 0; number < 12; number++) {
            session.createProducer(queue).send(session.createTextMessage(number + padding));
        }
        StompClient client = stomp();
        client.subscribe(queuePath);
        for (int number = 0; number < 12; number++) {
            assertTrue((number + padding).equals(client.receive().text()), "message " + number);
        }
    }

    @Test
    void largeTextPassesEveryWay() throws Exception {
        String text = "é🚢x".repeat(400_000);
        StompClient client = stomp();
        client.subscribe(topicPath);
        Client jms = connect();
        MessageConsumer consumer = jms.consumer(topic);

        client.send(topicPath, text);
        assertArrayEquals(text.getBytes(UTF_8), client.receive().body());
        TextMessage received = assertInstanceOf(TextMessage.class, receive(consumer));
        assertTrue(text.equals(received.getText()));

        jms.session().createProducer(topic).send(received);
        Frame frame = client.receive();
        assertArrayEquals(text.getBytes(UTF_8), frame.body());
        assertNull(frame.header("content-length"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"/temp-queue/answers", "/temp-topic/answers"})
    void jmsAnswersAStompRequest(String replyTo) throws Exception {
        Client jms = connect();
        MessageConsumer requests = jms.consumer(queue);
        StompClient client = stomp();
        client.subscribe(replyTo);
        client.send(queuePath, "question", "reply-to:" + replyTo);

        Session session = connect("jms.watchTopicAdvisories=false").session();
        session.createProducer(receive(requests).getJMSReplyTo()).send(session.createTextMessage("answer"));
        Frame answer = client.receive();
        assertEquals(List.of("answer", replyTo), List.of(answer.text(), answer.header("destination")));
    }

    @Test
    void stompAnswersAJmsRequest() throws Exception {
        Client jms = connect();
        Session session = jms.session();
        TemporaryQueue answers = session.createTemporaryQueue();
        Message request = session.createTextMessage("question");
        request.setJMSReplyTo(answers);
        session.createProducer(queue).send(request);

        StompClient server = stomp();
        server.subscribe(queuePath);
        String replyTo = server.receive().header("reply-to");
        assertTrue(replyTo.startsWith("/remote-temp-queue/"), replyTo);
        server.send(replyTo, "answer");
        assertEquals("answer", ((TextMessage) receive(jms.consumer(answers))).getText());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', value = {
        "jms-map-xml | <map><entry><string>a</string><string>x</string></entry>"
            + "<entry><string>n</string><int>3</int></entry></map>",
        "jms-map-json | {\"map\":{\"entry\":[{\"string\":[\"a\",\"x\"]},{\"string\":\"n\",\"int\":3}]}}"})
    void aTransformationMakesAMapMessage(String transformation, String body) throws Exception {
        StompClient client = stomp();
        client.send(queuePath, body, "transformation:" + transformation);
        client.send(queuePath, "no map", "transformation:" + transformation);
        MessageConsumer consumer = connect().consumer(queue);
        MapMessage map = assertInstanceOf(MapMessage.class, receive(consumer));
        assertEquals(List.of("x", 3), List.of(map.getObject("a"), map.getObject("n")));
        assertNotNull(assertInstanceOf(TextMessage.class, receive(consumer)).getStringProperty("transformation-error"));
    }

    @Test
    void aSubscriptionGetsMapsInItsNotation() throws Exception {
        Session session = connect().session();
        MapMessage map = session.createMapMessage();
        map.setString("a", "x<é");
        map.setLong("n", 3);
        session.createProducer(queue).send(map);
        StompClient json = stomp();
        json.subscribe(queuePath, "transformation:jms-map-json");
        String inJson = json.receive().text();
        assertEquals("{\"map\":{\"entry\":[{\"string\":[\"a\",\"x<é\"]},{\"string\":\"n\",\"long\":3}]}}", inJson);

        String inXml = """
            <map>
              <entry>
                <string>a</string>
                <string>x&lt;é</string>
              </entry>
              <entry>
                <string>n</string>
                <long>3</long>
              </entry>
            </map>""";
        StompClient xml = stomp();
        xml.subscribe(topicPath, "transformation:jms-xml");
        session.createProducer(topic).send(map);
        json.send(topicPath, inJson, "transformation:jms-map-json");
        for (Frame frame : List.of(xml.receive(), xml.receive())) {
            assertEquals(List.of(inXml, "jms-map-xml"), List.of(frame.text(), frame.header("transformation")));
        }
    }

    @Test
    void advisoriesTellOfAStompConnectionAndItsConsumer() throws Exception {
        Client jms = connect();
        MessageConsumer consumers = jms.consumer(AdvisorySupport.getConsumerAdvisoryTopic((Destination) queue));
        StompClient client = stomp("client-id:" + queue.getPhysicalName());
        client.subscribe(queuePath);
        ConsumerInfo info = assertInstanceOf(ConsumerInfo.class, advice(consumers));
        assertEquals(queue, info.getDestination());

        MessageConsumer connections = jms.consumer(AdvisorySupport.getConnectionAdvisoryTopic());
        Await.until("its connection is told of", () -> advice(connections) instanceof ConnectionInfo connection
            && connection.getClientId().equals(queue.getPhysicalName()));
        client.close();
        assertEquals(info.getConsumerId(), assertInstanceOf(RemoveInfo.class, advice(consumers)).getObjectId());
    }

    private static Object advice(MessageConsumer consumer) throws Exception {
        return ((ActiveMQMessage) receive(consumer)).getDataStructure();
    }
}
