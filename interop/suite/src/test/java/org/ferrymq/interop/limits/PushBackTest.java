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
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A full queue holds up those who fill it and nobody else, and what is on disk does not fill it. */
@FerryMqOnly
class PushBackTest extends InteropTest {
    /** Far more than the memory limit and the kernel's socket buffers hold together. */
    private static final Backlog BACKLOG = Backlog.ofMebibytes(64);

    private Broker broker;

    @BeforeEach
    void startABrokerWithLittleMemory() throws Exception {
        broker = startBroker(new TomlConfig("""
            [memory]
            limit = "8 MiB"
            queue_limit = "1 MiB"
            """));
    }

    // Without an answer or a window to wait for, a producer also fills the socket before it stops.
    @ParameterizedTest(name = "{0}")
    @CsvSource({"jms.alwaysSyncSend=true, 2", "jms.producerWindowSize=262144, 2", "jms.producerWindowSize=0, 48"})
    void aNonPersistentProducerWaitsUntilItsQueueIsDrained(String style, int mostMebibytes) throws Exception {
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

    @ParameterizedTest(name = "restart: {0}")
    @ValueSource(booleans = {false, true})
    void aPersistentBacklogOutgrowsMemoryAndDrainsInOrder(boolean restart) throws Exception {
        // Nobody consumes yet, so a send that blocked would run into the test's time limit.
        BACKLOG.sendTo(connect().session(), queue);

        if (restart) {
            broker.restart();
        }

        MessageConsumer consumer = connect().consumer(queue);
        BACKLOG.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
    }
}
