package org.ferrymq.interop.amqp.proton;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.OutputStream;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.List;
import java.util.Random;
import org.apache.qpid.protonj2.client.OutputStreamOptions;
import org.apache.qpid.protonj2.client.StreamReceiverMessage;
import org.apache.qpid.protonj2.client.StreamSender;
import org.apache.qpid.protonj2.client.StreamSenderMessage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A message that neither end holds whole. */
class StreamingTest extends ProtonTest {
    private static final int CHUNK_BYTES = 1 << 16;
    private static final int CHUNKS = 256;

    @ParameterizedTest(name = "one section: {0}")
    @ValueSource(booleans = {true, false})
    void aStreamedBodyArrivesUnchanged(boolean oneSection) throws Exception {
        StreamSenderMessage message = open().openStreamSender(address()).beginMessage();
        message.durable(true).property("name", "film");
        OutputStreamOptions options = new OutputStreamOptions().bodyLength(oneSection ? CHUNKS * CHUNK_BYTES : 0);
        byte[] digest;
        try (OutputStream body = message.body(options)) {
            digest = writeChunks(body, CHUNKS);
        }
        message.tracker().awaitAccepted();

        StreamReceiverMessage received = open().openStreamReceiver(address()).receive().message();

        assertEquals("film", received.property("name"));
        try (DigestInputStream body = new DigestInputStream(received.body(), MessageDigest.getInstance("SHA-256"))) {
            assertEquals(CHUNKS * CHUNK_BYTES, body.transferTo(OutputStream.nullOutputStream()));
            assertArrayEquals(digest, body.getMessageDigest().digest());
        }
    }

    @Test
    void anAbortedStreamLeavesNothingAndItsLinkCarriesOn() throws Exception {
        StreamSender sender = open().openStreamSender(address());
        StreamSenderMessage message = sender.beginMessage();
        message.durable(true);
        OutputStream body = message.body(new OutputStreamOptions().bodyLength(CHUNKS * CHUNK_BYTES));
        writeChunks(body, CHUNKS / 4);
        body.flush();

        message.abort();

        sender.send(durable("next")).awaitAccepted();
        assertQueueHolds(queue, List.of("next"));
    }

    private static byte[] writeChunks(OutputStream body, int count) throws Exception {
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        Random random = new Random(count);
        byte[] chunk = new byte[CHUNK_BYTES];
        for (int index = 0; index < count; index++) {
            random.nextBytes(chunk);
            digest.update(chunk);
            body.write(chunk);
        }
        return digest.digest();
    }
}
