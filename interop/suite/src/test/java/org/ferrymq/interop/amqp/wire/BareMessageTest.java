package org.ferrymq.interop.amqp.wire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Named.named;

import java.util.Arrays;
import java.util.Date;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.qpid.protonj2.types.Binary;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.UnknownDescribedType;
import org.apache.qpid.protonj2.types.UnsignedInteger;
import org.apache.qpid.protonj2.types.UnsignedLong;
import org.apache.qpid.protonj2.types.messaging.AmqpSequence;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.ApplicationProperties;
import org.apache.qpid.protonj2.types.messaging.Data;
import org.apache.qpid.protonj2.types.messaging.DeliveryAnnotations;
import org.apache.qpid.protonj2.types.messaging.Footer;
import org.apache.qpid.protonj2.types.messaging.Header;
import org.apache.qpid.protonj2.types.messaging.MessageAnnotations;
import org.apache.qpid.protonj2.types.messaging.Modified;
import org.apache.qpid.protonj2.types.messaging.Properties;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** From AMQP to AMQP the bare message stays the same bytes, whatever JMS would make of them. */
class BareMessageTest extends WireTest {
    private static final Symbol NOTE = Symbol.valueOf("x-opt-note");
    private static final byte[] PROPERTIES = Codec.encode(
        new Properties().setMessageId(new UUID(1, 2)).setCorrelationId(UnsignedLong.valueOf(17)).setSubject("größe")
            .setContentType("application/x-cargo").setContentEncoding("identity").setReplyTo("somewhere")
            .setCreationTime(1234).setGroupId("g").setGroupSequence(3).setReplyToGroupId("h"),
        new ApplicationProperties(Map.<String, Object>of("uuid", new UUID(3, 4), "symbol", NOTE,
            "unsigned", UnsignedInteger.MAX_VALUE, "time", new Date(5), "binary", new Binary(new byte[] {1, 2}))));
    private static final Footer FOOTER = new Footer(Map.<Symbol, Object>of(Symbol.valueOf("x-opt-seal"), "sealed"));

    static Stream<Named<byte[]>> bodies() {
        return Stream.of(
            named("data sections",
                Codec.encode(new Data(new byte[] {1}), new Data(new byte[0]), new Data(new byte[9]))),
            named("sequences", Codec.encode(new AmqpSequence<>(List.of(1, "a")), new AmqpSequence<>(List.of(2L)))),
            named("nested value", Codec.encode(new AmqpValue<>(Map.of(1, List.of(Map.of(NOTE, new int[] {1, 2})))))),
            named("described value", Codec.encode(new AmqpValue<>(new UnknownDescribedType(NOTE, "mine")))),
            named("null", HexFormat.of().parseHex("00537740")),
            named("a short string in the long encoding", HexFormat.of().parseHex("005377b10000000161")));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("bodies")
    void itArrivesByteForByteAndAgainAfterAFailure(byte[] body) throws Exception {
        Peer peer = peer();
        putWrapped(peer, body);
        peer.receiver(address(), 2);

        Peer.Arrival first = peer.next();
        assertIntact(body, first);
        peer.settle(first.id(), first.id(), new Modified(true, false));

        Peer.Arrival second = peer.next();
        assertIntact(body, second);
        assertEquals(1, section(Header.class, second).orElseThrow().getDeliveryCount());
    }

    @Test
    void itSurvivesACrashByteForByte() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        List<byte[]> bodies = bodies().map(Named::getPayload).toList();
        for (byte[] body : bodies) {
            putWrapped(peer(), body);
        }

        broker.crash();
        broker.start();

        Peer peer = peer();
        peer.receiver(address(), bodies.size());
        for (byte[] body : bodies) {
            assertIntact(body, peer.next());
        }
    }

    @Test
    void aMessageMayBeABodyAlone() throws Exception {
        Peer peer = peer();
        put(peer, new AmqpValue<>("alone"));

        peer.receiver(address(), 1);

        Peer.Arrival arrival = peer.next();
        assertEquals("alone", arrival.value());
        assertEquals(Optional.empty(), section(Properties.class, arrival));
    }

    private void putWrapped(Peer peer, byte[] body) throws Exception {
        put(peer, new Header().setDurable(true).setPriority((byte) 7),
            new DeliveryAnnotations(Map.<Symbol, Object>of(NOTE, "for one hop")),
            new MessageAnnotations(Map.<Symbol, Object>of(NOTE, "for everyone")), PROPERTIES, body, FOOTER);
    }

    private static void assertIntact(byte[] body, Peer.Arrival arrival) {
        byte[] tail = Codec.encode(PROPERTIES, body, FOOTER);
        byte[] bytes = arrival.bytes();
        assertArrayEquals(tail, Arrays.copyOfRange(bytes, Math.max(0, bytes.length - tail.length), bytes.length));
        assertEquals(7, section(Header.class, arrival).orElseThrow().getPriority());
        assertEquals("for everyone", section(MessageAnnotations.class, arrival).orElseThrow().getValue().get(NOTE));
        assertEquals(Optional.empty(), section(DeliveryAnnotations.class, arrival));
    }

    private static <T> Optional<T> section(Class<T> type, Peer.Arrival arrival) {
        return Codec.decodeAll(arrival.bytes()).stream().filter(type::isInstance).map(type::cast).findFirst();
    }
}
