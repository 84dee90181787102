package org.ferrymq.bench.backlog;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** What a step measured, as the {@code name=value} words that xtask reads. */
final class Figures {
    private final List<String> words = new ArrayList<>();

    void put(String name, double value) {
        words.add(name + "=" + value);
    }

    /** Adds the median, the 99th percentile and the highest. */
    void putSpread(double[] millis) {
        double[] sorted = millis.clone();
        Arrays.sort(sorted);
        put("p50_ms", sorted[(sorted.length - 1) / 2]);
        put("p99_ms", sorted[(int) Math.ceil(sorted.length * 0.99) - 1]);
        put("max_ms", sorted[sorted.length - 1]);
    }

    static double millisSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e6;
    }

    @Override
    public String toString() {
        return String.join(" ", words);
    }
}
