package org.ferrymq.interop.scheduler;

import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_DELAY;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_ID;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_PERIOD;
import static org.apache.activemq.ScheduledMessage.AMQ_SCHEDULED_REPEAT;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.util.List;
import java.util.Map;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** Jobs across kill -9. */
class JobRecoveryTest extends InteropTest {
    private static final long HOUR = SchedulerTest.HOUR;

    @Test
    void jobsKeepTheirIdsAndTimes() throws Exception {
        Broker broker = startBroker(new XmlConfig().attribute("schedulerSupport", "true"));
        Jobs before = new Jobs(connect().session());
        long start = System.currentTimeMillis();
        before.schedule(queue, "later", Map.of(AMQ_SCHEDULED_DELAY, HOUR));
        long end = System.currentTimeMillis();
        before.producer().setDeliveryMode(DeliveryMode.NON_PERSISTENT);
        before.schedule(queue, "not persistent", Map.of(AMQ_SCHEDULED_DELAY, 2 * HOUR));
        before.producer().setDeliveryMode(DeliveryMode.PERSISTENT);
        before.schedule(queue, "removed by id", Map.of(AMQ_SCHEDULED_DELAY, HOUR));
        before.remove(before.idOf("removed by id"));
        before.schedule(queue, "removed by time", Map.of(AMQ_SCHEDULED_DELAY, 4 * HOUR));
        before.removeDue(start + 3 * HOUR, start + 5 * HOUR);
        String laterId = before.idOf("later");
        before.schedule(queue, "fired", Map.of(AMQ_SCHEDULED_DELAY, 1L));
        before.schedule(topic, "tick", Map.of(AMQ_SCHEDULED_PERIOD, 100L, AMQ_SCHEDULED_REPEAT, 1000));
        String tickId = receive(connect().consumer(topic)).getStringProperty(AMQ_SCHEDULED_ID);
        Await.until("the first job has fired", () -> !before.texts().contains("fired"));
        Message soon = before.schedule(queue, "soon", Map.of(AMQ_SCHEDULED_DELAY, 2000L));

        broker.crash();
        broker.start();

        MessageConsumer consumer = connect().consumer(queue);
        assertEquals(List.of("fired", "soon"), receiveTexts(consumer, 2));
        SchedulerTest.assertNotBefore(soon.getJMSTimestamp() + 2000);
        assertNothingMore(consumer, queue);
        MessageConsumer ticks = connect().consumer(topic);
        assertEquals(tickId, receive(ticks).getStringProperty(AMQ_SCHEDULED_ID));
        assertEquals(tickId, receive(ticks).getStringProperty(AMQ_SCHEDULED_ID));
        Jobs after = new Jobs(connect().session());
        assertEquals(List.of("later", "not persistent"), after.textsDue(start + HOUR, Long.MAX_VALUE));
        // Classic rounds a job's time up to the next half second.
        assertEquals(List.of("later"), after.textsDue(start + HOUR, end + HOUR + 500));
        assertEquals(laterId, after.idOf("later"));
    }
}
