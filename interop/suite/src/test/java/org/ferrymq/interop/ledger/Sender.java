package org.ferrymq.interop.ledger;

import jakarta.jms.JMSException;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.ledger.Transaction.Outcome;

/** Sends persistent messages to the queues in turn, so that every transaction spans several. */
final class Sender implements Worker {
    private static final int LARGEST_TRANSACTION = 8;
    private static final int ROLL_BACK_ONE_IN = 10;

    private final String name;
    private final boolean transacted;
    private final List<String> queues;
    private final Ledger ledger;
    private int nextNumber;

    Sender(String name, boolean transacted, List<String> queues, Ledger ledger) {
        this.name = name;
        this.transacted = transacted;
        this.queues = queues;
        this.ledger = ledger;
    }

    @Override
    public Step attach(Client client) throws JMSException {
        Session session = transacted ? client.transactedSession() : client.session();
        MessageProducer producer = session.createProducer(null);
        return transacted ? () -> sendTransaction(session, producer) : () -> sendOne(session, producer);
    }

    private boolean sendOne(Session session, MessageProducer producer) throws JMSException {
        Entry entry = nextEntry();
        Outcome outcome = Outcome.IN_DOUBT;
        try {
            send(session, producer, entry);
            outcome = Outcome.CONFIRMED;
            return true;
        } finally {
            ledger.sent(outcome, List.of(entry));
        }
    }

    private boolean sendTransaction(Session session, MessageProducer producer) throws JMSException {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        List<Entry> entries = new ArrayList<>();
        Outcome outcome = Outcome.ABANDONED;
        try {
            for (int left = random.nextInt(2, LARGEST_TRANSACTION + 1); left > 0; left--) {
                Entry entry = nextEntry();
                entries.add(entry);
                send(session, producer, entry);
            }
            if (random.nextInt(ROLL_BACK_ONE_IN) == 0) {
                session.rollback();
                return false;
            }
            outcome = Outcome.IN_DOUBT;
            session.commit();
            outcome = Outcome.CONFIRMED;
            return true;
        } finally {
            ledger.sent(outcome, entries);
        }
    }

    private Entry nextEntry() {
        int number = nextNumber++;
        return new Entry(name, number, queues.get(number % queues.size()));
    }

    private static void send(Session session, MessageProducer producer, Entry entry) throws JMSException {
        producer.send(session.createQueue(entry.queue()), EntryMessages.write(session, entry));
    }
}
