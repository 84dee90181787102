package org.ferrymq.interop.ledger;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.ferrymq.interop.ledger.Transaction.Outcome;

/** Finds what no correct broker could have done, given all sends and all receives up to empty queues. */
final class Audit {
    enum Kind { LOST, REORDERED, REPEATED, SPLIT, NEVER_COMMITTED }

    record Violation(Kind kind, Entry entry) {}

    private final List<Transaction> sends;
    private final List<Transaction> receives;
    private final List<Violation> violations = new ArrayList<>();
    /** For each message, the index of the last receive that held it. */
    private final Map<Entry, Integer> lastDelivery = new HashMap<>();
    private final Set<Entry> surelyConsumed = new HashSet<>();
    private final Set<Entry> surelyStored = new HashSet<>();
    /** Also holds what went with an unanswered commit that nothing contradicts. */
    private final Set<Entry> consumed = new HashSet<>();

    Audit(List<Transaction> sends, List<Transaction> receives) {
        this.sends = sends;
        this.receives = receives;
        findRepeats();
        findWhatWasStored();
        replayReceives();
        checkSends();
    }

    List<Violation> violations() {
        return violations;
    }

    private void findRepeats() {
        for (int index = 0; index < receives.size(); index++) {
            Transaction receive = receives.get(index);
            for (Entry entry : receive.entries()) {
                Integer previous = lastDelivery.put(entry, index);
                if (surelyConsumed.contains(entry) || previous != null && previous == index) {
                    report(Kind.REPEATED, entry);
                }
                if (receive.outcome() == Outcome.CONFIRMED) {
                    surelyConsumed.add(entry);
                }
            }
        }
    }

    // Delivery alone proves nothing: a broker may dispatch a message while it is still storing it.
    private void findWhatWasStored() {
        Set<Entry> offered = new HashSet<>();
        for (Transaction send : sends) {
            if (send.outcome() == Outcome.ABANDONED) {
                continue;
            }
            offered.addAll(send.entries());
            if (send.outcome() == Outcome.CONFIRMED || send.entries().stream().anyMatch(surelyConsumed::contains)) {
                surelyStored.addAll(send.entries());
            }
        }
        lastDelivery.keySet().stream()
            .filter(entry -> !offered.contains(entry))
            .forEach(entry -> report(Kind.NEVER_COMMITTED, entry));
    }

    private void replayReceives() {
        Map<List<String>, Integer> highestNumbers = new HashMap<>();
        for (int index = 0; index < receives.size(); index++) {
            if (!tookEffect(index)) {
                continue;
            }
            for (Entry entry : receives.get(index).entries()) {
                int highest = highestNumbers.merge(List.of(entry.producer(), entry.queue()), entry.number(), Math::max);
                if (consumed.add(entry) && entry.number() < highest) {
                    report(Kind.REORDERED, entry);
                }
            }
        }
    }

    /** An unanswered commit took effect unless its messages came again, and then all of them must have. */
    private boolean tookEffect(int index) {
        Transaction receive = receives.get(index);
        if (receive.outcome() != Outcome.IN_DOUBT) {
            return receive.outcome() == Outcome.CONFIRMED;
        }
        List<Entry> gone = receive.entries().stream().filter(entry -> lastDelivery.get(entry) == index).toList();
        if (gone.size() == receive.entries().size()) {
            return true;
        }
        gone.stream().filter(surelyStored::contains).forEach(entry -> report(Kind.SPLIT, entry));
        // They are accounted for, and are not to be reported as lost too.
        consumed.addAll(gone);
        return false;
    }

    private void checkSends() {
        for (Transaction send : sends) {
            Kind kind = send.outcome() == Outcome.CONFIRMED ? Kind.LOST : Kind.SPLIT;
            send.entries().stream()
                .filter(entry -> surelyStored.contains(entry) && !consumed.contains(entry))
                .forEach(entry -> report(kind, entry));
        }
    }

    private void report(Kind kind, Entry entry) {
        violations.add(new Violation(kind, entry));
    }
}
