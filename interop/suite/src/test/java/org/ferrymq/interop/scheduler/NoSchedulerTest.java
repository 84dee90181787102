package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_CRON;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_PERIOD;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_REPEAT;
import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.util.Map;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** A broker without schedulerSupport. */
class NoSchedulerTest extends InteropTest {
    @Test
    void thePropertiesArePassedOnAndHaveNoEffect() throws Exception {
        Map<String, ?> properties = Map.of(AMQ_SCHEDULED_DELAY, SchedulerTest.HOUR, AMQ_SCHEDULED_PERIOD, 1L,
            AMQ_SCHEDULED_REPEAT, 2, AMQ_SCHEDULED_CRON, "0 0 1 1 *");
        new Jobs(connect().session()).schedule(queue, "at once", properties);
        MessageConsumer consumer = connect().consumer(queue);

        Message message = receive(consumer);

        for (String name : properties.keySet()) {
            assertEquals(properties.get(name), message.getObjectProperty(name));
        }
        assertFalse(message.propertyExists(AMQ_SCHEDULED_ID));
        assertNothingMore(consumer, queue);
    }
}
