package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotOnArtemis;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is there after a restart, and what is not. */
class RestartTest extends JmsTest {
    @Test
    @NotOnArtemis
    @NotWithCore("whatever is in flight counts when a connection breaks")
    void stoppingTheBrokerDoesNotMarkPrefetchedMessages() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        send(connect().session(), queue, "prefetched");
        awaitPrefetched(connect().consumer(queue), 1);

        broker.restart();

        assertEquals(1, receive(connect().consumer(queue)).getIntProperty("JMSXDeliveryCount"));
    }

    @Test
    void onlyUnacknowledgedPersistentMessagesSurvive() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Client client = connect();
        Session session = client.session();
        sendAll(session, queue, numbered(5));
        sendAll(session, queue, DeliveryMode.NON_PERSISTENT, List.of("not persistent"));
        sendAll(session, queue, numbered(5, 8));
        MessageConsumer consumer = client.individualSession().createConsumer(queue);
        receive(consumer).acknowledge();
        receive(consumer);
        receive(consumer).acknowledge();
        send(client.transactedSession(), queue, "not committed");
        client.roundTrip();

        broker.restart();

        assertQueueHolds(queue, List.of("m1", "m3", "m4", "m5", "m6", "m7"));
    }

    @Test
    void everyTypeAndHeaderSurvivesACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        Client client = PROVIDER instanceof ClassicProvider ? connect("jms.useCompression=true") : connect();
        Session session = client.session();
        MessageProducer producer = session.createProducer(queue);
        List<Message> sent = new ArrayList<>();
        for (BodyType type : BodyType.available()) {
            Message message = type.create(session, "grüße 🚢");
            message.setJMSCorrelationID("order 17");
            message.setJMSReplyTo(topic);
            message.setStringProperty("type", type.name());
            producer.send(message, DeliveryMode.PERSISTENT, 6, TimeUnit.HOURS.toMillis(1));
            sent.add(message);
        }

        broker.crash();
        broker.start();

        MessageConsumer consumer = connect().consumer(queue);
        for (Message original : sent) {
            Message message = receive(consumer);
            assertEquals(original.getJMSMessageID(), message.getJMSMessageID());
            assertEquals(original.getJMSTimestamp(), message.getJMSTimestamp());
            assertEquals(original.getJMSExpiration(), message.getJMSExpiration());
            assertEquals("order 17", message.getJMSCorrelationID());
            assertEquals(topic, message.getJMSReplyTo());
            assertEquals(6, message.getJMSPriority());
            BodyType.valueOf(message.getStringProperty("type")).assertCarries("grüße 🚢", message);
        }
    }

    @ParameterizedTest(name = "restart: {0}")
    @ValueSource(booleans = {false, true})
    void aDeepBacklogDrainsInOrder(boolean restart) throws Exception {
        Broker broker = restart ? startBroker(new XmlConfig()) : broker();
        Backlog backlog = Backlog.ofMebibytes(50);
        backlog.sendTo(connect().session(), queue);

        if (restart) {
            broker.restart();
        }

        MessageConsumer consumer = connect().consumer(queue);
        backlog.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
    }

    @Test
    void aBrokerWithoutPersistenceDeliversButKeepsNothing() throws Exception {
        Broker broker = startBroker(new XmlConfig().attribute("persistent", "false"));
        Session session = connect().session();
        sendAll(session, queue, numbered(3));
        assertQueueHolds(queue, numbered(3));
        send(session, queue, "forgotten");

        broker.restart();

        assertQueueHolds(queue, List.of());
    }

    @Test
    @NotOnArtemis
    void deleteAllMessagesOnStartupEmptiesTheStore() throws Exception {
        XmlConfig config = new XmlConfig();
        Broker broker = startBroker(config);
        send(connect().session(), queue, "deleted");

        config.attribute("deleteAllMessagesOnStartup", "true");
        broker.restart();

        assertQueueHolds(queue, List.of());
    }
}
