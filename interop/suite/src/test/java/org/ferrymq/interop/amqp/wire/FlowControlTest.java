package org.ferrymq.interop.amqp.wire;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.List;
import org.apache.qpid.protonj2.types.messaging.Accepted;
import org.apache.qpid.protonj2.types.messaging.Target;
import org.apache.qpid.protonj2.types.transport.AmqpError;
import org.apache.qpid.protonj2.types.transport.Close;
import org.apache.qpid.protonj2.types.transport.Flow;
import org.apache.qpid.protonj2.types.transport.Role;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Link credit, session windows and frame sizes. */
class FlowControlTest extends WireTest {
    private static final int SMALLEST_FRAME_BYTES = 512;

    @Test
    void aLinkGetsNoMoreThanItsCredit() throws Exception {
        fill(6);
        Peer peer = peer();
        int link = peer.receiver(address(), 2);
        assertEquals("m0", peer.next().value());
        assertEquals("m1", peer.next().value());

        // Credit counts from the delivery count that it names, so this is one more and not three.
        peer.wire.send(0, peer.linkFlow(link, 0, 3));

        assertEquals("m2", peer.next().value());
        assertQueueHolds(queue, numbered(3, 6));
        assertEquals(3, peer.wire.transfersRead());
    }

    @Test
    void creditCanBeTakenBack() throws Exception {
        Peer peer = peer();
        int link = peer.receiver(address(), 10);

        peer.wire.send(0, peer.linkFlow(link, 0, 0));
        peer.roundTrip();

        fill(2);
        assertQueueHolds(queue, numbered(2));
    }

    @ParameterizedTest(name = "{0} waiting")
    @ValueSource(ints = {0, 3})
    void aDrainDeliversWhatThereIsAndUsesUpTheRest(int waiting) throws Exception {
        fill(waiting);
        Peer peer = peer();
        int link = peer.receiver(address(), 0);

        peer.wire.send(0, peer.linkFlow(link, 0, 10).setDrain(true));

        Flow drained = peer.wire.expect(Flow.class, flow -> flow.hasHandle() && flow.getDrain());
        assertEquals(waiting, peer.wire.transfersRead());
        assertEquals(0, drained.getLinkCredit());
        assertEquals(peer.deliveryCount(link, 10), drained.getDeliveryCount());
        enqueue("later");
        assertQueueHolds(queue, List.of("later"));
    }

    @ParameterizedTest(name = "{0} bytes")
    @ValueSource(ints = {10_000, 2 << 20})
    @NotOnArtemis
    void aDrainIsAnsweredOnlyAfterTheMessagesThatAWindowHoldsBack(int length) throws Exception {
        sendAll(connect().session(), queue, List.of(padded(0, length), padded(1, length)));
        Peer peer = new Peer(wire(), newOpen().setMaxFrameSize(MAX_FRAME_BYTES), 1);
        int link = peer.receiver(address(), 0);
        peer.wire.send(0, peer.linkFlow(link, 0, 5).setDrain(true));
        assertTransfersStopAt(1, peer);

        peer.openWindow(Peer.WIDE_WINDOW);

        peer.wire.expect(Flow.class, flow -> flow.getDrain() && flow.getLinkCredit() == 0);
        int framesBefore = peer.wire.transfersRead();
        assertEquals(framesBefore, peer.next().frameSizes().size() + peer.next().frameSizes().size());
    }

    @Test
    void aSendersDeliveryCountWrapsAround() throws Exception {
        Peer peer = peer(listener("artemis-limits"));
        int start = -CREDIT / 2;
        peer.attach(peer.newAttach(Role.SENDER).setTarget(new Target().setAddress(address()))
            .setInitialDeliveryCount(Integer.toUnsignedLong(start)));

        int limit = start;
        for (int sent = 0; sent < 3 * CREDIT; sent++) {
            while (limit - (start + sent) <= 0) {
                Flow flow = peer.wire.expect(Flow.class, Flow::hasHandle);
                limit = (int) (flow.getDeliveryCount() + flow.getLinkCredit());
            }
            assertInstanceOf(Accepted.class, peer.deliver(peer.newDelivery(0), message("m" + sent)));
        }

        assertQueueHolds(queue, numbered(3 * CREDIT));
    }

