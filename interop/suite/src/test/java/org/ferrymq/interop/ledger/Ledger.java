package org.ferrymq.interop.ledger;

import java.util.ArrayList;
import java.util.List;
import org.ferrymq.interop.ledger.Transaction.Outcome;

/** What the clients did. Each queue has one consumer at a time, so its receives are recorded in delivery order. */
final class Ledger {
    private final List<Transaction> sends = new ArrayList<>();
    private final List<Transaction> receives = new ArrayList<>();

    synchronized void sent(Outcome outcome, List<Entry> entries) {
        sends.add(new Transaction(outcome, List.copyOf(entries)));
    }

    synchronized void received(Outcome outcome, List<Entry> entries) {
        receives.add(new Transaction(outcome, List.copyOf(entries)));
    }

    /** Meaningful once every queue has been drained. */
    synchronized List<Audit.Violation> audit() {
        return new Audit(sends, receives).violations();
    }

    @Override
    public synchronized String toString() {
        return "sends: " + summary(sends) + "; receives: " + summary(receives);
    }

    private static String summary(List<Transaction> transactions) {
        List<String> counts = new ArrayList<>();
        for (Outcome outcome : Outcome.values()) {
            counts.add(transactions.stream().filter(each -> each.outcome() == outcome).count() + " " + outcome);
        }
        return String.join(", ", counts);
    }
}
