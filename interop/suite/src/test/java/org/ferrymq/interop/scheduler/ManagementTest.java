package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION_END_TIME;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_ACTION_START_TIME;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQMessage;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Browsing and removing jobs. */
class ManagementTest extends SchedulerTest {
    private static final List<String> ALL = List.of("in 2 hours", "in 4 hours", "in 6 hours");

    private long now;

    @BeforeEach
    void scheduleOutOfOrder() throws Exception {
        now = System.currentTimeMillis();
        for (int hours : List.of(4, 6, 2)) {
            jobs.schedule(queue, "in " + hours + " hours", Map.of(AMQ_SCHEDULED_DELAY, hours * HOUR, "hours", hours));
        }
    }

    @Test
    void browsingListsTheJobsByTheirTimeAndLeavesThem() throws Exception {
        assertEquals(ALL, jobs.texts());
        assertEquals(ALL, jobs.texts());
    }

    @Test
    void aReplyIsACopyOfTheMessageWithItsScheduleAndJobId() throws Exception {
        List<Message> replies = jobs.list();
        ActiveMQMessage reply = (ActiveMQMessage) replies.get(0);

        assertEquals(2, reply.getObjectProperty("hours"));
        assertEquals(2 * HOUR, reply.getObjectProperty(AMQ_SCHEDULED_DELAY));
        assertEquals(queue, reply.getOriginalDestination());
        assertNotEquals(queue, reply.getJMSDestination());
        assertEquals(DeliveryMode.NON_PERSISTENT, reply.getJMSDeliveryMode());
        assertEquals("Advisory", reply.getJMSType());
        assertNotEquals(replies.get(1).getStringProperty(AMQ_SCHEDULED_ID), reply.getStringProperty(AMQ_SCHEDULED_ID));
        Message again = jobs.list().get(0);
        assertEquals(reply.getStringProperty(AMQ_SCHEDULED_ID), again.getStringProperty(AMQ_SCHEDULED_ID));
        assertNotEquals(reply.getJMSMessageID(), again.getJMSMessageID());
    }

    @Test
    void browsingARangeNeedsBothItsEnds() throws Exception {
        assertEquals(List.of("in 4 hours"), jobs.textsDue(now + 3 * HOUR, now + 5 * HOUR));
        assertEquals(List.of(), jobs.textsDue(now + 5 * HOUR, now + 3 * HOUR));
        assertEquals(ALL, jobs.textsWith(Map.of(AMQ_SCHEDULER_ACTION_START_TIME, now + 3 * HOUR)));
        assertEquals(ALL, jobs.textsWith(Map.of(AMQ_SCHEDULER_ACTION_END_TIME, now + 3 * HOUR)));
    }

    @Test
    void removingByIdTakesThatJobAndIgnoresAnUnknownId() throws Exception {
        String id = jobs.idOf("in 4 hours");

        jobs.remove(id);
        jobs.remove(id);
        jobs.remove("unknown");

        assertEquals(List.of("in 2 hours", "in 6 hours"), jobs.texts());
    }

    @Test
    void aRemovedJobDoesNotFire() throws Exception {
        jobs.schedule(queue, "removed", Map.of(AMQ_SCHEDULED_DELAY, 1000L));
        jobs.schedule(queue, "kept", Map.of(AMQ_SCHEDULED_DELAY, 1000L));

        jobs.remove(jobs.idOf("removed"));

        assertQueueHolds(queue, List.of("kept"));
    }

    @Test
    void removingARangeLeavesTheRest() throws Exception {
        jobs.removeDue(now + HOUR, now + 5 * HOUR);

        assertEquals(List.of("in 6 hours"), jobs.texts());
    }

    @Test
    void removingAllTakesTheJobsOfEveryDestination() throws Exception {
        jobs.schedule(topic, "elsewhere", Map.of(AMQ_SCHEDULED_DELAY, HOUR));

        jobs.removeAll();

        assertEquals(List.of(), jobs.texts());
    }
}