    @Test
    @NotOnArtemis
    void anEchoIsAnsweredForALinkAndForASession() throws Exception {
        Peer peer = peer();
        int link = peer.receiver(address(), 0);

        peer.wire.send(0, peer.linkFlow(link, 0, 7).setEcho(true));
        assertFalse(peer.wire.expect(Flow.class, flow -> flow.getLinkCredit() == 7).getEcho());

        peer.wire.send(0, peer.sessionFlow().setEcho(true));
        assertFalse(peer.wire.expect(Flow.class, flow -> !flow.hasHandle()).getEcho());
    }

    @Test
    void aMessageComesInSmallFramesAndOnlyAsTheWindowOpens() throws Exception {
        String text = padded(1, 20 * SMALLEST_FRAME_BYTES);
        enqueue(text);
        Peer peer = new Peer(wire(), newOpen().setMaxFrameSize(SMALLEST_FRAME_BYTES), 3);
        peer.receiver(address(), 1);

        assertTransfersStopAt(3, peer);
        peer.openWindow(2);
        assertTransfersStopAt(5, peer);
        peer.openWindow(Peer.WIDE_WINDOW);

        Peer.Arrival arrival = peer.next();
        assertEquals(text, arrival.value());
        assertTrue(Collections.max(arrival.frameSizes()) <= SMALLEST_FRAME_BYTES, arrival.frameSizes()::toString);
    }

    @Test
    void aListenerSetsFrameSizeAndCreditWithArtemisOptions() throws Exception {
        assertLimits(peer(listener("artemis-limits")));
    }

    @Test
    @NotOnArtemis
    void aListenerSetsFrameSizeAndCreditWithClassicsOptions() throws Exception {
        assertLimits(peer(listener("classic-limits")));
    }

    @Test
    void anIdleClientIsSentHeartBeats() throws Exception {
        Peer peer = new Peer(wire(), newOpen().setIdleTimeout(IDLE_MILLIS / 2), 1);

        for (int beat = 0; beat < 2; beat++) {
            assertNull(peer.wire.read().performative());
        }
    }

    @Test
    void aSilentClientIsClosedAfterArtemisTimeOut() throws Exception {
        holdAMessageInSilence("artemis-idle").awaitEnd();

        assertQueueHolds(queue, List.of("held"));
    }

    @Test
    @NotOnArtemis
    void aSilentClientIsClosedAfterClassicsTimeOut() throws Exception {
        Wire wire = holdAMessageInSilence("classic-idle");

        assertError(AmqpError.RESOURCE_LIMIT_EXCEEDED, wire.expect(Close.class).getError());
    }

    private static void assertTransfersStopAt(int count, Peer peer) throws Exception {
        Await.until(count + " frames have come", () -> {
            peer.roundTrip();
            return peer.wire.transfersRead() >= count;
        });
        peer.roundTrip();
        assertEquals(count, peer.wire.transfersRead());
    }

    private void assertLimits(Peer peer) throws Exception {
        assertEquals(MAX_FRAME_BYTES, peer.brokersOpen.getMaxFrameSize());
        peer.attach(peer.newAttach(Role.SENDER).setTarget(new Target().setAddress(address())));
        assertEquals(CREDIT, peer.wire.expect(Flow.class, Flow::hasHandle).getLinkCredit());

        for (String text : numbered(CREDIT)) {
            peer.transfer(peer.newDelivery(0), message(text));
        }

        Flow renewal = peer.wire.expect(Flow.class,
            flow -> flow.hasHandle() && flow.getDeliveryCount() + flow.getLinkCredit() > CREDIT);
        assertTrue(renewal.getLinkCredit() <= CREDIT);
    }

    private Wire holdAMessageInSilence(String listener) throws Exception {
        Connector connector = listener(listener);
        enqueue("held");
        Peer peer = peer(connector);
        peer.receiver(address(), 1);

        // As the specification advises, a broker announces half of what it tolerates.
        assertEquals(IDLE_MILLIS / 2, peer.brokersOpen.getIdleTimeout());
        return peer.wire;
    }
}
