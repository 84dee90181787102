package org.ferrymq.interop.amqp.wire;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import org.apache.qpid.protonj2.types.messaging.Accepted;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.Released;
import org.apache.qpid.protonj2.types.messaging.Target;
import org.apache.qpid.protonj2.types.transport.DeliveryState;
import org.apache.qpid.protonj2.types.transport.Detach;
import org.apache.qpid.protonj2.types.transport.Disposition;
import org.apache.qpid.protonj2.types.transport.End;
import org.apache.qpid.protonj2.types.transport.Flow;
import org.apache.qpid.protonj2.types.transport.Role;
import org.apache.qpid.protonj2.types.transport.Transfer;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Deliveries in several frames, and the ways of settling them. */
class TransferTest extends WireTest {
    @ParameterizedTest(name = "{0} bytes a frame")
    @ValueSource(ints = {1, 7, 100})
    void aMessageMayBeCutAnywhere(int frameBytes) throws Exception {
        Peer peer = peer();

        DeliveryState state = peer.deliverInPieces(peer.sender(address()), message(padded(1, 300)), frameBytes);

        assertInstanceOf(Accepted.class, state);
        assertQueueHolds(queue, List.of(padded(1, 300)));
    }

    @Test
    void theFramesOfTwoLinksMayAlternate() throws Exception {
        Peer peer = peer();
        int slow = peer.sender(address());
        int quick = peer.sender(address());
        Transfer unfinished = peer.newDelivery(slow).setMore(true);
        peer.transfer(unfinished, DURABLE);

        assertInstanceOf(Accepted.class, peer.deliver(peer.newDelivery(quick), message("quick")));
        peer.transfer(new Transfer().setHandle(slow), new AmqpValue<>("slow"));

        assertInstanceOf(Accepted.class, peer.stateOf(unfinished));
        assertQueueHolds(queue, List.of("quick", "slow"));
    }

    @Test
    void abortedDeliveriesVanishAndGiveTheirCreditBack() throws Exception {
        Peer peer = peer(listener("artemis-limits"));
        int link = peer.sender(address());

        for (int count = 0; count < CREDIT; count++) {
            peer.transfer(peer.newDelivery(link).setMore(true), message("aborted"));
            peer.transfer(new Transfer().setHandle(link).setAborted(true));
        }

        peer.wire.expect(Flow.class, flow -> flow.getDeliveryCount() + flow.getLinkCredit() > CREDIT);
        assertInstanceOf(Accepted.class, peer.deliver(peer.newDelivery(link), message("whole")));
        assertQueueHolds(queue, List.of("whole"));
    }

    @Test
    void aDeliveryThatItsLinkLeavesUnfinishedVanishes() throws Exception {
        Peer peer = peer();
        int link = peer.sender(address());
        peer.transfer(peer.newDelivery(link).setMore(true), message("unfinished"));

        peer.closeLink(link);

        assertQueueHolds(queue, List.of());
    }

    @Test
    void oneDispositionSettlesARange() throws Exception {
        fill(8);
        Peer peer = peer();
        int link = peer.receiver(address(), 8);
        List<Integer> ids = new ArrayList<>();
        while (ids.size() < 8) {
            ids.add(peer.next().id());
        }

        peer.settle(ids.get(1), ids.get(3), Accepted.getInstance());
        peer.settle(ids.get(6), ids.get(6), Accepted.getInstance());
        // What is settled already keeps its outcome.
        peer.settle(ids.get(0), ids.get(7), Released.getInstance());
        peer.closeLink(link);

        assertQueueHolds(queue, List.of("m0", "m4", "m5", "m7"));
    }

    @Test
    @NotOnArtemis
    void theBrokerSettlesWhatAReceiverOnlyAccepts() throws Exception {
        enqueue("order");
        Peer peer = peer();
        int link = peer.receiver(address(), 1);
        int id = peer.next().id();

        peer.wire.send(0, new Disposition().setRole(Role.RECEIVER).setFirst(id).setState(Accepted.getInstance()));

        Disposition answer = peer.wire.expect(Disposition.class);
        assertEquals(id, answer.getFirst());
        assertTrue(answer.getSettled());
        peer.closeLink(link);
        assertQueueHolds(queue, List.of());
    }

    @Test
    @FerryMqOnly
    void aRangeOfBillionsCostsNoMoreThanWhatItSettles() throws Exception {
        fill(2);
        Peer peer = peer();
        int link = peer.receiver(address(), 2);
        int first = peer.next().id();
        peer.next();

        for (int count = 0; count < 100; count++) {
            peer.settle(first, first + Integer.MAX_VALUE - 1, Accepted.getInstance());
        }

        peer.closeLink(link);
        assertQueueHolds(queue, List.of());
    }

    @Test
    void aLargeMessageThatItsLinkLeavesHalfSentGoesWholeToTheNext() throws Exception {
        String text = padded(1, 3 << 20);
        enqueue(text);
        Peer peer = new Peer(wire(), newOpen().setMaxFrameSize(MAX_FRAME_BYTES), 2);
        int link = peer.receiver(address(), 1);
        peer.wire.expect(Transfer.class);

        peer.wire.send(0, new Detach().setHandle(link).setClosed(true));
        peer.openWindow(Peer.WIDE_WINDOW);

        peer.wire.expect(Detach.class);
        assertTrue(text.equals(receiveText(connect().consumer(queue))), "the text has changed");
    }

    @Test
    void endingASessionReturnsWhatIsUnsettled() throws Exception {
        fill(2);
        Peer peer = peer();
        peer.receiver(address(), 1);
        peer.next();

        peer.wire.send(0, new End());

        assertNull(peer.wire.expect(End.class).getError());
        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void aDynamicTargetIsAQueueThatItsConnectionCanRead() throws Exception {
        Peer peer = peer();
        Target node = peer.attach(peer.newAttach(Role.SENDER).setTarget(new Target().setDynamic(true))).getTarget();
        peer.wire.expect(Flow.class, Flow::hasHandle);

        assertInstanceOf(Accepted.class, peer.deliver(peer.newDelivery(0), message("note")));

        peer.receiver(node.getAddress(), 1);
        assertEquals("note", peer.next().value());
    }
}
