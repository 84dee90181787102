package org.ferrymq.interop.limits;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.command.ActiveMQQueue;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A full queue holds up those who fill it and nobody else, and what is on disk does not fill it. */
class PushBackTest extends InteropTest {
    /** Far more than the memory limit and the kernel's socket buffers hold together. */
    private static final Backlog BACKLOG = Backlog.ofMebibytes(64);

    // Without an answer or a window to wait for, a producer also fills the socket before it stops.
    @ParameterizedTest(name = "{0}")
    @CsvSource({"jms.alwaysSyncSend=true, 2", "jms.producerWindowSize=0, 48"})
    void aNonPersistentProducerWaitsUntilItsQueueIsDrained(String style, int mostMebibytes) throws Exception {
        assertWaitsUntilDrained(style, mostMebibytes);
    }

    /** Classic can swap the messages of a producer that waits for its window. */
    @FerryMqOnly
    @Test
    void aProducerWithAWindowKeepsItsOrderToo() throws Exception {
        assertWaitsUntilDrained("jms.producerWindowSize=262144", 2);
    }

    @ParameterizedTest(name = "restart: {0}")
    @ValueSource(booleans = {false, true})
    void aPersistentBacklogOutgrowsMemoryAndDrainsInOrder(boolean restart) throws Exception {
        Broker broker = restart ? startBroker(littleMemory()) : useTheSharedBroker();
        // Nobody consumes yet, so a send that blocked would run into the test's time limit.
        BACKLOG.sendTo(connect().session(), queue);

        if (restart) {
            broker.restart();
        }

        MessageConsumer consumer = connect().consumer(queue);
        BACKLOG.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
    }

    private void assertWaitsUntilDrained(String style, int mostMebibytes) throws Exception {
        useTheSharedBroker();
        queue = new ActiveMQQueue("pinned." + queue.getPhysicalName());
        Client sender = connect(style);
        Session session = sender.session();
        AtomicInteger sent = new AtomicInteger();
        Background sending =
            Background.start("producer", () -> BACKLOG.sendTo(session, queue, DeliveryMode.NON_PERSISTENT, sent));
        Await.untilStalled("the producer blocks", sent::get);

        for (int deliveryMode : List.of(DeliveryMode.NON_PERSISTENT, DeliveryMode.PERSISTENT)) {
            sendAll(connect().session(), queue("other"), deliveryMode, numbered(50));
            assertQueueHolds(queue("other"), numbered(50));
        }
        assertTrue(sent.get() <= Backlog.ofMebibytes(mostMebibytes).count(), () -> sent + " messages were let in");
        assertFalse(sending.isDone(), "the producer failed instead of waiting");

        MessageConsumer consumer = connect().consumer(queue);
        BACKLOG.assertDrainsFrom(consumer);
        sending.join();
        assertNothingMore(consumer, queue);
        assertEquals(List.of(), sender.errors());
    }

    private Broker useTheSharedBroker() throws Exception {
        return useSharedBroker("push-back", PushBackTest::littleMemory);
    }

    private static XmlConfig littleMemory() {
        return new XmlConfig().systemUsage("", "8mb", "1gb", "1gb")
            .policy("queue", "pinned.>", "memoryLimit='1mb'", Resource.VM_CURSOR);
    }
}
