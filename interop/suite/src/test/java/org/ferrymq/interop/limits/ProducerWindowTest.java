package org.ferrymq.interop.limits;

import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** A producer with a window waits for the broker's credit, which a full queue holds back. */
class ProducerWindowTest extends InteropTest {
    private static final Backlog BACKLOG = Backlog.ofMebibytes(8);

    @Test
    void aProducerBlocksAtAFullQueueAndResumesWhenItDrains() throws Exception {
        // Without a store, Classic cannot spool the backlog to disk.
        startBroker(new XmlConfig().attribute("persistent", "false").policy("queue", ">", "memoryLimit='1mb'", ""));
        Client sender = connect("jms.producerWindowSize=262144");
        Session session = sender.session();
        AtomicInteger sent = new AtomicInteger();

        Background sending =
            Background.start("producer", () -> BACKLOG.sendTo(session, queue, DeliveryMode.NON_PERSISTENT, sent));

        Await.untilStalled("the producer blocks", sent::get);
        assertTrue(sent.get() <= Backlog.ofMebibytes(2).count(), () -> sent + " messages were let in");
        assertFalse(sending.isDone(), "the producer failed instead of waiting");
        // Only the producer waits: its connection is still served.
        sender.roundTrip();

        // Classic can swap a blocked producer's messages, so their order is left to PushBackTest.
        MessageConsumer consumer = connect().consumer(queue);
        Set<Integer> numbers = new HashSet<>();
        while (numbers.size() < BACKLOG.count()) {
            assertTrue(numbers.add(receive(consumer).getIntProperty("number")), "a message came twice");
        }
        sending.join();
        assertNothingMore(consumer, queue);
        assertEquals(List.of(), sender.errors());
    }
}
