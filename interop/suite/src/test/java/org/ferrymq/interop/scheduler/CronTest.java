package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_CRON;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** AMQ_SCHEDULED_CRON. */
class CronTest extends SchedulerTest {
    private static final long MINUTE = Duration.ofMinutes(1).toMillis();

    @Test
    void theJobIsDueAtTheNextMatchingMinutePlusAnyDelay() throws Exception {
        Instant minute = Instant.now().plus(Duration.ofMinutes(10)).truncatedTo(ChronoUnit.MINUTES);
        String cron = minute.atZone(ZoneId.systemDefault()).getMinute() + " * ? * *";
        jobs.schedule(queue, "on the minute", Map.of(AMQ_SCHEDULED_CRON, cron));
        jobs.schedule(queue, "delayed", Map.of(AMQ_SCHEDULED_CRON, cron, AMQ_SCHEDULED_DELAY, MINUTE));

        long due = minute.toEpochMilli();
        assertEquals(List.of("on the minute"), jobs.textsDue(due, due + 999));
        assertEquals(List.of("delayed"), jobs.textsDue(due + MINUTE, due + MINUTE + 999));
        assertEquals(cron, jobs.list().get(0).getStringProperty(AMQ_SCHEDULED_CRON));
    }

    /** Only a full run waits for the minute to come. */
    @Test
    void aJobForEveryMinuteStaysScheduled() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        Message sent = jobs.schedule(queue, "tick", Map.of(AMQ_SCHEDULED_CRON, "* * * * *"));
        String jobId = jobs.idOf("tick");
        long due = (sent.getJMSTimestamp() / MINUTE + 1) * MINUTE;

        if (Boolean.getBoolean("interop.full")) {
            Message message = consumer.receive(MINUTE + Await.PATIENCE.toMillis());
            assertNotNull(message, "no message arrived");
            assertNotBefore(due);
            assertNotEquals(sent.getJMSMessageID(), message.getJMSMessageID());
            assertEquals(jobId, message.getStringProperty(AMQ_SCHEDULED_ID));
            assertFalse(message.propertyExists(AMQ_SCHEDULED_CRON));
            Await.until("the job is due again", () -> !jobs.textsDue(due + MINUTE, due + 2 * MINUTE).isEmpty());
        }

        assertEquals(List.of("tick"), jobs.textsDue(due, due + 2 * MINUTE));
    }
}
