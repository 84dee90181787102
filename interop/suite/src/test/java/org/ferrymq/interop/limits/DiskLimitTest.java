package org.ferrymq.interop.limits;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** storeUsage and tempUsage hold producers back, and never consumers. */
class DiskLimitTest extends InteropTest {
    @ParameterizedTest
    @EnumSource(names = {"STORE", "TEMP"})
    void aProducerWaitsAtTheLimitAndResumesAsTheBacklogDrains(Resource resource) throws Exception {
        startBroker(resource.config("", ""));
        Client sender = connect("jms.alwaysSyncSend=true");
        Session session = sender.session();
        AtomicInteger sent = new AtomicInteger();

        Background sending =
            Background.start("producer", () -> Resource.TOO_MUCH.sendTo(session, queue, resource.deliveryMode(), sent));

        Await.until("the backlog is far beyond the memory limit", () -> sent.get() > Backlog.ofMebibytes(4).count());
        Await.untilStalled("the producer blocks", sent::get);
        assertFalse(sending.isDone(), () -> "the producer did not wait, and sent " + sent);

        // The other delivery mode does not need this store.
        int otherMode = resource == Resource.STORE ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT;
        sendAll(connect().session(), queue("other"), otherMode, numbered(5));
        assertEquals(numbered(5), receiveTexts(connect().consumer(queue("other")), 5));

        MessageConsumer consumer = connect().consumer(queue);
        Resource.TOO_MUCH.assertDrainsFrom(consumer);
        sending.join();
        assertNothingMore(consumer, queue);
        assertEquals(List.of(), sender.errors());
    }
}
