package org.ferrymq.interop.amqp.wire;

import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.qpid.protonj2.types.Binary;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.UnsignedInteger;
import org.apache.qpid.protonj2.types.UnsignedLong;
import org.apache.qpid.protonj2.types.messaging.AmqpSequence;
import org.apache.qpid.protonj2.types.messaging.AmqpValue;
import org.apache.qpid.protonj2.types.messaging.ApplicationProperties;
import org.apache.qpid.protonj2.types.messaging.Data;
import org.apache.qpid.protonj2.types.messaging.Properties;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** What an OpenWire consumer makes of a message whose sender knew nothing of JMS. */
@FerryMqOnly
class NativeMessageTest extends WireTest {
    private static final byte[] BYTES = "cargo".getBytes(StandardCharsets.UTF_8);

    private MessageConsumer consumer;

    @BeforeEach
    void consumeOverOpenWire() throws Exception {
        Client client = connectWith(new ClassicProvider(), listener("auto").url().replace("auto:", "tcp:"));
        consumer = client.consumer(client.session().createQueue(address()));
    }

    static Stream<Arguments> bodies() {
        Data firstHalf = new Data(Arrays.copyOf(BYTES, 2));
        Data secondHalf = new Data(Arrays.copyOfRange(BYTES, 2, BYTES.length));
        return Stream.of(
            arguments(BodyType.TEXT, List.of(new AmqpValue<>("cargo"))),
            arguments(BodyType.TEXT, List.of(new Properties().setContentType("text/plain"), new Data(BYTES))),
            arguments(BodyType.BYTES, List.of(new AmqpValue<>(new Binary(BYTES)))),
            arguments(BodyType.BYTES, List.of(new Data(BYTES))),
            arguments(BodyType.BYTES, List.of(firstHalf, secondHalf)),
            arguments(BodyType.MAP, List.of(new AmqpValue<>(Map.of("content", new Binary(BYTES))))),
            arguments(BodyType.STREAM, List.of(new AmqpValue<>(List.of(new Binary(BYTES))))),
            arguments(BodyType.STREAM, List.of(new AmqpSequence<>(List.of(new Binary(BYTES))))));
    }

    @ParameterizedTest(name = "{0}, {1}")
    @MethodSource("bodies")
    void theBodyDecidesTheType(BodyType type, List<Object> sections) throws Exception {
        put(peer(), sections.toArray());

        type.assertCarries("cargo", receive(consumer));
    }

    @Test
    void typesThatJmsLacksBecomeOnesThatItHas() throws Exception {
        UUID id = new UUID(1, 2);
        Map<String, Object> properties = Map.of("unsigned", UnsignedInteger.MAX_VALUE, "time", new Date(5),
            "symbol", Symbol.valueOf("name"), "uuid", id);

        put(peer(), new Properties().setMessageId(id).setCorrelationId(UnsignedLong.valueOf(17)),
            new ApplicationProperties(properties), new AmqpValue<>("cargo"));

        Message received = receive(consumer);
        assertEquals("ID:AMQP_UUID:" + id, received.getJMSMessageID());
        assertEquals("ID:AMQP_ULONG:17", received.getJMSCorrelationID());
        assertEquals(0xffff_ffffL, received.getLongProperty("unsigned"));
        assertEquals(5, received.getLongProperty("time"));
        assertEquals("name", received.getStringProperty("symbol"));
        assertEquals(id.toString(), received.getStringProperty("uuid"));
    }
}
