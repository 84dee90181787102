package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.List;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.DataFiles;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The attributes of kahaDB for syncs and the archive. */
@JournalOnly
class JournalSettingsTest extends InteropTest {
    /** Without a sync, Classic confirms a message before it has written it. */
    @FerryMqOnly
    @ParameterizedTest(name = "{0}={1}")
    @CsvSource({
        "journalDiskSyncStrategy, periodic, every 1000 ms",
        "journalDiskSyncStrategy, never, when a segment is full",
        "enableJournalDiskSyncs, false, when a segment is full"})
    void aWeakerSyncPolicyIsAnnouncedAndSurvivesAKill(String attribute, String value, String when) throws Exception {
        Broker broker = startBroker(new XmlConfig().kahaDb(attribute, value));
        String log = broker.process().output();
        assertTrue(log.lines().anyMatch(line -> line.matches(".*WARN.*synced only " + when + ".*power cut.*")), log);
        sendAll(connect().session(), queue, numbered(200));

        broker.crash();
        broker.start();

        assertQueueHolds(queue, numbered(200));
    }

    @Test
    void retiredSegmentsGoToTheArchive() throws Exception {
        Broker broker = startBroker(new XmlConfig().quickCleanUp().kahaDb("archiveDataLogs", "true"));
        Path archive = broker.dataDirectory().resolve("kahadb/data-archive");
        Backlog backlog = Backlog.ofMebibytes(6);
        backlog.sendTo(connect().session(), queue);
        assertEquals(List.of(), DataFiles.list(archive));

        backlog.assertDrainsFrom(connect().consumer(queue));

        Await.until("a consumed message is in the archive", () -> {
            for (Path segment : DataFiles.list(archive)) {
                if (DataFiles.offsetOf(padded(backlog.count() / 2, 100), segment) >= 0) {
                    return true;
                }
            }
            return false;
        });
    }
}
