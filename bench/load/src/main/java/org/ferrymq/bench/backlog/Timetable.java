package org.ferrymq.bench.backlog;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/** When scheduled messages were due and when they came. A due time is a span, since a delay starts during the send. */
final class Timetable {
    private final long[] earliest;
    private final long[] latest;
    private final long[] arrival;
    private final BitSet seen = new BitSet();
    private final List<Integer> order = new ArrayList<>();

    Timetable(int count) {
        earliest = new long[count];
        latest = new long[count];
        arrival = new long[count];
    }

    void due(int sequence, long earliestMillis, long latestMillis) {
        earliest[sequence] = earliestMillis;
        latest[sequence] = latestMillis;
    }

    void arrived(int sequence, long millis) {
        if (seen.get(sequence)) {
            throw new IllegalStateException("duplicate: scheduled message " + sequence + " arrived twice");
        }
        seen.set(sequence);
        order.add(sequence);
        arrival[sequence] = millis;
    }

    long early() {
        return order.stream().filter(sequence -> arrival[sequence] < earliest[sequence]).count();
    }

    /** How many came after one that was certainly due later. A broker may round a due time up by a millisecond. */
    int overtaken() {
        int overtaken = 0;
        long reached = Long.MIN_VALUE;
        for (int sequence : order) {
            overtaken += latest[sequence] + 1 < reached ? 1 : 0;
            reached = Math.max(reached, earliest[sequence]);
        }
        return overtaken;
    }

    double[] lateness() {
        return order.stream().mapToDouble(sequence -> Math.max(0, arrival[sequence] - earliest[sequence])).toArray();
    }
}
