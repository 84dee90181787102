package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_CRON;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_PERIOD;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_REPEAT;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULER_MANAGEMENT_DESTINATION;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.JMSException;
import jakarta.jms.MessageFormatException;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.TransactionRolledBackException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Values that the Java client would refuse itself, but that other clients pass on. */
class BadScheduleTest extends SchedulerTest {
    static Stream<Map<String, ?>> refused() {
        return Stream.of(
            Map.of(AMQ_SCHEDULED_DELAY, "soon"),
            Map.of(AMQ_SCHEDULED_DELAY, "1.5"),
            Map.of(AMQ_SCHEDULED_DELAY, true),
            Map.of(AMQ_SCHEDULED_PERIOD, "often"),
            Map.of(AMQ_SCHEDULED_PERIOD, HOUR, AMQ_SCHEDULED_REPEAT, "twice"),
            Map.of(AMQ_SCHEDULED_PERIOD, HOUR, AMQ_SCHEDULED_REPEAT, MAX_REPEAT + 1),
            Map.of(AMQ_SCHEDULED_CRON, "* * * *"),
            Map.of(AMQ_SCHEDULED_CRON, "0 0 12 * * ?"),
            Map.of(AMQ_SCHEDULED_CRON, "0 0 * * MON"),
            Map.of(AMQ_SCHEDULED_CRON, "*/0 * * * *"));
    }

    @ParameterizedTest
    @MethodSource("refused")
    void theSendIsRefusedAndTheConnectionStaysUsable(Map<String, ?> properties) throws Exception {
        assertThrows(JMSException.class, () -> jobs.schedule(queue, "refused", properties));

        assertEquals(List.of(), jobs.texts());
        assertQueueHolds(queue, List.of());
    }

    @Test
    void anAsynchronousSendIsRefusedThroughTheExceptionListener() throws Exception {
        Client client = connect("jms.useAsyncSend=true");

        new Jobs(client.session()).schedule(queue, "refused", Map.of(AMQ_SCHEDULED_DELAY, "soon"));

        client.awaitError();
        assertQueueHolds(queue, List.of());
    }

    /** Classic commits the rest, and fails only afterwards. */
    @Test
    @FerryMqOnly
    void aRefusedSendFailsItsWholeTransaction() throws Exception {
        Client client = connect();
        Session session = client.transactedSession();
        new Jobs(session).schedule(queue, "goes down with it", Map.of());
        new Jobs(session).schedule(queue, "refused", Map.of(AMQ_SCHEDULED_DELAY, "soon"));

        assertThrows(TransactionRolledBackException.class, session::commit);

        client.awaitError();
        assertQueueHolds(queue, List.of());
    }

    /** Classic ignores it. */
    @Test
    @FerryMqOnly
    void aRequestWithoutAKnownActionIsRefused() {
        Topic management = new ActiveMQTopic(AMQ_SCHEDULER_MANAGEMENT_DESTINATION);

        assertThrows(MessageFormatException.class, () -> jobs.schedule(management, "no action", Map.of()));
    }

    @Test
    void aDelayOfZeroOrLessAndAnEmptyCronAreDueAtOnce() throws Exception {
        jobs.schedule(queue, "negative", Map.of(AMQ_SCHEDULED_DELAY, -HOUR));
        jobs.schedule(queue, "zero", Map.of(AMQ_SCHEDULED_DELAY, 0L));
        jobs.schedule(queue, "empty", Map.of(AMQ_SCHEDULED_CRON, ""));

        assertQueueHolds(queue, List.of("negative", "zero", "empty"));
    }
}
