package org.ferrymq.bench.load;

import org.HdrHistogram.Histogram;

/** The outcome of one round: messages published, and the time from the first send to the last receipt. */
record Round(long messages, long elapsedNanos, Histogram latencyNanos) {

    /** The line that xtask reads. */
    String toLine() {
        return "round messages=" + messages
                + " elapsed_ns=" + elapsedNanos
                + " p50_ns=" + latencyNanos.getValueAtPercentile(50)
                + " p99_ns=" + latencyNanos.getValueAtPercentile(99)
                + " p999_ns=" + latencyNanos.getValueAtPercentile(99.9);
    }
}
