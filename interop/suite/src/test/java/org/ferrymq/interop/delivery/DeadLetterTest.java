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
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** Poison and expired messages. */
class DeadLetterTest extends InteropTest {
    private static final Queue DEAD_LETTERS = new ActiveMQQueue("ActiveMQ.DLQ");
    private static final long TIME_TO_LIVE_MILLIS = 500;

    @Test
    void aMessageRolledBackTooOftenGoesToTheDeadLetterQueue() throws Exception {
        send(connect().session(), queue, "poison", "healthy");
        Client client = connect("jms.redeliveryPolicy.maximumRedeliveries=2");
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        String poisonId = null;

        for (int delivery = 1; delivery <= 3; delivery++) {
            Message message = receive(consumer);
            assertEquals("poison", text(message));
            assertEquals(delivery, message.getIntProperty("JMSXDeliveryCount"));
            poisonId = message.getJMSMessageID();
            session.rollback();
        }

        assertEquals("healthy", receiveText(consumer));
        session.commit();
        client.close();
        Message dead = nextDeadLetter(connect().consumer(DEAD_LETTERS));
        assertEquals("poison", text(dead));
        assertEquals(poisonId, dead.getJMSMessageID());
        String cause = dead.getStringProperty("dlqDeliveryFailureCause");
        assertTrue(cause != null && cause.contains("RedeliveryPolicy"), cause);
        assertQueueHolds(queue, List.of());
    }

    @Test
    void onlyAPersistentMessageIsDeadLetteredWhenItExpires() throws Exception {
        Session session = connect().session();
        sendShortLived(session, "dropped", DeliveryMode.NON_PERSISTENT);
        Message persistent = sendShortLived(session, "dead-lettered", DeliveryMode.PERSISTENT);
        send(session, queue, "alive");
        awaitExpiry(persistent);

        // With the client's own check off, only the broker can hold the expired messages back.
        assertEquals("alive", receiveText(connect("jms.consumerExpiryCheckEnabled=false").consumer(queue)));

        MessageConsumer deadLetters = connect().consumer(DEAD_LETTERS);
        Message dead = nextDeadLetter(deadLetters);
        assertEquals("dead-lettered", text(dead));
        assertEquals(0, dead.getJMSExpiration());
        assertEquals(persistent.getJMSExpiration(), dead.getLongProperty("originalExpiration"));
        assertNothingMore(deadLetters, DEAD_LETTERS);
    }

    @Test
    void aMessageThatExpiresInTheConsumersBufferIsDeadLettered() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        Session session = connect().session();
        Message expiring = sendShortLived(session, "expired", DeliveryMode.PERSISTENT);
        send(session, queue, "alive");
        awaitExpiry(expiring);

        assertEquals("alive", receiveText(consumer));

        assertEquals("expired", text(nextDeadLetter(connect().consumer(DEAD_LETTERS))));
    }

    @Test
    void aVirtualTopicsDeadLetterNamesTheQueueThatItDiedIn() throws Exception {
        topic = new ActiveMQTopic("VirtualTopic." + topic.getPhysicalName());
        queue = new ActiveMQQueue("Consumer.billing." + topic.getPhysicalName());
        Session session = connect("jms.redeliveryPolicy.maximumRedeliveries=0").transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        send(connect().session(), topic, "poison");
        receive(consumer);

        session.rollback();

        Message dead = nextDeadLetter(connect().consumer(DEAD_LETTERS));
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
