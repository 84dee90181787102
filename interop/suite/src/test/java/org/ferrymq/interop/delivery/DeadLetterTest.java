package org.ferrymq.interop.delivery;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.NotWithCore;
import org.junit.jupiter.api.Test;

/** Poison and expired messages. */
class DeadLetterTest extends JmsTest {
    private static final long TIME_TO_LIVE_MILLIS = 500;

    @Test
    @NotWithCore("the client does not limit redeliveries")
    void aMessageRolledBackTooOftenGoesToTheDeadLetterQueue() throws Exception {
        send(connect().session(), queue, "poison", "healthy");
        Client client = connect(PROVIDER.maxRedeliveries(2));
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        Message poison = null;

        for (int delivery = 1; delivery <= 3; delivery++) {
            Message message = receive(consumer);
            assertEquals("poison", text(message));
            assertEquals(delivery, message.getIntProperty("JMSXDeliveryCount"));
            poison = message;
            session.rollback();
        }

        assertEquals("healthy", receiveText(consumer));
        session.commit();
        client.close();
        assertEquals("poison", text(deadLetter(poison)));
        assertQueueHolds(queue, List.of());
    }

    @Test
    @ClassicClientOnly
    void aDeadLetterHasTheClientsReason() throws Exception {
        send(connect().session(), queue, "poison");
        Session session = connect(PROVIDER.maxRedeliveries(0)).transactedSession();
        receive(session.createConsumer(queue));

        session.rollback();

        String cause = nextDeadLetter(connect().consumer(queueNamed(DEAD_LETTERS)))
            .getStringProperty("dlqDeliveryFailureCause");
        assertTrue(cause != null && cause.contains("RedeliveryPolicy"), cause);
    }

    @Test
    void anExpiredMessageIsDeadLetteredInsteadOfDelivered() throws Exception {
        Session session = connect().session();
        Message expiring = sendShortLived(session, "expired", DeliveryMode.PERSISTENT);
        send(session, queue, "alive");
        awaitExpiry(expiring);

        assertEquals("alive", receiveText(connect(PROVIDER.plainBuffer()).consumer(queue)));

        Message dead = deadLetter(expiring);
        assertEquals("expired", text(dead));
        assertEquals(0, dead.getJMSExpiration());
    }

    @Test
    @ClassicClientOnly
    void onlyAPersistentMessageIsDeadLetteredWhenItExpires() throws Exception {
        Session session = connect().session();
        sendShortLived(session, "dropped", DeliveryMode.NON_PERSISTENT);
        Message persistent = sendShortLived(session, "dead-lettered", DeliveryMode.PERSISTENT);
        send(session, queue, "alive");
        awaitExpiry(persistent);

        // With the client's own check off, only the broker can hold the expired messages back.
        assertEquals("alive", receiveText(connect(PROVIDER.plainBuffer()).consumer(queue)));

        MessageConsumer deadLetters = connect().consumer(queueNamed(DEAD_LETTERS));
        Message dead = nextDeadLetter(deadLetters);
        assertEquals("dead-lettered", text(dead));
        assertEquals(0, dead.getJMSExpiration());
        assertEquals(persistent.getJMSExpiration(), dead.getLongProperty("originalExpiration"));
        assertNothingMore(deadLetters, queueNamed(DEAD_LETTERS));
    }

    @Test
    void aMessageThatExpiresInTheConsumersBufferIsDeadLettered() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        Session session = connect().session();
        Message expiring = sendShortLived(session, "expired", DeliveryMode.PERSISTENT);
        send(session, queue, "alive");
        awaitExpiry(expiring);

        assertEquals("alive", receiveText(consumer));

        assertEquals("expired", text(deadLetter(expiring)));
    }

    @Test
    @ClassicClientOnly
    void aVirtualTopicsDeadLetterNamesTheQueueThatItDiedIn() throws Exception {
        topic = topicNamed("VirtualTopic." + topic.getTopicName());
        queue = queueNamed("Consumer.billing." + topic.getTopicName());
        Session session = connect(PROVIDER.maxRedeliveries(0)).transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        send(connect().session(), topic, "poison");
        receive(consumer);

        session.rollback();

        Message dead = nextDeadLetter(connect().consumer(queueNamed(DEAD_LETTERS)));
        assertEquals("poison", text(dead));
        assertEquals(queue, ((ActiveMQMessage) dead).getOriginalDestination());
        assertEquals(0L, dead.getObjectProperty("originalExpiration"));
    }

    private Message sendShortLived(Session session, String text, int deliveryMode) throws JMSException {
        Message message = session.createTextMessage(text);
        session.createProducer(queue).send(message, deliveryMode, Message.DEFAULT_PRIORITY, TIME_TO_LIVE_MILLIS);
        return message;
    }

    private static void awaitExpiry(Message message) throws Exception {
        Await.until("the message has expired", () -> System.currentTimeMillis() > message.getJMSExpiration());
    }

    /** Passes over what other tests left in the shared queue, going by each message's original destination. */
    private Message nextDeadLetter(MessageConsumer deadLetters) throws JMSException {
        ActiveMQMessage message;
        do {
            message = (ActiveMQMessage) receive(deadLetters);
            assertNotNull(message.getOriginalDestination(), "a dead letter names its original destination");
        } while (!queue.equals(message.getOriginalDestination()));
        return message;
    }
}
