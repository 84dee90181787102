package org.ferrymq.interop.transports;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.InvalidClientIDException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.ferrymq.interop.client.BodyType;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The stock client over udp://. It never paces itself, so no test lets it send more at once than a socket holds. */
class UdpTest extends UdpTestBase {
    private static final int LARGE = 60_000;

    @Test
    void queueCarriesPersistentMessagesInOrder() throws Exception {
        sendAll(overUdp().session(), queue, numbered(300));

        assertEquals(numbered(300), receiveTexts(overUdp("jms.prefetchPolicy.all=10").consumer(queue), 300));
    }

    @Test
    void topicReachesSeveralClients() throws Exception {
        List<MessageConsumer> consumers = new ArrayList<>();
        while (consumers.size() < 4) {
            consumers.add(overUdp().consumer(topic));
        }

        sendAll(overUdp().session(), topic, DeliveryMode.NON_PERSISTENT, numbered(20));

        for (MessageConsumer consumer : consumers) {
            assertEquals(numbered(20), receiveTexts(consumer, 20));
        }
    }

    @Test
    void onlyWhatIsCommittedCounts() throws Exception {
        Session session = overUdp().transactedSession();
        send(session, queue, "rolled back");
        session.rollback();
        send(session, queue, "first", "second");
        session.commit();

        MessageConsumer consumer = session.createConsumer(queue);
        assertEquals("first", receiveText(consumer));
        session.commit();
        assertEquals("second", receiveText(consumer));
        session.rollback();
        session.close();

        assertQueueHolds(queue, List.of("second"));
    }

    @ParameterizedTest
    @EnumSource(names = {"PLAIN", "TEXT", "BYTES", "MAP", "STREAM", "OBJECT"})
    void bodyArrivesUnchanged(BodyType type) throws Exception {
        Client client = overUdp();
        Session session = client.session();
        MessageConsumer consumer = client.consumer(queue);

        for (String content : List.of("grüße 世界", padded(1, LARGE))) {
            session.createProducer(queue).send(type.create(session, content));
            type.assertCarries(content, receive(consumer));
        }
    }

    @Test
    void framesAroundTheSizeOfADatagramArrive() throws Exception {
        Client client = overUdp();
        Session session = client.session();
        MessageConsumer consumer = client.consumer(queue);

        for (int length = 3300; length < 4100; length += 3) {
            sendAll(session, queue, DeliveryMode.NON_PERSISTENT, List.of(padded(length, length)));
            assertEquals(padded(length, length), receiveText(consumer));
        }
    }

    @Test
    @FerryMqOnly
    void brokerKeepsToItsDatagramSize() throws Exception {
        Client client = connectTo(url("small"), "datagramSize=1200");

        send(client.session(), queue, padded(0, 10_000));

        assertEquals(padded(0, 10_000), receiveText(client.consumer(queue)));
    }

    @Test
    void refusalReachesTheClient() throws Exception {
        overUdp("jms.clientID=" + queue.getPhysicalName());

        assertThrows(InvalidClientIDException.class, () -> overUdp("jms.clientID=" + queue.getPhysicalName()));
    }

    @Test
    @FerryMqOnly
    void backlogIsPacedToWhatTheClientTakes() throws Exception {
        List<String> texts = new ArrayList<>(numbered(3000));
        texts.add(1500, padded(0, 3 << 20));
        sendAll(connect("jms.useAsyncSend=true").session(), queue, texts);

        MessageConsumer consumer = overUdp("jms.optimizeAcknowledge=true").consumer(queue);

        assertTrue(texts.equals(receiveTexts(consumer, texts.size())));
    }

    /** Classic joins parts in the order of their numbers, so it passes this only if the threads do not overlap. */
    @Test
    @FerryMqOnly
    void threadsShareAConnection() throws Exception {
        Client client = overUdp();
        List<Background> threads = new ArrayList<>();
        for (int thread = 0; thread < 3; thread++) {
            Queue own = queue("thread-" + thread);
            // Of large frames that are sent at once, only those of different sizes can be told apart.
            int length = 9000 + 1000 * thread;
            List<String> texts = IntStream.range(0, 50).mapToObj(number -> padded(number, length)).toList();
            threads.add(Background.start("sender", () -> {
                sendAll(client.session(), own, texts);
                assertQueueHolds(own, texts);
            }));
        }
        for (Background thread : threads) {
            thread.join();
        }
    }
}
