package org.ferrymq.interop.plugins;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_MANAGEMENT_DESTINATION;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;

/** The base of the tests that share a broker with a {@link Chain} of plugins. */
abstract class PluginTest extends InteropTest {
    private static final Queue DEAD_LETTERS = new ActiveMQQueue("ActiveMQ.DLQ");
    private static final long TIME_TO_LIVE = 300;

    void use(Chain chain) throws Exception {
        useSharedBroker("plugins-" + chain.name().toLowerCase(Locale.ROOT), chain::config);
    }

    /** This test's own queue among those that a plugin's setting names by a prefix. */
    Queue queueUnder(String prefix) {
        return new ActiveMQQueue(prefix + "." + queue.getPhysicalName());
    }

    /** A connection that gives a message up at its first rollback. */
    Client connectImpatient() throws Exception {
        return connect("jms.redeliveryPolicy.maximumRedeliveries=0");
    }

    /** Sends a message that {@link #deadLetters()} can tell from those of other tests. */
    void sendMarked(Session session, Destination target, String text) throws JMSException {
        sendWith(session, target, text, "test", queue.getPhysicalName());
    }

    /** Sends a message and gives it up, as often as it is expected to arrive. Returns each delivery. */
    List<Message> poison(Client client, Destination target, int deliveries) throws Exception {
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(target);
        sendMarked(client.session(), target, "poison");
        List<Message> received = new ArrayList<>();
        long givenUpAt = 0;
        while (received.size() < deliveries) {
            Message message = receive(consumer);
            if (!received.isEmpty()) {
                long waited = System.currentTimeMillis() - givenUpAt;
                assertTrue(waited >= message.getLongProperty("redeliveryDelay"), "back after only " + waited + " ms");
            }
            // The rollback counts a redelivery in the message itself.
            received.add((Message) ((ActiveMQMessage) message).copy());
            givenUpAt = System.currentTimeMillis();
            session.rollback();
        }
        client.roundTrip();
        session.close();
        return received;
    }

    /** Lets a message expire in the broker, behind one that fills its consumer's prefetch window. */
    void expire(Client client, Destination target) throws Exception {
        Session session = client.session();
        client.connection().getPrefetchPolicy().setAll(1);
        MessageConsumer consumer = session.createConsumer(target);
        send(session, target, "before");
        Message message = session.createTextMessage("expired");
        message.setStringProperty("test", queue.getPhysicalName());
        session.createProducer(target).send(message, DeliveryMode.PERSISTENT, Message.DEFAULT_PRIORITY, TIME_TO_LIVE);
        long expiry = System.currentTimeMillis() + TIME_TO_LIVE;
        send(session, target, "after");
        Await.until("the message has expired", () -> System.currentTimeMillis() > expiry);
        assertEquals(List.of("before", "after"), receiveTexts(consumer, 2));
    }

    MessageConsumer deadLetters() throws Exception {
        return connect().session().createConsumer(DEAD_LETTERS, "test = '" + queue.getPhysicalName() + "'");
    }

    void assertNoDeadLetter() throws Exception {
        sendMarked(connect().session(), DEAD_LETTERS, "sentinel");
        try (MessageConsumer consumer = deadLetters()) {
            assertEquals("sentinel", receiveText(consumer));
        }
    }

    /** Shows that no redelivery is waiting: the scheduler's list of jobs has none of this test's. */
    void assertNoRedelivery() throws Exception {
        Session session = connect().session();
        Queue replies = session.createTemporaryQueue();
        MessageConsumer consumer = session.createConsumer(replies, "test = '" + queue.getPhysicalName() + "'");
        Message request = session.createMessage();
        request.setStringProperty(AMQ_SCHEDULER_ACTION, "BROWSE");
        request.setJMSReplyTo(replies);
        session.createProducer(new ActiveMQTopic(AMQ_SCHEDULER_MANAGEMENT_DESTINATION)).send(request);
        sendMarked(session, replies, "sentinel");
        assertEquals("sentinel", receiveText(consumer));
    }
}
