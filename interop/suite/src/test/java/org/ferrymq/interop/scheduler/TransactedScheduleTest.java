package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;

/** Scheduling in a transaction. */
class TransactedScheduleTest extends SchedulerTest {
    @Test
    void theDelayStartsAtTheCommit() throws Exception {
        MessageConsumer consumer = connect().consumer(queue);
        Client client = connect();
        Session session = client.transactedSession();
        new Jobs(session).schedule(queue, "committed", Map.of(AMQ_SCHEDULED_DELAY, DELAY));
        client.roundTrip();
        assertNothingMoreIsDue(consumer, queue);

        long due = System.currentTimeMillis() + DELAY;
        session.commit();

        assertEquals("committed", receiveText(consumer));
        assertNotBefore(due);
    }

    @Test
    void onlyACommitMakesAJob() throws Exception {
        Client client = connect();
        Session session = client.transactedSession();
        Jobs transacted = new Jobs(session);
        transacted.schedule(queue, "rolled back", Map.of(AMQ_SCHEDULED_DELAY, HOUR));
        session.rollback();
        transacted.schedule(queue, "committed", Map.of(AMQ_SCHEDULED_DELAY, HOUR));
        client.roundTrip();
        assertEquals(List.of(), jobs.texts());

        session.commit();

        assertEquals(List.of("committed"), jobs.texts());
    }
}
