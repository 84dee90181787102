package org.ferrymq.bench.load;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.ExceptionListener;
import jakarta.jms.JMSException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Histogram;

/** A workload's producers and consumers, each on its own connection, which stay open from round to round. */
final class Load {
    /** Without a bound, a fast producer would measure how a broker pages, and the drain could take any time. */
    private static final int BACKLOG_LIMIT = 10_000;
    private static final Duration GRACE = Duration.ofSeconds(30);
    private static final long DRAIN_POLL_NANOS = 2_000_000;

    private final List<Connection> connections = new ArrayList<>();
    private final List<Producer> producers = new ArrayList<>();
    private final List<Consumer> consumers = new ArrayList<>();
    /** Each group gets every message once: all of a queue's consumers together, or one subscriber. */
    private final List<List<Consumer>> groups;
    private final ExecutorService producerThreads;

    Load(Workload workload, ExceptionListener onFailure) throws JMSException {
        ConnectionFactory factory = workload.connectionFactory();
        for (int index = 0; index < workload.consumers(); index++) {
            consumers.add(new Consumer(workload, connect(factory, onFailure), onFailure));
        }
        for (int id = 0; id < workload.producers(); id++) {
            producers.add(new Producer(id, workload, connect(factory, onFailure)));
        }
        for (Connection connection : connections) {
            connection.start();
        }
        groups = workload.topic() ? consumers.stream().map(List::of).toList() : List.of(consumers);
        producerThreads = Executors.newFixedThreadPool(workload.producers());
    }

    /** Sends for the given time, waits for the last message, and checks that each arrived once. */
    Round run(Duration duration) throws InterruptedException, ExecutionException {
        long sentBefore = sent();
        long startNanos = System.nanoTime();
        produce(duration);
        awaitDrain();
        verify();

        Histogram latencyNanos = Consumer.newHistogram();
        long elapsedNanos = 0;
        for (Consumer consumer : consumers) {
            consumer.moveLatenciesTo(latencyNanos);
            elapsedNanos = Math.max(elapsedNanos, consumer.lastReceivedNanos() - startNanos);
        }
        return new Round(sent() - sentBefore, elapsedNanos, latencyNanos);
    }

    /** Checks again, since a duplicate may have followed the last message. */
    void finish() throws JMSException {
        for (Connection connection : connections) {
            connection.setExceptionListener(null);
            connection.close();
        }
        verify();
    }

    private Connection connect(ConnectionFactory factory, ExceptionListener onFailure) throws JMSException {
        Connection connection = factory.createConnection();
        connection.setExceptionListener(onFailure);
        connections.add(connection);
        return connection;
    }

    private void produce(Duration duration) throws InterruptedException, ExecutionException {
        long deadlineNanos = System.nanoTime() + duration.toNanos();
        List<Callable<Void>> tasks = new ArrayList<>();
        for (Producer producer : producers) {
            tasks.add(() -> {
                producer.sendUntil(deadlineNanos, () -> backlog() >= BACKLOG_LIMIT);
                return null;
            });
        }
        long limitMillis = duration.plus(GRACE).toMillis();
        for (Future<Void> task : producerThreads.invokeAll(tasks, limitMillis, TimeUnit.MILLISECONDS)) {
            if (task.isCancelled()) {
                throw new IllegalStateException("stall: a send or commit was still unanswered "
                        + GRACE.toSeconds() + " s after the round's end");
            }
            task.get();
        }
    }

    /** Gives up silently: the check that follows names what is missing. */
    private void awaitDrain() {
        long deadlineNanos = System.nanoTime() + GRACE.toNanos();
        while (backlog() > 0 && System.nanoTime() - deadlineNanos < 0) {
            LockSupport.parkNanos(DRAIN_POLL_NANOS);
        }
    }

    private void verify() {
        int[] sentByProducer = producers.stream().mapToInt(Producer::sent).toArray();
        for (List<Consumer> group : groups) {
            Ledger.verify(group.stream().map(Consumer::ledger).toList(), sentByProducer);
        }
        if (backlog() > 0) {
            throw new IllegalStateException("stall: a consumer's commit was still unanswered "
                    + GRACE.toSeconds() + " s after the last send");
        }
    }

    private long sent() {
        long sent = 0;
        for (Producer producer : producers) {
            sent += producer.sent();
        }
        return sent;
    }

    /** How many messages the slowest group has yet to receive. */
    private long backlog() {
        long fewest = Long.MAX_VALUE;
        for (List<Consumer> group : groups) {
            long received = 0;
            for (Consumer consumer : group) {
                received += consumer.received();
            }
            fewest = Math.min(fewest, received);
        }
        return sent() - fewest;
    }
}
