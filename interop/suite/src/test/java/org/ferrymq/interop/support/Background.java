package org.ferrymq.interop.support;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs work on a daemon thread, so that a call which blocks for good cannot keep the JVM alive. */
public final class Background {
    /** Work that may throw. */
    public interface Work {
        void run() throws Exception;
    }

    private final FutureTask<Void> task;

    private Background(FutureTask<Void> task) {
        this.task = task;
    }

    public static Background start(String name, Work work) {
        FutureTask<Void> task = new FutureTask<>(() -> {
            work.run();
            return null;
        });
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
        return new Background(task);
    }

    public boolean isDone() {
        return task.isDone();
    }

    /** Waits for the work to end, and throws if it threw. */
    public void join() throws InterruptedException, ExecutionException, TimeoutException {
        task.get(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS);
    }
}
