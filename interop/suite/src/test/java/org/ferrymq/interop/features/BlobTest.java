package org.ferrymq.interop.features;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.net.URL;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.BlobMessage;
import org.apache.activemq.command.ActiveMQBlobMessage;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A blob message carries a URL, and the clients move the content themselves. */
class BlobTest extends InteropTest {
    private static final byte[] CONTENT = padded(0, 100_000).getBytes(StandardCharsets.US_ASCII);

    @TempDir
    private Path directory;

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void aConsumerReadsTheFileThatTheMessageRefersTo(int deliveryMode) throws Exception {
        URL location = Files.write(directory.resolve("report.txt"), CONTENT).toUri().toURL();
        Client client = connectWithBlobDirectory();
        ActiveMQSession session = (ActiveMQSession) client.session();
        BlobMessage sent = session.createBlobMessage(location);
        sent.setMimeType("text/plain");
        sent.setStringProperty("kind", "report");

        session.createProducer(queue).send(sent, deliveryMode, Message.DEFAULT_PRIORITY, 0);

        MessageConsumer consumer = connectWithBlobDirectory().session().createConsumer(queue, "kind = 'report'");
        BlobMessage received = assertInstanceOf(BlobMessage.class, receive(consumer));
        assertEquals(location.toString(), received.getURL().toString());
        assertEquals("text/plain", received.getMimeType());
        assertArrayEquals(CONTENT, read(received));
    }

    @Test
    void anUploadedStreamStaysAfterItsAcknowledgementUntilTheConsumerDeletesIt() throws Exception {
        ActiveMQSession session = (ActiveMQSession) connectWithBlobDirectory().session();
        session.createProducer(queue).send(session.createBlobMessage(new ByteArrayInputStream(CONTENT)));

        Client receiver = connectWithBlobDirectory();
        ActiveMQBlobMessage received = assertInstanceOf(ActiveMQBlobMessage.class, receive(receiver.consumer(queue)));
        receiver.roundTrip();

        Path uploaded = Path.of(received.getURL().toURI());
        assertEquals(directory, uploaded.getParent());
        assertArrayEquals(CONTENT, read(received));
        received.deleteFile();
        assertFalse(Files.exists(uploaded));
    }

    // The client reads only URLs of the same kind as its upload URL.
    private Client connectWithBlobDirectory() throws Exception {
        return connect("jms.blobTransferPolicy.uploadUrl=" + directory.toUri());
    }

    private static byte[] read(BlobMessage message) throws Exception {
        try (InputStream content = message.getInputStream()) {
            return content.readAllBytes();
        }
    }
}
