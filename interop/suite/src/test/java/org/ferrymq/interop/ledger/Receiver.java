package org.ferrymq.interop.ledger;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.IntSupplier;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.ledger.Transaction.Outcome;

/** A queue's only consumer, which receives in transactions of varying size. */
final class Receiver implements Worker {
    /** The producer whose message is the last on each queue. */
    static final String CLOSER = "closer";

    private static final int LARGEST_TRANSACTION = 24;
    private static final long POLL_MILLIS = 50;

    private final String queue;
    private final Ledger ledger;
    private IntSupplier failovers = () -> 0;
    private boolean drained;

    Receiver(String queue, Ledger ledger) {
        this.queue = queue;
        this.ledger = ledger;
    }

    @Override
    public Step attach(Client client) throws JMSException {
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(session.createQueue(queue));
        return () -> receiveTransaction(session, consumer);
    }

    /**
     * A transaction that a failover crosses is sent its messages again, and holds each once. It is in doubt even if its
     * commit returns: Classic's client drops the acknowledgements that it makes while it has no connection.
     */
    void countFailoversBy(IntSupplier count) {
        failovers = count;
    }

    boolean isDrained() {
        return drained;
    }

    private boolean receiveTransaction(Session session, MessageConsumer consumer) throws JMSException {
        List<Entry> entries = new ArrayList<>();
        Outcome outcome = Outcome.ABANDONED;
        int failoversBefore = failovers.getAsInt();
        try {
            for (int left = ThreadLocalRandom.current().nextInt(1, LARGEST_TRANSACTION + 1); left > 0; left--) {
                Message message = consumer.receive(POLL_MILLIS);
                if (message == null) {
                    break;
                }
                entries.add(EntryMessages.read(message, queue));
            }
            if (entries.isEmpty()) {
                return false;
            }
            outcome = Outcome.IN_DOUBT;
            session.commit();
            outcome = Outcome.CONFIRMED;
            drained |= entries.stream().anyMatch(entry -> entry.producer().equals(CLOSER));
            return true;
        } finally {
            if (!entries.isEmpty()) {
                boolean isCrossed = failovers.getAsInt() != failoversBefore;
                ledger.received(isCrossed ? Outcome.IN_DOUBT : outcome,
                    isCrossed ? entries.stream().distinct().toList() : entries);
            }
        }
    }
}
