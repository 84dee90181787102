package org.ferrymq.bench.load;

import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.ExceptionListener;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageListener;
import jakarta.jms.Session;
import java.util.concurrent.atomic.AtomicLong;
import org.HdrHistogram.Histogram;

/**
 * Notes each delivery and its latency. Only the session's thread writes; others read once {@link #received}
 * shows that nothing is under way, so no message takes a lock.
 */
final class Consumer implements MessageListener {
    private static final int LATENCY_DIGITS = 3;

    private final Workload workload;
    private final Session session;
    private final ExceptionListener onFailure;
    private final Ledger ledger;
    private final Histogram latencyNanos = newHistogram();
    private final AtomicLong received = new AtomicLong();
    private long lastReceivedNanos = System.nanoTime();

    Consumer(Workload workload, Connection connection, ExceptionListener onFailure) throws JMSException {
        this.workload = workload;
        this.onFailure = onFailure;
        ledger = new Ledger(workload.producers());
        session = workload.createSession(connection);
        session.createConsumer(workload.destination(session)).setMessageListener(this);
    }

    static Histogram newHistogram() {
        return new Histogram(LATENCY_DIGITS);
    }

    @Override
    public void onMessage(Message message) {
        try {
            receive((BytesMessage) message);
        } catch (JMSException e) {
            onFailure.onException(e);
        } catch (RuntimeException e) {
            // Thrown from here, it would only make the client redeliver.
            onFailure.onException(new JMSException(e.getMessage(), null, e));
        }
    }

    private void receive(BytesMessage message) throws JMSException {
        lastReceivedNanos = System.nanoTime();
        if (message.getBodyLength() != workload.bodyBytes()) {
            throw new IllegalStateException(
                    "damage: a body of " + workload.bodyBytes() + " bytes arrived with " + message.getBodyLength());
        }
        ledger.add(message.readInt(), message.readInt());
        latencyNanos.recordValue(lastReceivedNanos - message.readLong());
        long count = received.getPlain() + 1;
        if (workload.transacted() && count % workload.commitEvery() == 0) {
            session.commit();
            lastReceivedNanos = System.nanoTime();
        }
        received.setRelease(count);
    }

    long received() {
        return received.getAcquire();
    }

    long lastReceivedNanos() {
        return lastReceivedNanos;
    }

    Ledger ledger() {
        return ledger;
    }

    void moveLatenciesTo(Histogram total) {
        total.add(latencyNanos);
        latencyNanos.reset();
    }
}
