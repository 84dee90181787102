package org.ferrymq.interop.connection;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every OpenWire version and encoding that a client may ask for. */
class WireFormatTest extends InteropTest {
    private static final int NEWEST_VERSION = 12;
    private static final int FIRST_VERSION_WITH_BLOBS = 3;
    private static final String CONTENT = "grüße 世界 🚢";

    static Stream<Arguments> formats() {
        return IntStream.rangeClosed(1, NEWEST_VERSION).boxed().flatMap(version -> Stream.of(
            arguments(version, true, true), arguments(version, true, false),
            arguments(version, false, true), arguments(version, false, false)));
    }

    @ParameterizedTest(name = "version {0}, tight {1}, cache {2}")
    @MethodSource("formats")
    void everyBodyTypeTravelsThroughTransactions(int version, boolean tight, boolean cache) throws Exception {
        Client client = connect(options(version, tight, cache));
        assertEquals(version, client.wireFormat().getVersion());
        assertEquals(tight, client.wireFormat().isTightEncodingEnabled());
        assertEquals(cache, client.wireFormat().isCacheEnabled());
        Session session = client.transactedSession();
        MessageProducer producer = session.createProducer(queue);

        producer.send(session.createTextMessage("rolled back"));
        session.rollback();
        for (BodyType type : bodyTypes(version)) {
            Message message = type.create(session, CONTENT);
            message.setStringProperty("type", type.name());
            producer.send(message);
        }
        session.commit();

        MessageConsumer consumer = session.createConsumer(queue);
        for (BodyType type : bodyTypes(version)) {
            Message message = receive(consumer);
            assertEquals(type.name(), message.getStringProperty("type"));
            type.assertCarries(CONTENT, message);
        }
        session.commit();
        assertEquals(List.of(), client.errors());
        client.close();
        assertQueueHolds(queue, List.of());
    }

    @ParameterizedTest(name = "version {0}, tight {1}, cache {2}")
    @MethodSource("formats")
    void aRefusalReachesTheClientWithItsText(int version, boolean tight, boolean cache) throws Exception {
        String clientId = queue.getQueueName();
        connect("jms.clientID=" + clientId);

        JMSException refusal = assertThrows(JMSException.class,
            () -> connect(options(version, tight, cache), "jms.clientID=" + clientId));

        assertTrue(refusal.getMessage().contains(clientId), refusal::toString);
    }

    @ParameterizedTest(name = "version {0}, tight {1}, cache {2}")
    @MethodSource("formats")
    void messagesCrossToAndFromADefaultClient(int version, boolean tight, boolean cache) throws Exception {
        Client chosen = connect(options(version, tight, cache));
        Client standard = connect();

        assertCrosses(chosen, standard, queue("out"));
        assertCrosses(standard, chosen, queue("back"));
    }

    @ParameterizedTest(name = "tight {0}")
    @ValueSource(booleans = {true, false})
    void aSmallCacheWrapsAroundWithoutMixingUpDestinations(boolean tight) throws Exception {
        // Below 100 slots the Java client's eviction loop never ends.
        Client client = connect("wireFormat.cacheSize=128", "wireFormat.tightEncodingEnabled=" + tight);
        Session session = client.session();
        List<MessageProducer> producers = new ArrayList<>();
        List<MessageConsumer> consumers = new ArrayList<>();
        for (int index = 0; index < 150; index++) {
            producers.add(session.createProducer(queue("q" + index)));
            consumers.add(session.createConsumer(queue("q" + index)));
        }

        for (int round = 0; round < 3; round++) {
            List<String> ids = new ArrayList<>();
            for (MessageProducer producer : producers) {
                Message message = session.createMessage();
                producer.send(message, DeliveryMode.NON_PERSISTENT, Message.DEFAULT_PRIORITY, 0);
                ids.add(message.getJMSMessageID());
            }
            for (int index = 0; index < consumers.size(); index++) {
                Message message = receive(consumers.get(index));
                assertEquals(ids.get(index), message.getJMSMessageID());
                assertEquals(queue("q" + index), message.getJMSDestination());
            }
        }
    }

    @Test
    void aDefaultClientGetsTheNewestVersion() throws Exception {
        assertEquals(NEWEST_VERSION, connect().wireFormat().getVersion());
    }

    private void assertCrosses(Client from, Client to, Queue through) throws JMSException {
        Session session = from.session();
        Message sent = session.createTextMessage(CONTENT);
        sent.setJMSCorrelationID(CONTENT);
        sent.setJMSReplyTo(topic);
        sent.setLongProperty("number", Long.MIN_VALUE);
        session.createProducer(through).send(sent);

        Message received = receive(to.consumer(through));
        assertEquals(CONTENT, text(received));
        assertEquals(sent.getJMSMessageID(), received.getJMSMessageID());
        assertEquals(sent.getJMSTimestamp(), received.getJMSTimestamp());
        assertEquals(CONTENT, received.getJMSCorrelationID());
        assertEquals(topic, received.getJMSReplyTo());
        assertEquals(Long.MIN_VALUE, received.getLongProperty("number"));
    }

    private static List<BodyType> bodyTypes(int version) {
        return Stream.of(BodyType.values())
            .filter(type -> type != BodyType.BLOB || version >= FIRST_VERSION_WITH_BLOBS)
            .toList();
    }

    private static String options(int version, boolean tight, boolean cache) {
        return "wireFormat.version=" + version + "&wireFormat.tightEncodingEnabled=" + tight
            + "&wireFormat.cacheEnabled=" + cache;
    }
}
