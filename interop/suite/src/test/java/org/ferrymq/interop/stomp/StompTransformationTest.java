package org.ferrymq.interop.stomp;

import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MapMessage;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.util.List;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Advisories, and the transformations that name no kind of body. */
class StompTransformationTest extends StompTest {
    private static final String ADVISORY = "/topic/ActiveMQ.Advisory.";

    @Test
    void anAdvisoryIsJsonByDefault() throws Exception {
        StompClient listener = stomp();
        listener.subscribe(ADVISORY + "Consumer.Queue." + queue.getPhysicalName());
        MessageConsumer consumer = connect().consumer(queue);

        Frame started = listener.receive();
        assertEquals("jms-advisory-json", started.header("transformation"));
        assertEquals("""
            {"ConsumerInfo":{"commandId":N,"responseRequired":true,"consumerId":{"connectionId":"ID",\
            "sessionId":1,"value":1},"destination":{"@class":"ActiveMQQueue","string":"Q","null":""},\
            "prefetchSize":1000,"maximumPendingMessageLimit":0,"browser":false,"dispatchAsync":true,\
            "noLocal":false,"exclusive":false,"retroactive":false,"priority":0,\
            "optimizedAcknowledge":false,"noRangeAcks":false}}""", shape(started));

        consumer.close();
        String stopped = shape(listener.receive());
        assertTrue(stopped.startsWith("{\"RemoveInfo\":") && stopped.contains("""
            "objectId":{"@class":"ConsumerId","connectionId":"ID","sessionId":1,"value":1}"""), stopped);
    }

    @ParameterizedTest
    @CsvSource({"jms-xml", "jms-advisory-xml"})
    void anAdvisoryIsXmlOnRequest(String transformation) throws Exception {
        StompClient listener = stomp();
        listener.subscribe(ADVISORY + "Producer.Queue." + queue.getPhysicalName(), "transformation:" + transformation);
        connect().session().createProducer(queue);

        Frame frame = listener.receive();
        assertEquals("jms-advisory-xml", frame.header("transformation"));
        String body = shape(frame);
        assertTrue(body.startsWith("<ProducerInfo>\n  <commandId>") && body.contains("""
              <destination class="ActiveMQQueue">
                <string>Q</string>
                <null/>
              </destination>
            """), body);
    }

    @Test
    void aConnectionIsAnAnonymousProducer() throws Exception {
        StompClient client = stomp("client-id:" + queue.getPhysicalName(), "passcode:secret");
        StompClient connections = stomp();
        connections.subscribe(ADVISORY + "Connection");
        String connection = next(connections, "\"clientId\":\"" + queue.getPhysicalName());
        assertEquals(-1, connection.indexOf("secret"));
        String id = connection.replaceAll(".*\"value\":(\"[^\"]*\").*", "$1");

        StompClient producers = stomp();
        producers.subscribe(ADVISORY + "Producer.Anonymous");
        assertTrue(next(producers, id).startsWith("{\"ProducerInfo\":"));
        client.close();
        assertTrue(next(producers, id).startsWith("{\"RemoveInfo\":"));
    }

    @ParameterizedTest
    @CsvSource({"jms-xml, <map>", "jms-json, '{\"map\":'", "jms-byte, <map>"})
    void aSubscriptionGetsMapsInItsNotationAndTextAsItIs(String transformation, String start) throws Exception {
        Session session = connect().session();
        MessageProducer producer = session.createProducer(queue);
        MapMessage map = session.createMapMessage();
        map.setInt("n", 1);
        producer.send(map);
        producer.send(session.createTextMessage("from JMS"));
        StompClient client = stomp();
        client.send(queuePath, "from STOMP", "persistent:true");
        client.subscribe(queuePath, "transformation:" + transformation);

        assertTrue(client.receive().text().startsWith(start));
        for (String text : List.of("from JMS", "from STOMP")) {
            Frame frame = client.receive();
            assertEquals(List.of(text, transformation), List.of(frame.text(), frame.header("transformation")));
        }
    }

    @ParameterizedTest
    @CsvSource({"jms-byte, false", "jms-xml, true", "jms-json, true", "unheard-of, false"})
    void aSendWithAnyOtherThanAMapsTransformationStaysText(String transformation, boolean isError) throws Exception {
        stomp().send(queuePath, "<map/>", "transformation:" + transformation);
        TextMessage message = assertInstanceOf(TextMessage.class, receive(connect().consumer(queue)));
        assertEquals("<map/>", message.getText());
        assertEquals(isError, message.propertyExists("transformation-error"));
    }

    /** The body without what changes from run to run. */
    private String shape(Frame frame) {
        return frame.text().replace(queue.getPhysicalName(), "Q").replaceAll("ID:[^\"<]*", "ID")
            .replaceAll("\"commandId\":\\d+", "\"commandId\":N").replace("\"clientId\":\"ID\",", "");
    }

    private static String next(StompClient listener, String part) throws Exception {
        String[] body = new String[1];
        Await.until("an advisory has " + part, () -> {
            body[0] = listener.receive().text();
            return body[0].contains(part);
        });
        return body[0];
    }
}
