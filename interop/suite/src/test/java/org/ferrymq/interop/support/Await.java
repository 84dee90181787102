package org.ferrymq.interop.support;

import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;

/** Waits for a condition, and fails with its description if it never holds. */
public final class Await {
    /** Generous, because only a failing test waits this long. */
    public static final Duration PATIENCE = Duration.ofSeconds(20);

    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final Duration STALL = Duration.ofSeconds(1);

    private Await() {}

    public static void until(String description, Callable<Boolean> condition) throws Exception {
        until(description, PATIENCE, condition);
    }

    /** Waits until a count that has left zero stands still, which is all that a blocked thread shows of itself. */
    public static void untilStalled(String description, LongSupplier count) throws Exception {
        untilStalled(description, STALL, count);
    }

    public static void untilStalled(String description, Duration stall, LongSupplier count) throws Exception {
        AtomicLong last = new AtomicLong();
        AtomicLong changedAt = new AtomicLong();
        until(description, () -> {
            long now = count.getAsLong();
            if (last.getAndSet(now) != now) {
                changedAt.set(System.nanoTime());
            }
            return now > 0 && System.nanoTime() - changedAt.get() > stall.toNanos();
        });
    }

    public static void until(String description, Duration limit, Callable<Boolean> condition) throws Exception {
        long deadline = System.nanoTime() + limit.toNanos();
        while (!condition.call()) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("waited " + limit.toSeconds() + " s in vain until " + description);
            }
            LockSupport.parkNanos(POLL_NANOS);
            if (Thread.interrupted()) {
                throw new InterruptedException("waiting until " + description);
            }
        }
    }
}
