package org.ferrymq.interop.broker;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.ferrymq.interop.support.Await;

/** One broker directory and the process that currently runs on it. It knows no client protocol. */
public final class Broker {
    private static final Duration START_LIMIT = Duration.ofSeconds(60);

    private final Path directory;
    private final BrokerConfig config;
    private final List<String> wrapper;
    private Path dataDirectory;
    private Product product = Product.underTest();
    private ChildProcess process;
    private boolean expectedToRun;
    private int launches;

    public Broker(String name, BrokerConfig config, List<String> wrapper) throws IOException {
        this.directory = Files.createDirectories(Path.of(System.getProperty("brokers.directory"), name));
        this.config = Product.underTest() == Product.ARTEMIS ? config.forArtemis() : config;
        this.wrapper = wrapper;
        this.dataDirectory = directory.resolve("data");
    }

    public Broker sharingDataWith(Broker other) {
        dataDirectory = other.dataDirectory;
        return this;
    }

    /** Makes this one Classic, whichever broker is under test. */
    public Broker asClassic() {
        product = Product.CLASSIC;
        return this;
    }

    /** Starts the broker on a store that another has. Only FerryMQ says when it has begun to wait. */
    public void standBy() throws Exception {
        process = launch(config);
        Await.until("the broker waits for the lock", START_LIMIT, () -> {
            assertTrue(process.isAlive(), this::logTail);
            return product != Product.FERRYMQ || process.output().contains("waiting as a standby");
        });
        expectedToRun = true;
    }

    /** Starts the broker, from its configuration as it is now, and waits until it is ready. */
    public void start() throws Exception {
        process = launch(config);
        try {
            Await.until("the broker is ready", START_LIMIT, () -> !process.isAlive() || isReady());
            assertTrue(process.isAlive(), "the broker ended while starting");
        } catch (AssertionError failure) {
            process.kill();
            throw new AssertionError(failure.getMessage() + "\n" + logTail(), failure);
        }
        expectedToRun = true;
    }

    /** Starts a process on this broker's data directory without waiting for it. */
    public ChildProcess launch(BrokerConfig launchConfig) throws Exception {
        Path configFile = directory.resolve(launchConfig.fileName());
        Files.writeString(configFile, launchConfig.render(dataDirectory()));
        for (var neighbour : launchConfig.neighbours().entrySet()) {
            Files.writeString(directory.resolve(neighbour.getKey()), neighbour.getValue());
        }
        List<String> command = new ArrayList<>(wrapper);
        command.addAll(product.command(configFile, dataDirectory(), launchConfig.adminPort()));
        launches++;
        return new ChildProcess(command, directory.resolve("broker-" + launches + ".log"));
    }

    /** Sends SIGTERM and returns the exit status. */
    public int stop() throws Exception {
        requireAliveAndExpectExit();
        return process.terminate();
    }

    /** Sends SIGKILL to a broker that must still be running. */
    public void crash() throws Exception {
        requireAliveAndExpectExit();
        process.kill();
    }

    /** Ends the process, if there is one. */
    public void kill() throws Exception {
        expectedToRun = false;
        if (process != null) {
            process.kill();
        }
    }

    public void restart() throws Exception {
        stop();
        start();
    }

    /** Whether the process ended although nobody stopped it. */
    public boolean hasDied() {
        return expectedToRun && !process.isAlive();
    }

    public ChildProcess process() {
        return process;
    }

    public String logTail() {
        return process.tail();
    }

    /** The process's working directory, which holds its configuration, logs and data directory. */
    public Path directory() {
        return directory;
    }

    public Path dataDirectory() {
        return dataDirectory;
    }

    public String url() {
        return config.connectors().get(0).url();
    }

    public List<Connector> connectors() {
        return config.connectors();
    }

    public Connector connector(String name) {
        return config.connectors().stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
    }

    private boolean isReady() {
        return process.output().lines().anyMatch(line -> line.endsWith("is ready"));
    }

    private void requireAliveAndExpectExit() {
        assertTrue(process.isAlive(), () -> "the broker ended by itself\n" + logTail());
        expectedToRun = false;
    }
}
