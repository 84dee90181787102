package org.ferrymq.interop.amqp.wire;

import static org.ferrymq.interop.client.Messages.padded;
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
import org.apache.qpid.protonj2.types.messaging.Rejected;
import org.apache.qpid.protonj2.types.messaging.Source;
import org.apache.qpid.protonj2.types.transport.Role;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** From AMQP to AMQP the bare message stays the same bytes, whatever JMS would make of them. */
class BareMessageTest extends WireTest {
    private static final Symbol NOTE = Symbol.valueOf("x-opt-note");
    private static final Symbol SELECTOR = Symbol.valueOf("apache.org:selector-filter:string");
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
            named("large sections", Codec.encode(new Data(new byte[2 << 20]), new Data(new byte[] {1}))),
            named("a large value", Codec.encode(new AmqpValue<>(List.of(padded(1, 2 << 20), 2)))),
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

        assertIntact(body, peer.next());
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource("bodies")
    void aDeadLetterKeepsItsBody(byte[] body) throws Exception {
        Peer peer = peer();
        put(peer, DURABLE, new ApplicationProperties(Map.<String, Object>of("test", address())), body);
        peer.receiver(address(), 1);
        int id = peer.next().id();

        peer.settle(id, id, new Rejected());

        Peer reader = peer();
        Object selector = new UnknownDescribedType(SELECTOR, "test = '" + address() + "'");
        reader.attach(reader.newAttach(Role.RECEIVER)
            .setSource(new Source().setAddress(DEAD_LETTERS).setFilter(Map.of(SELECTOR, selector))));
        reader.wire.send(0, reader.linkFlow(0, 0, 1));
        assertEndsWith(body, reader.next().bytes());
    }

    @Test
    void aSectionMayNameItsTypeWithASymbol() throws Exception {
        Peer peer = peer();

        put(peer, DURABLE, new UnknownDescribedType(Symbol.valueOf("amqp:amqp-value:*"), "spelt out"));

        assertQueueHolds(queue, List.of("spelt out"));
    }

    @Test
    void aTimeToLiveAloneMakesItExpire() throws Exception {
        Peer peer = peer();
        put(peer, new Header().setTimeToLive(1), new AmqpValue<>("expired"));
        long sentAt = System.currentTimeMillis();
        put(peer, new Header().setTimeToLive(3_600_000), new AmqpValue<>("alive"));
        Await.until("the first has expired", () -> System.currentTimeMillis() > sentAt + 50);

        peer.receiver(address(), 1);

        assertEquals("alive", peer.next().value());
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
        assertEndsWith(Codec.encode(PROPERTIES, body, FOOTER), arrival.bytes());
        assertEquals(7, section(Header.class, arrival).orElseThrow().getPriority());
        assertEquals("for everyone", section(MessageAnnotations.class, arrival).orElseThrow().getValue().get(NOTE));
        assertEquals(Optional.empty(), section(DeliveryAnnotations.class, arrival));
    }

    private static void assertEndsWith(byte[] tail, byte[] bytes) {
        assertArrayEquals(tail, Arrays.copyOfRange(bytes, Math.max(0, bytes.length - tail.length), bytes.length));
    }

    private static <T> Optional<T> section(Class<T> type, Peer.Arrival arrival) {
        return Codec.decodeAll(arrival.bytes()).stream().filter(type::isInstance).map(type::cast).findFirst();
    }
}
