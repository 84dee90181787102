package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;

/** AMQ_SCHEDULED_DELAY. */
class DelayTest extends SchedulerTest {
    @Test
    void theDelayMayBeALongAnIntOrAString() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        long due = System.currentTimeMillis() + 1000;
        jobs.schedule(queue, "long", Map.of(AMQ_SCHEDULED_DELAY, 1000L));
        jobs.schedule(queue, "int", Map.of(AMQ_SCHEDULED_DELAY, 1000));
        jobs.schedule(queue, "string", Map.of(AMQ_SCHEDULED_DELAY, "1000"));

        for (String expected : List.of("long", "int", "string")) {
            assertEquals(expected, receiveText(consumer));
            assertNotBefore(due);
        }
    }

    @Test
    void theMessageArrivesAsSentButForItsSchedulingProperties() throws Exception {
        jobs.producer().setPriority(7);
        Message sent = jobs.schedule(queue, "later", Map.of(AMQ_SCHEDULED_DELAY, DELAY, "colour", "red"));

        Message message = receive(connect().consumer(queue));

        assertEquals(sent.getJMSMessageID(), message.getJMSMessageID());
        assertEquals(sent.getJMSTimestamp(), message.getJMSTimestamp());
        assertEquals(queue, message.getJMSDestination());
        assertEquals(DeliveryMode.PERSISTENT, message.getJMSDeliveryMode());
        assertEquals(7, message.getJMSPriority());
        assertEquals(0, message.getJMSExpiration());
        assertFalse(message.getJMSRedelivered());
        assertEquals(Set.of("colour", AMQ_SCHEDULED_ID), ((ActiveMQMessage) message).getProperties().keySet());
    }

    @Test
    void aWaitingMessageIsNotInItsQueue() throws Exception {
        jobs.schedule(queue, "later", Map.of(AMQ_SCHEDULED_DELAY, HOUR));
        Session session = connect().session();
        send(session, queue, "now");

        assertEquals(List.of("now"), browse(session, queue, null));
        assertQueueHolds(queue, List.of("now"));
    }

    @Test
    void jobsFireByTheirTimeAndThenInTheOrderSent() throws Exception {
        Session session = connect().transactedSession();
        Jobs together = new Jobs(session);
        together.schedule(queue, "much later", Map.of(AMQ_SCHEDULED_DELAY, HOUR));
        for (String text : numbered(20)) {
            together.schedule(queue, text, Map.of(AMQ_SCHEDULED_DELAY, DELAY));
        }
        session.commit();

        assertQueueHolds(queue, numbered(20));
    }

    @Test
    void theTimeToLiveStartsAtDelivery() throws Exception {
        jobs.producer().setTimeToLive(1000);
        Message sent = jobs.schedule(queue, "outlives its wait", Map.of(AMQ_SCHEDULED_DELAY, 1100L));

        Message message = receive(connect().consumer(queue));

        assertTrue(message.getJMSTimestamp() >= sent.getJMSTimestamp() + 1100, "the timestamp is the delivery's");
        assertEquals(1000, message.getJMSExpiration() - message.getJMSTimestamp());
    }

    @Test
    void aTopicMessageGoesToThoseWhoSubscribeWhenItIsDue() throws Exception {
        Client client = connect();
        MessageConsumer early = client.consumer(topic);
        long due = System.currentTimeMillis() + 1000;
        jobs.schedule(topic, "later", Map.of(AMQ_SCHEDULED_DELAY, 1000L));
        MessageConsumer late = client.consumer(topic);

        assertEquals("later", receiveText(early));
        assertNotBefore(due);
        assertEquals("later", receiveText(late));
    }

    @Test
    void aNonPersistentMessageWaitsAndStaysNonPersistent() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        jobs.producer().setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        Message sent = jobs.schedule(queue, "later", Map.of(AMQ_SCHEDULED_DELAY, DELAY));

        assertEquals(DeliveryMode.NON_PERSISTENT, receive(consumer).getJMSDeliveryMode());
        assertNotBefore(sent.getJMSTimestamp() + DELAY);
    }

    @Test
    void aSelectorSeesTheMessageAsItIsDelivered() throws Exception {
        MessageConsumer consumer = connect().session()
            .createConsumer(queue, "colour = 'red' AND scheduledJobId IS NOT NULL AND AMQ_SCHEDULED_DELAY IS NULL");
        jobs.schedule(queue, "not scheduled", Map.of("colour", "red"));
        jobs.schedule(queue, "blue", Map.of(AMQ_SCHEDULED_DELAY, DELAY, "colour", "blue"));
        jobs.schedule(queue, "red", Map.of(AMQ_SCHEDULED_DELAY, DELAY, "colour", "red"));

        assertEquals("red", receiveText(consumer));
    }

    @Test
    void aMessageThatHasAJobIdIsNotScheduledAgain() throws Exception {
        jobs.schedule(queue, "forwarded", Map.of(AMQ_SCHEDULED_DELAY, HOUR, AMQ_SCHEDULED_ID, "earlier"));

        assertEquals(HOUR, receive(connect().consumer(queue)).getLongProperty(AMQ_SCHEDULED_DELAY));
    }
}
