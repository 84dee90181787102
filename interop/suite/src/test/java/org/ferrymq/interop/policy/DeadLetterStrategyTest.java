package org.ferrymq.interop.policy;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** Where poison and expired messages go, and when. */
class DeadLetterStrategyTest extends PolicyTest {
    private static final String NO_REDELIVERY = "jms.redeliveryPolicy.maximumRedeliveries=0";
    private static final long TIME_TO_LIVE_MILLIS = 300;

    @Test
    void theSharedQueueCanHaveAnotherName() throws Exception {
        apply(Policy.SHARED);

        poison("poison", DeliveryMode.PERSISTENT);

        assertQueueHolds(new ActiveMQQueue("dead.shared"), List.of("poison"));
    }

    @Test
    void anIndividualQueueIsNamedAfterItsSourceAndTakesOnlyPersistentMessages() throws Exception {
        apply(Policy.INDIVIDUAL);

        poison("dropped", DeliveryMode.NON_PERSISTENT);
        poison("poison", DeliveryMode.PERSISTENT);

        assertQueueHolds(individualQueue(), List.of("poison"));
    }

    @Test
    void anIndividualQueueTakesAPrefixAndASuffix() throws Exception {
        apply(Policy.RENAMED);

        poison("poison", DeliveryMode.PERSISTENT);

        assertQueueHolds(new ActiveMQQueue("dead." + queue.getQueueName() + ".end"), List.of("poison"));
    }

    @Test
    void aDurableSubscriptionsIndividualQueueIsNamedAfterItsTopic() throws Exception {
        apply(Policy.INDIVIDUAL);
        Session session = connectWithClientId(NO_REDELIVERY).transactedSession();
        MessageConsumer subscriber = session.createDurableSubscriber(topic, "news");
        send(connect().session(), topic, "poison");
        receive(subscriber);

        session.rollback();

        assertQueueHolds(new ActiveMQQueue("ActiveMQ.DLQ.Topic." + topic.getTopicName()), List.of("poison"));
    }

    @Test
    void theDiscardingStrategyKeepsNothing() throws Exception {
        apply(Policy.DISCARDING);

        poison("discarded", DeliveryMode.PERSISTENT);

        assertQueueHolds(queue, List.of());
        assertQueueHolds(new ActiveMQQueue("ActiveMQ.DLQ"), List.of());
    }

    @Test
    void processNonPersistentKeepsThoseTooAndMakesThemPersistent() throws Exception {
        apply(Policy.NON_PERSISTENT_TOO);

        poison("kept", DeliveryMode.NON_PERSISTENT);

        Message dead = receive(connect().consumer(individualQueue()));
        assertEquals("kept", text(dead));
        assertEquals(DeliveryMode.PERSISTENT, dead.getJMSDeliveryMode());
        assertEquals("NON_PERSISTENT", dead.getStringProperty("originalDeliveryMode"));
    }

    @Test
    void expirationGivesADeadLetterATimeToLive() throws Exception {
        apply(Policy.EXPIRING);
        long before = System.currentTimeMillis();

        poison("poison", DeliveryMode.PERSISTENT);

        long diedAt = receive(connect().consumer(individualQueue())).getJMSExpiration() - TimeUnit.HOURS.toMillis(1);
        assertTrue(before <= diedAt && diedAt <= System.currentTimeMillis(), "an hour after " + diedAt);
    }

    @Test
    void processExpiredCanBeTurnedOff() throws Exception {
        apply(Policy.NOT_EXPIRED);
        sendAndLetExpire();

        poison("poison", DeliveryMode.PERSISTENT);

        assertQueueHolds(individualQueue(), List.of("poison"));
    }

    @Test
    void aMessageExpiresWithNoConsumer() throws Exception {
        apply(Policy.SWEPT);
        send(connect().session(), queue, "alive");

        sendAndLetExpire();

        assertQueueHolds(individualQueue(), List.of("expired"));
        assertQueueHolds(queue, List.of("alive"));
    }

    @Test
    void withAPeriodOfZeroAMessageExpiresOnlyWhenItIsDue() throws Exception {
        apply(Policy.NEVER_SWEPT);
        sendAndLetExpire();
        assertQueueHolds(individualQueue(), List.of());

        assertQueueHolds(queue, List.of());

        assertQueueHolds(individualQueue(), List.of("expired"));
    }

    @Test
    void aWildcardSubscribersDeadLetterGoesToTheQueueOfItsOwnTopic() throws Exception {
        apply(Policy.RENAMED_FOR_TOPICS);
        String parent = topic.getTopicName();
        Session session = connectWithClientId(NO_REDELIVERY).transactedSession();
        MessageConsumer subscriber = session.createDurableSubscriber(new ActiveMQTopic(parent + ".*"), "news");

        for (String child : List.of("a", "b")) {
            send(connect().session(), new ActiveMQTopic(parent + "." + child), child);
            assertEquals(child, receiveText(subscriber));
            session.rollback();
        }

        assertQueueHolds(new ActiveMQQueue("lost." + parent + ".a.end"), List.of("a"));
        assertQueueHolds(new ActiveMQQueue("lost." + parent + ".b.end"), List.of("b"));
    }

    private Queue individualQueue() {
        return new ActiveMQQueue("ActiveMQ.DLQ.Queue." + queue.getPhysicalName());
    }

    /** Sends a message and has a consumer give up on it. */
    private void poison(String text, int deliveryMode) throws Exception {
        try (Client client = connect(NO_REDELIVERY)) {
            sendAll(client.session(), queue, deliveryMode, List.of(text));
            Session session = client.transactedSession();
            assertEquals(text, receiveText(session.createConsumer(queue)));
            session.rollback();
        }
    }

    private void sendAndLetExpire() throws Exception {
        Session session = connect().session();
        Message message = session.createTextMessage("expired");
        session.createProducer(queue)
            .send(message, DeliveryMode.PERSISTENT, Message.DEFAULT_PRIORITY, TIME_TO_LIVE_MILLIS);
        Await.until("the message has expired", () -> System.currentTimeMillis() > message.getJMSExpiration());
    }
}
