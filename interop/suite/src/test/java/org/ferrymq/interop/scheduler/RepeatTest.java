package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_PERIOD;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_REPEAT;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** AMQ_SCHEDULED_PERIOD and AMQ_SCHEDULED_REPEAT. */
class RepeatTest extends SchedulerTest {
    private static final long PERIOD = 100;

    @Test
    void theRepeatsFollowTheFirstDeliveryAndEachHasItsOwnId() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        Message sent = jobs.schedule(queue, "tick",
            Map.of(AMQ_SCHEDULED_DELAY, DELAY, AMQ_SCHEDULED_PERIOD, PERIOD, AMQ_SCHEDULED_REPEAT, MAX_REPEAT));
        Set<String> messageIds = new HashSet<>(Set.of(sent.getJMSMessageID()));
        Set<String> jobIds = new HashSet<>();

        for (int repeat = 0; repeat <= MAX_REPEAT; repeat++) {
            Message message = receive(consumer);
            assertNotBefore(sent.getJMSTimestamp() + DELAY + repeat * PERIOD);
            assertEquals("tick", text(message));
            assertTrue(messageIds.add(message.getJMSMessageID()), "the message id is new");
            assertEquals(Set.of(AMQ_SCHEDULED_ID), ((ActiveMQMessage) message).getProperties().keySet());
            jobIds.add(message.getStringProperty(AMQ_SCHEDULED_ID));
        }

        assertEquals(1, jobIds.size());
        assertNothingMoreIsDue(consumer, queue);
        Await.until("the job is gone", () -> jobs.texts().isEmpty());
    }

    @Test
    void theFirstDeliveryWaitsForTheDelayOrElseForOnePeriod() throws Exception {
        long now = System.currentTimeMillis();
        jobs.schedule(queue, "no delay", Map.of(AMQ_SCHEDULED_PERIOD, HOUR, AMQ_SCHEDULED_REPEAT, 1));
        jobs.schedule(queue, "zero delay", Map.of(AMQ_SCHEDULED_DELAY, 0L, AMQ_SCHEDULED_PERIOD, HOUR));
        jobs.schedule(queue, "delay", Map.of(AMQ_SCHEDULED_DELAY, 3 * HOUR, AMQ_SCHEDULED_PERIOD, HOUR));

        assertEquals(List.of("no delay", "zero delay"), jobs.textsDue(now + HOUR, now + 2 * HOUR));
        assertEquals(List.of("delay"), jobs.textsDue(now + 3 * HOUR, now + 4 * HOUR - 1));
    }

    @Test
    void aPeriodWithoutARepeatDeliversOnce() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        jobs.schedule(queue, "once", Map.of(AMQ_SCHEDULED_PERIOD, PERIOD));

        assertEquals("once", receiveText(consumer));
        assertNothingMoreIsDue(consumer, queue);
    }

    @Test
    void aRepeatAloneSchedulesNothing() throws Exception {
        jobs.schedule(queue, "plain", Map.of(AMQ_SCHEDULED_REPEAT, 2));
        MessageConsumer consumer = connect().consumer(queue);

        Message message = receive(consumer);

        assertEquals(Map.of(AMQ_SCHEDULED_REPEAT, 2), ((ActiveMQMessage) message).getProperties());
        assertNothingMore(consumer, queue);
    }

    @Test
    void aRepeatOfMinusOneGoesOnUntilTheJobIsRemoved() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        jobs.schedule(queue, "tick", Map.of(AMQ_SCHEDULED_PERIOD, "20", AMQ_SCHEDULED_REPEAT, "-1"));
        receiveTexts(consumer, MAX_REPEAT + 1);

        jobs.remove(receive(consumer).getStringProperty(AMQ_SCHEDULED_ID));

        assertEquals(List.of(), jobs.texts());
    }
}
