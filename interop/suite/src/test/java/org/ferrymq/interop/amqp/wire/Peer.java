package org.ferrymq.interop.amqp.wire;

import static org.junit.jupiter.api.Assertions.assertNotNull;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.Source;
import org.apache.qpid.protonj2.types.messaging.Target;
import org.apache.qpid.protonj2.types.messaging.Terminus;
import org.apache.qpid.protonj2.types.transport.Attach;
import org.apache.qpid.protonj2.types.transport.Begin;
import org.apache.qpid.protonj2.types.transport.DeliveryState;
import org.apache.qpid.protonj2.types.transport.Detach;
import org.apache.qpid.protonj2.types.transport.Disposition;
import org.apache.qpid.protonj2.types.transport.End;
import org.apache.qpid.protonj2.types.transport.Flow;
import org.apache.qpid.protonj2.types.transport.Open;
import org.apache.qpid.protonj2.types.transport.Role;
import org.apache.qpid.protonj2.types.transport.Transfer;

/** An open connection with a session on channel 0, which numbers its transfers and leaves the rest to the test. */
final class Peer {
    static final int WIDE_WINDOW = 100_000;
    private static final int SPARE_CHANNEL = 1;

    /** A whole message as it arrived, and the size of each of its frames. */
    record Arrival(Transfer first, byte[] bytes, List<Integer> frameSizes) {
        int id() {
            return (int) first.getDeliveryId();
        }

        Object value() {
            return Codec.decodeAll(bytes).stream().filter(AmqpValue.class::isInstance)
                .map(section -> (Object) ((AmqpValue<?>) section).getValue()).findFirst().orElseThrow();
        }
    }

    final Wire wire;
    final Open brokersOpen;
    private final Begin brokersBegin;
    private final Map<Integer, Long> firstDeliveryCounts = new HashMap<>();
    private int window;
    private int handles;
    private int framesSent;
    private int deliveriesSent;

    Peer(Wire wire, Open open, int window) throws IOException {
        this.wire = wire;
        this.window = window;
        wire.greet();
        wire.send(0, open);
        brokersOpen = wire.expect(Open.class);
        wire.send(0, begin(window));
        brokersBegin = wire.expect(Begin.class);
    }

    static Begin begin(int window) {
        return new Begin().setNextOutgoingId(0).setIncomingWindow(window).setOutgoingWindow(WIDE_WINDOW);
    }

    /** An attach with a new name and handle, and empty termini. */
    Attach newAttach(Role role) {
        int handle = handles++;
        Attach attach = new Attach().setName("link-" + handle).setHandle(handle).setRole(role)
            .setSource(new Source()).setTarget(new Target());
        return role == Role.SENDER ? attach.setInitialDeliveryCount(0) : attach;
    }

    /** Returns the broker's answer. */
    Attach attach(Attach attach) throws IOException {
        wire.send(0, attach);
        Attach answer = wire.expect(Attach.class);
        firstDeliveryCounts.put((int) attach.getHandle(), answer.getInitialDeliveryCount());
        return answer;
    }

    /** Attaches a sending link, waits for credit and returns the handle. */
    int sender(Terminus target) throws IOException {
        Attach attach = newAttach(Role.SENDER).setTarget(target);
        long theirs = attach(attach).getHandle();
        wire.expect(Flow.class, flow -> flow.hasHandle() && flow.getHandle() == theirs && flow.getLinkCredit() > 0);
        return (int) attach.getHandle();
    }

    int sender(String address) throws IOException {
        return sender(new Target().setAddress(address));
    }

    /** Attaches a receiving link, gives it credit and returns the handle. */
    int receiver(String address, int credit) throws IOException {
        Attach attach = newAttach(Role.RECEIVER).setSource(new Source().setAddress(address));
        assertNotNull(attach(attach).getSource(), "the link was refused");
        int handle = (int) attach.getHandle();
        wire.send(0, linkFlow(handle, 0, credit));
        return handle;
    }

    Flow sessionFlow() {
        return new Flow().setNextIncomingId(brokersBegin.getNextOutgoingId() + wire.transfersRead())
            .setIncomingWindow(window).setNextOutgoingId(framesSent).setOutgoingWindow(WIDE_WINDOW);
    }

    Flow linkFlow(int handle, int delivered, int credit) {
        return sessionFlow().setHandle(handle).setDeliveryCount(deliveryCount(handle, delivered)).setLinkCredit(credit);
    }

    /** A link's delivery count after so many deliveries. */
    long deliveryCount(int handle, int delivered) {
        return firstDeliveryCounts.get(handle) + delivered;
    }

    void openWindow(int frames) throws IOException {
        window = frames;
        wire.send(0, sessionFlow());
    }

    /** The first transfer of a new delivery. */
    Transfer newDelivery(int handle) {
        int id = deliveriesSent++;
        return new Transfer().setHandle(handle).setDeliveryId(id).setMessageFormat(0)
            .setDeliveryTag(ByteBuffer.allocate(Integer.BYTES).putInt(id).array());
    }

    void transfer(Transfer transfer, Object... sections) throws IOException {
        framesSent++;
        wire.send(0, transfer, Codec.encode(sections));
    }

    /** Sends a message in one frame, and returns what the broker says of it. */
    DeliveryState deliver(Transfer transfer, Object... sections) throws IOException {
        transfer(transfer, sections);
        return stateOf(transfer);
    }

    /** Sends a message in frames with this much payload, and returns what the broker says of it. */
    DeliveryState deliverInPieces(int handle, byte[] bytes, int pieceBytes) throws IOException {
        Transfer first = newDelivery(handle);
        for (int start = 0; start < bytes.length; start += pieceBytes) {
            int end = Math.min(bytes.length, start + pieceBytes);
            Transfer transfer = start == 0 ? first : new Transfer().setHandle(handle);
            transfer(transfer.setMore(end < bytes.length), Arrays.copyOfRange(bytes, start, end));
        }
        return stateOf(first);
    }

    DeliveryState stateOf(Transfer first) throws IOException {
        long id = first.getDeliveryId();
        return wire.expect(Disposition.class, each -> each.getRole() == Role.RECEIVER
            && each.getFirst() <= id && id <= (each.hasLast() ? each.getLast() : each.getFirst())).getState();
    }

    /** The next message, where only one link receives. */
    Arrival next() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        List<Integer> sizes = new ArrayList<>();
        List<Transfer> transfers = new ArrayList<>();
        while (transfers.isEmpty() || transfers.get(transfers.size() - 1).getMore()) {
            Wire.Frame frame = wire.expectFrame(Transfer.class, any -> true);
            transfers.add((Transfer) frame.performative());
            sizes.add(frame.size());
            bytes.writeBytes(frame.payload());
        }
        return new Arrival(transfers.get(0), bytes.toByteArray(), sizes);
    }

    void settle(int first, int last, DeliveryState state) throws IOException {
        wire.send(0,
            new Disposition().setRole(Role.RECEIVER).setFirst(first).setLast(last).setSettled(true).setState(state));
    }

    void closeLink(int handle) throws IOException {
        wire.send(0, new Detach().setHandle(handle).setClosed(true));
        wire.expect(Detach.class);
    }

    /** Returns once the broker has read everything sent so far, by beginning and ending a session. */
    void roundTrip() throws IOException {
        wire.send(SPARE_CHANNEL, begin(1));
        wire.expect(Begin.class);
        wire.send(SPARE_CHANNEL, new End());
        wire.expect(End.class);
    }
}
