package org.ferrymq.bench.backlog;

import jakarta.jms.BytesMessage;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Random;

/** A body starts with its producer (int), its sequence (int) and a mark that can be found on disk. */
record Body(int producer, int sequence) {
    static final String MARK = "<ferrymq-bench-body>";
    static final int USUAL_BYTES = 1024;

    private static final byte[] FILLING = filling();

    private static byte[] filling() {
        byte[] bytes = new byte[1 << 16];
        new Random(0).nextBytes(bytes);
        ByteBuffer.wrap(bytes).putLong(0).put(MARK.getBytes(StandardCharsets.US_ASCII));
        return bytes;
    }

    static Body of(Message message, int bytes) throws JMSException {
        BytesMessage body = (BytesMessage) message;
        if (body.getBodyLength() != bytes) {
            throw new IllegalStateException(
                    "damage: a body of " + bytes + " bytes arrived with " + body.getBodyLength());
        }
        body.reset();
        return new Body(body.readInt(), body.readInt());
    }

    Message toMessage(Session session, int bytes) throws JMSException {
        BytesMessage message = session.createBytesMessage();
        message.writeBytes(ByteBuffer.wrap(Arrays.copyOf(FILLING, bytes)).putInt(producer).putInt(sequence).array());
        return message;
    }

    /** Checks that the message has this body. */
    void expect(Message message) throws JMSException {
        Body arrived = of(message, USUAL_BYTES);
        if (!equals(arrived)) {
            throw new IllegalStateException("mix-up: " + arrived + " arrived in place of " + this);
        }
    }
}
