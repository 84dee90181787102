package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.core.client.ClientMessage;
import org.apache.activemq.artemis.api.core.client.ClientProducer;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StreamingTest extends CoreTest {
    /** Bytes that repeat only after a prime count, so that a misplaced chunk shows. */
    private static final class Generated extends InputStream {
        private final byte[] pattern = new byte[65_521];
        private final long size;
        private final long breaksAt;
        private long position;

        Generated(long size, long breaksAt) {
            this.size = size;
            this.breaksAt = breaksAt;
            new Random(1).nextBytes(pattern);
        }

        @Override
        public int read() {
            return position == size ? -1 : pattern[(int) (position++ % pattern.length)] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int wanted) throws IOException {
            if (position >= breaksAt) {
                throw new IOException("the source has broken");
            }
            int start = (int) (position % pattern.length);
            int count = (int) Math.min(Math.min(wanted, pattern.length - start), size - position);
            System.arraycopy(pattern, start, into, offset, count);
            position += count;
            return position == size && count == 0 ? -1 : count;
        }
    }

    @ParameterizedTest
    @CsvSource({"0,false", "102400,false", "1048577,false", "5000000,false", "200000,true", "5000000,true"})
    void aStreamArrivesWhole(long size, boolean compresses) throws Exception {
        ClientSession session = session("compressLargeMessage=" + compresses);
        long checksum = stream(session, producer(session), size);
        assertEquals(checksum, checksumOf(next(session.createConsumer(name()))));
    }

    @ParameterizedTest
    @CsvSource({"0,false", "1048576,false", "1048576,true"})
    void largeTextsKeepTheirPlaceAndComeAgainAfterARollback(int window, boolean compresses) throws Exception {
        Client client = connect("consumerWindowSize=" + window, "compressLargeMessage=" + compresses);
        List<String> texts = List.of(padded(0, 1_500_000), "small", padded(1, 200_000), padded(2, 900_000));
        sendAll(client.session(), queue, texts);
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        assertTrue(texts.subList(0, 2).equals(receiveTexts(consumer, 2)));
        session.rollback();
        assertTrue(texts.equals(receiveTexts(consumer, 4)));
    }

    @Test
    void anUnfinishedMessageIsNeverDelivered() throws Exception {
        ClientSession session = session();
        ClientProducer producer = producer(session);
        ClientMessage broken = session.createMessage(true).setBodyInputStream(new Generated(9_000_000, 3_000_000));
        assertThrows(ActiveMQException.class, () -> producer.send(broken));
        session.close();
        assertQueueHolds(queue, List.of());
    }

    @Test
    @FerryMqOnly
    @Timeout(600)
    void aHugeMessageSurvivesAKillAndTakesLittleMemory() throws Exception {
        startBroker(new XmlConfig());
        ClientSession sender = session();
        long checksum = stream(sender, producer(sender), Boolean.getBoolean("interop.full") ? 1L << 30 : 1L << 27);
        assertStayedSmall();
        broker().crash();
        broker().start();
        assertEquals(checksum, checksumOf(next(session().createConsumer(name()))));
        assertStayedSmall();
    }

    private void assertStayedSmall() throws Exception {
        String status = Files.readString(Path.of("/proc/" + broker().process().pid() + "/status"));
        long peakKib = Long.parseLong(status.split("VmHWM:")[1].split("kB")[0].strip());
        System.out.println("the broker's peak resident memory was " + peakKib + " KiB");
        assertTrue(peakKib < 64 << 10, peakKib + " KiB");
    }

    private static long stream(ClientSession session, ClientProducer producer, long size) throws Exception {
        CheckedInputStream source = new CheckedInputStream(new Generated(size, Long.MAX_VALUE), new CRC32());
        producer.send(session.createMessage(true).setBodyInputStream(source));
        return source.getChecksum().getValue();
    }

    private static long checksumOf(ClientMessage message) throws Exception {
        CheckedOutputStream sink = new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32());
        message.saveToOutputStream(sink);
        return sink.getChecksum().getValue();
    }
}
