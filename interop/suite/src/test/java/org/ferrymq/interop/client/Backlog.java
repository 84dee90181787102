package org.ferrymq.interop.client;

import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicInteger;

/** A run of large messages, made and checked one at a time so that the test holds none of them. */
public record Backlog(int count) {
    private static final int BODY_BYTES = 64 * 1024;

    public static Backlog ofMebibytes(int mebibytes) {
        return new Backlog(mebibytes * ((1 << 20) / BODY_BYTES));
    }

    /** Sends persistent messages. */
    public void sendTo(Session session, Destination target) throws JMSException {
        sendTo(session, target, DeliveryMode.PERSISTENT, new AtomicInteger());
    }

    /** Counts each send that returns, for another thread to watch, and goes on from that count. */
    public void sendTo(Session session, Destination target, int deliveryMode, AtomicInteger sent) throws JMSException {
        try (MessageProducer producer = session.createProducer(target)) {
            producer.setDeliveryMode(deliveryMode);
            for (int number = sent.get(); number < count; number++) {
                BytesMessage message = session.createBytesMessage();
                message.setIntProperty("number", number);
                message.writeBytes(body(number));
                producer.send(message);
                sent.incrementAndGet();
            }
        }
    }

    public void assertDrainsFrom(MessageConsumer consumer) throws JMSException {
        byte[] received = new byte[BODY_BYTES];
        for (int number = 0; number < count; number++) {
            BytesMessage message = assertInstanceOf(BytesMessage.class, receive(consumer));
            assertEquals(number, message.getIntProperty("number"));
            assertEquals(BODY_BYTES, message.getBodyLength());
            message.readBytes(received);
            assertArrayEquals(body(number), received);
        }
    }

    private static byte[] body(int number) {
        return padded(number, BODY_BYTES).getBytes(StandardCharsets.US_ASCII);
    }
}
