package org.ferrymq.bench.load;

import java.util.BitSet;
import java.util.List;

/** The sequence numbers that one consumer has received from each producer. One thread writes it. */
public final class Ledger {
    private final BitSet[] received;

    public Ledger(int producers) {
        received = new BitSet[producers];
        for (int producer = 0; producer < producers; producer++) {
            received[producer] = new BitSet();
        }
    }

    /** Notes a delivery. Gaps are allowed here, since a competing consumer may have the rest. */
    public void add(int producer, int sequence) {
        BitSet sequences = received[producer];
        if (sequence < sequences.length()) {
            throw sequences.get(sequence)
                    ? violation("duplicate", producer, sequence, "reached the same consumer twice")
                    : violation("disorder", producer, sequence, "arrived after message " + (sequences.length() - 1));
        }
        sequences.set(sequence);
    }

    /** Checks that consumers which share one stream of messages hold, between them, each one exactly once. */
    public static void verify(List<Ledger> competing, int[] sentByProducer) {
        for (int producer = 0; producer < sentByProducer.length; producer++) {
            BitSet all = new BitSet();
            for (Ledger ledger : competing) {
                BitSet sequences = ledger.received[producer];
                if (all.intersects(sequences)) {
                    all.and(sequences);
                    throw violation("duplicate", producer, all.nextSetBit(0), "reached two consumers");
                }
                all.or(sequences);
            }
            int sent = sentByProducer[producer];
            if (all.length() > sent) {
                throw violation("phantom", producer, all.length() - 1, "arrived but was never sent");
            }
            if (all.cardinality() < sent) {
                throw violation("loss", producer, all.nextClearBit(0),
                        "never arrived (" + all.cardinality() + " of " + sent + " did)");
            }
        }
    }

    private static IllegalStateException violation(String kind, int producer, int sequence, String what) {
        return new IllegalStateException(kind + ": message " + sequence + " of producer " + producer + " " + what);
    }
}
