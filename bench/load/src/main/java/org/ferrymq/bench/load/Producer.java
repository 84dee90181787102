package org.ferrymq.bench.load;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Sends as fast as it may. A body starts with the producer (int), the sequence (int) and the send time (long). */
final class Producer {
    private static final int SENDS_PER_BACKLOG_CHECK = 100;
    private static final long PAUSE_NANOS = 2_000_000;

    private final int id;
    private final Workload workload;
    private final Session session;
    private final MessageProducer producer;
    private final ByteBuffer body;
    private final AtomicInteger sent = new AtomicInteger();

    Producer(int id, Workload workload, Connection connection) throws JMSException {
        this.id = id;
        this.workload = workload;
        session = workload.createSession(connection);
        producer = session.createProducer(workload.destination(session));
        producer.setDeliveryMode(workload.persistent() ? DeliveryMode.PERSISTENT : DeliveryMode.NON_PERSISTENT);
        body = ByteBuffer.allocate(workload.bodyBytes());
        new Random(id).nextBytes(body.array());
    }

    /** Sends whole transactions until the deadline, pausing while the consumers are too far behind. */
    void sendUntil(long deadlineNanos, BooleanSupplier backlogIsFull) throws JMSException {
        int uncheckedSends = 0;
        while (System.nanoTime() - deadlineNanos < 0) {
            if (uncheckedSends < SENDS_PER_BACKLOG_CHECK) {
                uncheckedSends += sendBatch();
            } else if (backlogIsFull.getAsBoolean()) {
                LockSupport.parkNanos(PAUSE_NANOS);
            } else {
                uncheckedSends = 0;
            }
        }
    }

    int sent() {
        return sent.getAcquire();
    }

    private int sendBatch() throws JMSException {
        int first = sent.getPlain();
        int count = Math.max(1, workload.commitEvery());
        for (int sequence = first; sequence < first + count; sequence++) {
            body.clear().putInt(id).putInt(sequence).putLong(System.nanoTime());
            BytesMessage message = session.createBytesMessage();
            message.writeBytes(body.array());
            producer.send(message);
        }
        if (workload.transacted()) {
            session.commit();
        }
        sent.setRelease(Math.addExact(first, count));
        return count;
    }
}
