package org.ferrymq.interop.limits;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.ResourceAllocationException;
import jakarta.jms.Session;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** sendFailIfNoSpace and sendFailIfNoSpaceAfterTimeout. Each test has its own broker, since it may fill a store. */
class FailWhenFullTest extends InteropTest {
    private static final String AT_ONCE = "sendFailIfNoSpace='true'";
    private static final Duration TIMEOUT = Duration.ofMillis(150);
    private static final String SYNCHRONOUS = "jms.alwaysSyncSend=true";
    private static final String ASYNCHRONOUS = "jms.useAsyncSend=true";

    @ParameterizedTest(name = "{0}, broker-wide: {1}")
    @CsvSource({"MEMORY, true", "STORE, true", "STORE, false", "TEMP, true", "TEMP, false"})
    void everyKindOfSendFailsAtOnce(Resource resource, boolean isBrokerWide) throws Exception {
        start(resource, AT_ONCE, isBrokerWide);
        Backlog accepted = fill(resource);

        refusals(resource);

        accepted.assertDrainsFrom(connect().consumer(queue));
    }

    @ParameterizedTest(name = "{0}, broker-wide: {1}")
    @CsvSource({"MEMORY, true", "STORE, true", "STORE, false", "TEMP, true", "TEMP, false"})
    void everyKindOfSendFailsAfterTheTimeout(Resource resource, boolean isBrokerWide) throws Exception {
        start(resource, after(TIMEOUT), isBrokerWide);
        Backlog accepted = fill(resource);
        Session session = connect(SYNCHRONOUS).session();

        long began = System.nanoTime();
        assertThrows(ResourceAllocationException.class, () -> sendOne(session, resource, "refused"));

        // Classic counts in whole milliseconds.
        assertTrue(System.nanoTime() - began >= TIMEOUT.minusMillis(2).toNanos(), "the send did not wait");
        refusals(resource);
        accepted.assertDrainsFrom(connect().consumer(queue));
    }

    /** Classic ignores an entry's own setting for a queue with a vm cursor, and lets its producers wait. */
    @FerryMqOnly
    @Test
    void aPolicyEntrysSettingCoversMemoryToo() throws Exception {
        everyKindOfSendFailsAtOnce(Resource.MEMORY, false);
        everyKindOfSendFailsAfterTheTimeout(Resource.MEMORY, false);
    }

    /** Classic refuses every non-persistent send then. */
    @FerryMqOnly
    @Test
    void aFullTemporaryStoreSparesAQueueThatDoesNotNeedIt() throws Exception {
        start(Resource.TEMP, AT_ONCE, true);
        fill(Resource.TEMP);

        sendAll(connect(SYNCHRONOUS).session(), queue("other"), DeliveryMode.NON_PERSISTENT, numbered(5));

        assertQueueHolds(queue("other"), numbered(5));
    }

    @ParameterizedTest
    @EnumSource
    void aSendSucceedsIfRoomComesInTime(Resource resource) throws Exception {
        start(resource, after(Await.PATIENCE), true);
        Session session = connect(SYNCHRONOUS).session();
        Backlog backlog = Resource.TOO_MUCH;
        AtomicInteger sent = new AtomicInteger();
        Background sending =
            Background.start("producer", () -> backlog.sendTo(session, queue, resource.deliveryMode(), sent));
        Await.untilStalled("the producer blocks", sent::get);
        assertFalse(sending.isDone(), "the producer did not wait");

        backlog.assertDrainsFrom(connect().consumer(queue));

        sending.join();
    }

    @ParameterizedTest
    @EnumSource
    void refusedMessagesNeverArriveAndLaterOnesDo(Resource resource) throws Exception {
        start(resource, AT_ONCE, true);
        Backlog accepted = fill(resource);
        refusals(resource);
        MessageConsumer consumer = connect().consumer(queue);
        Session session = connect(SYNCHRONOUS).session();

        accepted.assertDrainsFrom(consumer);

        Await.until("a send is accepted again", () -> {
            try {
                sendOne(session, resource, "later");
                return true;
            } catch (ResourceAllocationException stillFull) {
                return false;
            }
        });
        assertEquals("later", text(receive(consumer)));
    }

    @FerryMqOnly
    @ParameterizedTest
    @EnumSource
    void theRefusalNamesTheQueueAndTheCause(Resource resource) throws Exception {
        start(resource, AT_ONCE, true);
        fill(resource);

        for (JMSException refusal : refusals(resource)) {
            String message = refusal.getMessage();
            assertTrue(message.contains(queue.getPhysicalName()) && message.contains(resource.cause()), message);
        }
    }

    private void start(Resource resource, String setting, boolean isBrokerWide) throws Exception {
        startBroker(isBrokerWide ? resource.config(setting, "") : resource.config("", setting));
    }

    private static String after(Duration timeout) {
        return "sendFailIfNoSpaceAfterTimeout='" + timeout.toMillis() + "'";
    }

    /** Sends until the broker refuses, and returns what it took. */
    private Backlog fill(Resource resource) throws Exception {
        Session session = connect(SYNCHRONOUS).session();
        AtomicInteger sent = new AtomicInteger();
        // A store that has just filled may win room back, at one of its collections, which are a second apart.
        Duration stall = resource == Resource.MEMORY ? Duration.ZERO : Duration.ofMillis(2500);
        Await.untilStalled("the broker takes no more", stall, () -> {
            assertThrows(ResourceAllocationException.class,
                () -> Resource.TOO_MUCH.sendTo(session, queue, resource.deliveryMode(), sent));
            return sent.get();
        });
        int leastCount = Backlog.ofMebibytes(resource == Resource.MEMORY ? 1 : 8).count() / 2;
        assertTrue(sent.get() >= leastCount, () -> "only " + sent + " messages were let in");
        return new Backlog(sent.get());
    }

    /** Sends synchronously and asynchronously, outside a transaction and in one, and checks that each send fails. */
    private List<JMSException> refusals(Resource resource) throws Exception {
        List<JMSException> refusals = new ArrayList<>();
        Client waiting = connect(SYNCHRONOUS);
        for (Session session : List.of(waiting.session(), waiting.transactedSession())) {
            refusals.add(assertThrows(ResourceAllocationException.class, () -> sendOne(session, resource, "refused")));
        }

        Client hasty = connect(ASYNCHRONOUS);
        sendOne(hasty.session(), resource, "refused");
        refusals.add(assertInstanceOf(ResourceAllocationException.class, hasty.awaitError()));

        Client transacted = connect(ASYNCHRONOUS);
        Session session = transacted.transactedSession();
        sendOne(session, resource, "refused");
        refusals.add(assertInstanceOf(ResourceAllocationException.class, transacted.awaitError()));
        assertThrows(JMSException.class, session::commit);
        return refusals;
    }

    private void sendOne(Session session, Resource resource, String content) throws JMSException {
        sendAll(session, queue, resource.deliveryMode(), List.of(content));
    }
}
