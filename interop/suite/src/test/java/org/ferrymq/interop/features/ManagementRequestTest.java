package org.ferrymq.interop.features;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnClassic;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Artemis's management requests, as plain JMS messages of any client. */
@NotOnClassic
class ManagementRequestTest extends JmsTest {
    private static final String SUCCEEDED = "_AMQ_OperationSucceeded";

    private Session session;
    private MessageProducer producer;
    private Queue replyTo;
    private MessageConsumer replies;
    private String own;

    @BeforeEach
    void open() throws Exception {
        session = connect().session();
        producer = session.createProducer(queueNamed("activemq.management"));
        producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        replyTo = session.createTemporaryQueue();
        replies = session.createConsumer(replyTo);
        own = "queue." + queue.getQueueName();
    }

    @Test
    void anAttributeIsReadAndTheReplyNamesItsRequest() throws Exception {
        sendAll(session, queue, numbered(3));
        Message request = request(own, "_AMQ_Attribute", "messageCount", null);
        producer.send(request);
        Message reply = receive(replies);
        assertEquals("[3]", text(reply));
        assertTrue(request.getJMSMessageID().endsWith(reply.getJMSCorrelationID()), reply.getJMSCorrelationID());
    }

    @Test
    void anOperationSucceedsOrSaysWhyNot() throws Exception {
        sendAll(session, queue, numbered(3));
        assertEquals("[3]", call(own, "removeAllMessages", "[]"));
        assertQueueHolds(queue, List.of());
        producer.send(request("queue.absent", "_AMQ_OperationName", "removeAllMessages", "[]"));
        Message reply = receive(replies);
        assertFalse(reply.getBooleanProperty(SUCCEEDED));
        assertTrue(text(reply).contains("queue.absent"), text(reply));
    }

    @Test
    void manyRequestsAtOnceAreAnsweredInOrder() throws Exception {
        sendAll(session, queue, numbered(3));
        for (String id : numbered(300)) {
            Message request = request(own, "_AMQ_OperationName", "removeMessage", "[1]");
            request.setJMSCorrelationID(id);
            producer.send(request);
        }
        for (String id : numbered(300)) {
            Message reply = receive(replies);
            assertEquals(List.of(id, "[false]"), List.of(reply.getJMSCorrelationID(), text(reply)));
        }
    }

    /** Artemis fails the send. */
    @Test
    @FerryMqOnly
    void aBodyThatIsNoJsonArrayGetsAReplyThatSaysSo() throws Exception {
        producer.send(request("broker", "_AMQ_OperationName", "getName", "{"));
        assertEquals("[\"the request's body is not a JSON array of the arguments\"]", text(receive(replies)));
    }

    @Test
    void aConnectionIsListedWithItsSessionsAndClosed() throws Exception {
        Client client = connectWithClientId();
        client.session();
        String row = list("listConnections", "clientID", client.jmsConnection().getClientID());
        Matcher id = Pattern.compile("\"connectionID\":\"([^\"]+)\"").matcher(row);
        assertTrue(id.find(), row);
        client.roundTrip();
        assertTrue(list("listSessions", "connectionID", id.group(1)).contains("\"consumerCount\""));

        assertEquals("[true]", call("broker", "closeConnectionWithID", "[\"" + id.group(1) + "\"]"));
        client.awaitError();
    }

    private String list(String operation, String field, String value) throws Exception {
        String options = "{'field': '%s', 'operation': 'EQUALS', 'value': '%s'}".formatted(field, value);
        return call("broker", operation, "[\"" + options.replace("'", "\\\"") + "\", 1, 9]").replace("\\", "");
    }

    private String call(String resource, String operation, String arguments) throws Exception {
        producer.send(request(resource, "_AMQ_OperationName", operation, arguments));
        Message reply = receive(replies);
        assertTrue(reply.getBooleanProperty(SUCCEEDED), text(reply));
        return text(reply);
    }

    private Message request(String resource, String kind, String name, String body) throws Exception {
        Message request = session.createTextMessage(body);
        request.setStringProperty("_AMQ_ResourceName", resource);
        request.setStringProperty(kind, name);
        request.setJMSReplyTo(replyTo);
        return request;
    }
}
