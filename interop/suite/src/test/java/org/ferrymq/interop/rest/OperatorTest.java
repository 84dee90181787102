package org.ferrymq.interop.rest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import org.ferrymq.interop.broker.WithJolokia;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.Ports;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What applications receive after an operator has used the REST API. */
@FerryMqOnly
class OperatorTest extends JmsTest {
    private static final int ADMIN_PORT = Ports.free();
    private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String QUICK_EXPIRY = "expireMessagesPeriod='20'";
    private static final String LETTERS = "/queues/" + DEAD_LETTERS + "/messages";

    @BeforeEach
    void useABrokerWithAnAdminPort() throws Exception {
        useSharedBroker("rest", () -> new WithJolokia(
            new XmlConfig().policy("queue", ">", QUICK_EXPIRY, "").policy("topic", ">", QUICK_EXPIRY, ""), ADMIN_PORT));
    }

    @Test
    void eachKindOfBodyArrivesWithItsHeaders() throws Exception {
        String path = "/addresses/" + queue.getQueueName() + "/messages";
        String sent = ask(path, "{'text':'héllo','properties':{'n':1,'ok':true},'priority':7,'correlation_id':'c',"
            + "'type':'order','reply_to':'back'}");
        ask(path, "{'base64':'AAH/'}");
        ask(path, "{'map':{'amount':12.5,'unit':'EUR'},'is_durable':false}");
        MessageConsumer consumer = connect().consumer(queue);

        Message first = receive(consumer);
        assertEquals("héllo", text(first));
        assertTrue(sent.contains("ID:"), sent);
        assertEquals(1, first.getObjectProperty("n"));
        assertEquals(true, first.getObjectProperty("ok"));
        assertEquals(7, first.getJMSPriority());
        assertEquals("c", first.getJMSCorrelationID());
        assertEquals("order", first.getJMSType());
        assertEquals("back", ((Queue) first.getJMSReplyTo()).getQueueName());
        byte[] bytes = new byte[3];
        ((BytesMessage) receive(consumer)).readBytes(bytes);
        assertArrayEquals(new byte[] {0, 1, -1}, bytes);
        MapMessage map = (MapMessage) receive(consumer);
        assertEquals(12.5, map.getObject("amount"));
        assertEquals(DeliveryMode.NON_PERSISTENT, map.getJMSDeliveryMode());
    }

    @Test
    void aRetriedDeadLetterArrivesAsItWasSentButForItsExpiry() throws Exception {
        String id = expireAndRetry(queue);

        Message retried = receive(connect().consumer(queue));

        assertEquals("late", text(retried));
        assertEquals(id, retried.getJMSMessageID());
        assertEquals(queue.getQueueName(), ((Queue) retried.getJMSDestination()).getQueueName());
        assertEquals(0, retried.getJMSExpiration());
        assertFalse(retried.getJMSRedelivered());
        assertNull(retried.getObjectProperty("dlqDeliveryFailureCause"));
    }

    @Test
    void aDurableSubscriptionsDeadLetterReturnsToItAlone() throws Exception {
        Client subscriber = connectWithClientId();
        subscriber.durableSubscriber(topic, "away.1", null).close();
        expireAndRetry(topic, () -> subscriber.durableSubscriber(topic, "other", null).close());
        send(connect().session(), topic, "next");

        assertEquals("late", receiveText(subscriber.durableSubscriber(topic, "away.1", null)));
        assertEquals("next", receiveText(subscriber.durableSubscriber(topic, "other", null)));
    }

    private interface Step {
        void take() throws Exception;
    }

    /** Returns the message's id. */
    private String expireAndRetry(Destination target, Step... beforeTheRetry) throws Exception {
        Session session = connect().session();
        Message message = session.createTextMessage("late");
        String tag = queue.getQueueName();
        message.setStringProperty("tag", tag);
        session.createProducer(target).send(message, DeliveryMode.PERSISTENT, 4, 300);
        String search = LETTERS + "?selector=" + URLEncoder.encode("tag='" + tag + "'", UTF_8);
        Await.until("it is a dead letter", () -> ask(search, null).contains("the message expired"));
        for (Step step : beforeTheRetry) {
            step.take();
        }
        String operation = ask(LETTERS + "/retry?wait_ms=20000", "{'all':true}");
        assertTrue(operation.contains("\"affected\":1,"), operation);
        return message.getJMSMessageID();
    }

    /** A POST if there is JSON, whose quotes are single. */
    private static String ask(String path, String json) throws Exception {
        byte[] login = (WithJolokia.USER + ":" + WithJolokia.PASSWORD).getBytes(UTF_8);
        URI uri = URI.create("http://127.0.0.1:" + ADMIN_PORT + "/api/v1" + path);
        HttpRequest.Builder request = HttpRequest.newBuilder(uri).timeout(Await.PATIENCE)
            .header("Authorization", "Basic " + Base64.getEncoder().encodeToString(login))
            .header("Content-Type", "application/json");
        if (json != null) {
            request.POST(HttpRequest.BodyPublishers.ofString(json.replace('\'', '"')));
        }
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString()).body();
    }
}
