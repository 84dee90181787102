package org.ferrymq.interop.messages;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Named.named;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MapMessage;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.StreamMessage;
import java.util.List;
import java.util.stream.Stream;
import org.apache.activemq.command.ActiveMQMessage;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.JmsTest;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Bodies arrive as they were sent. */
class BodyTest extends JmsTest {
    private static final List<Object> VALUES = List.of(
        true, (byte) -7, (short) -300, 'é', 1 << 30, Long.MIN_VALUE, 1.5f, Math.PI, "grüße 世界");

    static Stream<Arguments> bodies() {
        List<Named<String>> contents = List.of(
            named("null", null),
            named("empty", ""),
            named("non-ASCII", "grüße \0 世界"),
            named("emoji", "ferry ⛴ 🚢🌊"),
            named("3 MiB", padded(1, 3 << 20)));
        return Stream.of(BodyType.TEXT, BodyType.BYTES, BodyType.MAP, BodyType.STREAM, BodyType.OBJECT)
            .flatMap(type -> contents.stream()
                // Artemis's client sends four bytes for a body that it has never touched.
                .filter(content -> !PROVIDER.speaksCore() || type != BodyType.BYTES || content.getPayload() != null)
                .map(content -> arguments(type, content)));
    }

    @ParameterizedTest(name = "{0}, {1}")
    @MethodSource("bodies")
    void bodyArrivesUnchanged(BodyType type, String content) throws Exception {
        Session session = connect().session();

        session.createProducer(queue).send(type.create(session, content));

        type.assertCarries(content, receive(connect().consumer(queue)));
    }

    @ParameterizedTest
    @MethodSource("org.ferrymq.interop.client.BodyType#available")
    void everyTypeTravelsThroughATopicWithoutPersistence(BodyType type) throws Exception {
        MessageConsumer subscriber = connect().consumer(topic);
        Session session = connect().session();

        session.createProducer(topic).send(type.create(session, "news"), DeliveryMode.NON_PERSISTENT, 4, 0);

        type.assertCarries("news", receive(subscriber));
    }

    @ParameterizedTest
    @EnumSource(names = {"TEXT", "BYTES", "MAP", "STREAM", "OBJECT"})
    @ClassicClientOnly
    void compressedBodyArrivesStillCompressed(BodyType type) throws Exception {
        String content = padded(1, 100_000) + "🚢";
        Session session = connect("jms.useCompression=true").session();

        session.createProducer(queue).send(type.create(session, content));

        ActiveMQMessage received = (ActiveMQMessage) receive(connect().consumer(queue));
        assertTrue(received.isCompressed());
        assertTrue(received.getContent().getLength() < content.length() / 10);
        type.assertCarries(content, received);
    }

    @ParameterizedTest
    @EnumSource(names = {"PLAIN", "BLOB"})
    @ClassicClientOnly
    void messageWithoutABodySurvivesCompression(BodyType type) throws Exception {
        Session session = connect("jms.useCompression=true").session();

        session.createProducer(queue).send(type.create(session, null));

        type.assertCarries(null, receive(connect().consumer(queue)));
    }

    @Test
    void mapKeepsTheTypeOfEachValue() throws Exception {
        Session session = connect().session();
        MapMessage sent = session.createMapMessage();
        for (Object value : VALUES) {
            sent.setObject(value.getClass().getSimpleName(), value);
        }

        session.createProducer(queue).send(sent);

        MapMessage received = (MapMessage) receive(connect().consumer(queue));
        for (Object value : VALUES) {
            assertEquals(value, received.getObject(value.getClass().getSimpleName()));
        }
    }

    @Test
    void streamKeepsTheTypeAndOrderOfItsValues() throws Exception {
        Session session = connect().session();
        StreamMessage sent = session.createStreamMessage();
        for (Object value : VALUES) {
            sent.writeObject(value);
        }

        session.createProducer(queue).send(sent);

        StreamMessage received = (StreamMessage) receive(connect().consumer(queue));
        for (Object value : VALUES) {
            assertEquals(value, received.readObject());
        }
    }
}
