package org.ferrymq.interop.amqp.wire;

import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.messaging.Accepted;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.Rejected;
import org.apache.qpid.protonj2.types.transport.AmqpError;
import org.apache.qpid.protonj2.types.transport.Close;
import org.apache.qpid.protonj2.types.transport.ConnectionError;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Bytes that are not AMQP, or that would cost a careless decoder its stack or its memory. */
class MalformedInputTest extends WireTest {
    private static final byte[] APPLICATION_PROPERTIES = hex("005374");
    private static final byte[] AMQP_VALUE = hex("005377");

    static Stream<Arguments> frames() {
        return Stream.of(
            arguments(named("smaller than a header", hex("0000000402000000")), ConnectionError.FRAMING_ERROR),
            arguments(named("above the agreed size", hex("0000100102000000")), ConnectionError.FRAMING_ERROR),
            arguments(named("of 2 GiB", hex("7fffffff02000000")), ConnectionError.FRAMING_ERROR),
            arguments(named("a body inside the header", hex("0000000801000000")), ConnectionError.FRAMING_ERROR),
            arguments(named("a body beyond the end", hex("0000000809000000")), ConnectionError.FRAMING_ERROR),
            arguments(named("an unknown type code", hex("0000000c02000000005312ff")), AmqpError.DECODE_ERROR),
            arguments(named("a list cut short", hex("0000000f02000000005312c07f05a1")), AmqpError.DECODE_ERROR));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("frames")
    void aBadFrameIsNamedInTheClose(byte[] frame, Symbol condition) throws Exception {
        Peer peer = peer(listener("artemis-limits"));

        peer.wire.write(frame);

        assertError(condition, peer.wire.expect(Close.class).getError());
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("frames")
    void aBadFrameEndsItsConnectionAndLosesNothing(byte[] frame) throws Exception {
        Peer peer = peer(listener("artemis-limits"));
        enqueue("held");
        peer.receiver(address(), 1);
        peer.next();

        peer.wire.write(frame);

        peer.wire.awaitEnd();
        assertQueueHolds(queue, List.of("held"));
    }

    static Stream<Named<byte[]>> values() {
        return Stream.of(
            named("lists nested 7,000 deep", nestedLists(7000)),
            named("a binary that claims 4 GB", hex("b0ffffffff")),
            named("an array of 4 billion nulls", hex("f000000005ffffffff40")),
            named("4 KB of arrays of 255 nulls", nullArrays(1000)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("values")
    void aCostlyValueInAPerformativeClosesTheConnection(byte[] value) throws Exception {
        Wire wire = peer().wire;

        // A begin whose last field, the properties, holds it.
        byte[] fields = Codec.encode(hex("40434343404040"), mapOf(Symbol.valueOf("key"), value));
        wire.send(1, hex("005311"), compound(0xd0, 8, fields));

        assertError(AmqpError.DECODE_ERROR, wire.expect(Close.class).getError());
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("values")
    @FerryMqOnly
    void aCostlyPropertyRejectsOnlyItsMessage(byte[] value) throws Exception {
        assertOnlyItIsRejected(Codec.encode(APPLICATION_PROPERTIES, mapOf("key", value), new AmqpValue<>("text")));
    }

    @Test
    @FerryMqOnly
    void aBodyThatIsCutShortRejectsOnlyItsMessage() throws Exception {
        assertOnlyItIsRejected(Codec.encode(AMQP_VALUE, hex("a17f61")));
    }

    @Test
    @FerryMqOnly
    void aHeaderThatIsNoListRejectsOnlyItsMessage() throws Exception {
        assertOnlyItIsRejected(hex("005370ff"));
    }

    private void assertOnlyItIsRejected(byte[] payload) throws Exception {
        Peer peer = peer();
        int link = peer.sender(address());

        Rejected refusal = assertInstanceOf(Rejected.class, peer.deliver(peer.newDelivery(link), payload));

        assertError(AmqpError.DECODE_ERROR, refusal.getError());
        assertInstanceOf(Accepted.class, peer.deliver(peer.newDelivery(link), message("sound")));
        assertQueueHolds(queue, List.of("sound"));
    }

    private static byte[] nestedLists(int depth) {
        byte[] list = hex("45");
        for (int level = 1; level < depth; level++) {
            list = compound(0xd0, 1, list);
        }
        return list;
    }

    private static byte[] nullArrays(int count) {
        return compound(0xd0, count, hex("e002ff40".repeat(count)));
    }

    private static byte[] mapOf(Object key, byte[] value) {
        return compound(0xd1, 2, Codec.encode(key, value));
    }

    private static byte[] compound(int typeCode, int count, byte[] elements) {
        return ByteBuffer.allocate(1 + 2 * Integer.BYTES + elements.length)
            .put((byte) typeCode).putInt(Integer.BYTES + elements.length).putInt(count).put(elements).array();
    }

    private static byte[] hex(String digits) {
        return HexFormat.of().parseHex(digits);
    }
}
