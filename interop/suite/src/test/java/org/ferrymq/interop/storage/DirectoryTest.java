package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.broker.DataFiles;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the broker does to its data directory. */
@FerryMqOnly
@JournalOnly
class DirectoryTest extends InteropTest {
    private static final int MEBIBYTES_SENT = 48;
    private static final long MOST_BYTES_KEPT = 12L << 20;

    @Test
    void aSecondBrokerNamesTheHolderAndChangesNothing() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        send(connect().session(), queue, "kept");
        Map<Path, String> before = DataFiles.fingerprints(broker.dataDirectory());

        // It has a port of its own, so only the lock can stop it from emptying the store.
        ChildProcess second = broker.launch(new XmlConfig().attribute("deleteAllMessagesOnStartup", "true")
            .kahaDb("failIfDatabaseIsLocked", "true"));
        try {
            assertNotEquals(0, second.awaitExit());
        } finally {
            second.kill();
        }

        assertTrue(Pattern.compile("\\b" + broker.process().pid() + "\\b").matcher(second.output()).find(),
            second::output);
        assertEquals(before, DataFiles.fingerprints(broker.dataDirectory()));
        assertQueueHolds(queue, List.of("kept"));
    }

    @ParameterizedTest(name = "{0} old messages stay unread")
    @ValueSource(ints = {0, 3})
    void consumedSegmentsAreRecycled(int unread) throws Exception {
        Broker broker = startBroker(new XmlConfig().smallSegments());
        Client client = connect();
        Session session = client.session();
        sendAll(session, queue("unread"), numbered(unread));
        MessageConsumer consumer = client.consumer(queue);
        Backlog mebibyte = Backlog.ofMebibytes(1);

        for (int round = 0; round < MEBIBYTES_SENT; round++) {
            mebibyte.sendTo(session, queue);
            mebibyte.assertDrainsFrom(consumer);
            Await.until("the directory is within its bound",
                () -> DataFiles.sizeBytes(broker.dataDirectory()) <= MOST_BYTES_KEPT);
        }
        assertTrue(DataFiles.sizeBytes(broker.dataDirectory()) > 0, "the journal is somewhere else");

        client.close();
        broker.restart();
        assertQueueHolds(queue, List.of());
        assertQueueHolds(queue("unread"), numbered(unread));
    }

    @Test
    void aBrokerWithoutPersistenceWritesNoFiles() throws Exception {
        Broker broker = startBroker(new XmlConfig().attribute("persistent", "false"));
        Set<String> ours = Set.of("activemq.xml", "broker-1.log");
        Session session = connect().transactedSession();
        sendAll(session, queue, numbered(100));
        session.commit();
        assertQueueHolds(queue, numbered(100));
        assertEquals(ours, Set.of(broker.directory().toFile().list()));

        broker.stop();

        assertEquals(ours, Set.of(broker.directory().toFile().list()));
    }
}
