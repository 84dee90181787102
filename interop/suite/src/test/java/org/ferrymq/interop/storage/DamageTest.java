package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.ChildProcess;
import org.ferrymq.interop.broker.DataFiles;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a start makes of files that were changed behind the broker's back. */
@FerryMqOnly
@JournalOnly
class DamageTest extends InteropTest {
    private static final int INDEX_HEADS_BYTES = 8192;
    private static final int FORMAT_VERSION_OFFSET = 8;

    enum Harm { DELETED, EMPTIED, OVERWRITTEN, OVERWRITTEN_BEHIND_ITS_HEADS }

    private XmlConfig config;
    private Broker broker;
    private Path journal;

    @BeforeEach
    void startABroker() throws Exception {
        config = new XmlConfig().smallSegments();
        broker = startBroker(config);
        journal = broker.dataDirectory().resolve("kahadb/ferrymq-journal");
    }

    @ParameterizedTest
    @EnumSource
    void theIndexIsRebuiltWithNothingLostAndNothingRepeated(Harm harm) throws Exception {
        Backlog backlog = Backlog.ofMebibytes(4);
        try (Client client = connectWithClientId()) {
            client.durableSubscriber(topic, "news", null).close();
            sendAll(client.session(), topic, numbered(10));
            sendAll(client.session(), queue("half-read"), numbered(10));
            backlog.sendTo(client.session(), queue);
            receiveTexts(client.consumer(queue("half-read")), 5);
        }
        broker.stop();

        Path index = journal.resolve("index");
        byte[] content = Files.readAllBytes(index);
        Arrays.fill(content, harm == Harm.OVERWRITTEN ? 0 : INDEX_HEADS_BYTES, content.length, (byte) 0x5a);
        if (harm == Harm.DELETED) {
            Files.delete(index);
        } else {
            Files.write(index, harm == Harm.EMPTIED ? new byte[0] : content);
        }
        broker.start();

        assertTrue(broker.process().output().contains("rebuilding it"), broker::logTail);
        MessageConsumer consumer = connect().consumer(queue);
        backlog.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
        assertQueueHolds(queue("half-read"), numbered(5, 10));
        assertEquals(numbered(10), receiveTexts(connectWithClientId().durableSubscriber(topic, "news", null), 10));
    }

    @Test
    void damageInTheMiddleOfASegmentStopsTheStart() throws Exception {
        send(connect().session(), queue, "before", "the damaged one", "after", "last");
        // No checkpoint covers these messages, so the start has to read them.
        broker.crash();
        Path segment = segments().get(0);
        int damagedAt = DataFiles.offsetOf("the damaged one", segment);
        increment(segment, damagedAt);

        String output = refusedStart();

        Matcher place = Pattern.compile(Pattern.quote(segment + " is damaged at offset ") + "(\\d+)").matcher(output);
        assertTrue(place.find() && output.contains("ferrymq data repair"), output);
        int offset = Integer.parseInt(place.group(1));
        assertTrue(offset > DataFiles.offsetOf("before", segment) && offset <= damagedAt, output);
    }

    @Test
    void aNewerFormatIsRefused() throws Exception {
        Backlog.ofMebibytes(2).sendTo(connect().session(), queue);
        broker.stop();
        for (Path segment : segments()) {
            increment(segment, FORMAT_VERSION_OFFSET);
        }

        String output = refusedStart();

        assertTrue(output.contains("has format version") && output.contains("newer FerryMQ"), output);
    }

    /** Checks that a start fails and changes no file but the lock, and returns what it printed. */
    private String refusedStart() throws Exception {
        Map<Path, String> before = fingerprints();
        ChildProcess refused = broker.launch(config);
        try {
            assertNotEquals(0, refused.awaitExit());
        } finally {
            refused.kill();
        }
        assertEquals(before, fingerprints());
        return refused.output();
    }

    private Map<Path, String> fingerprints() throws IOException {
        Map<Path, String> fingerprints = DataFiles.fingerprints(broker.dataDirectory());
        fingerprints.keySet().removeIf(path -> path.endsWith("lock"));
        return fingerprints;
    }

    private List<Path> segments() {
        return DataFiles.list(journal).stream().filter(file -> file.toString().endsWith(".seg")).toList();
    }

    private static void increment(Path file, int offset) throws IOException {
        byte[] content = Files.readAllBytes(file);
        content[offset]++;
        Files.write(file, content);
    }
}
