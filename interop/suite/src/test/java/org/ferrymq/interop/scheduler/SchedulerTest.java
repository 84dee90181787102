package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import java.time.Duration;
import java.util.Map;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** The base of the tests that share one broker with schedulerSupport. */
abstract class SchedulerTest extends InteropTest {
    static final long DELAY = 300;
    static final long HOUR = Duration.ofHours(1).toMillis();
    static final int MAX_REPEAT = 5;

    Jobs jobs;

    @BeforeEach
    void useScheduler() throws Exception {
        useSharedBroker("scheduler", () -> new XmlConfig()
            .attribute("schedulerSupport", "true")
            .attribute("maxSchedulerRepeatAllowed", String.valueOf(MAX_REPEAT)));
        jobs = new Jobs(connect().session());
    }

    /** Tests may then take every job that they browse for their own. */
    @AfterEach
    void removeJobs() throws Exception {
        jobs.removeAll();
    }

    /** Shows that nothing else falls due soon, by scheduling a sentinel that must arrive next. */
    void assertNothingMoreIsDue(MessageConsumer consumer, Destination source) throws JMSException {
        jobs.schedule(source, "sentinel", Map.of(AMQ_SCHEDULED_DELAY, DELAY));
        assertEquals("sentinel", receiveText(consumer));
    }

    static void assertNotBefore(long due) {
        long early = due - System.currentTimeMillis();
        assertTrue(early <= 0, early + " ms early");
    }
}
