package org.ferrymq.interop.broker;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.ferrymq.interop.support.Await;

/** A process whose output goes to a file, and which cannot outlive this JVM. */
public final class ChildProcess {
    private static final int TAIL_LINES = 40;

    private final Process process;
    private final Path outputFile;

    public ChildProcess(List<String> command, Path outputFile) throws IOException {
        this.outputFile = outputFile;
        process = new ProcessBuilder(command)
            .directory(outputFile.getParent().toFile())
            .redirectErrorStream(true)
            .redirectOutput(outputFile.toFile())
            .start();
        // A shutdown hook would miss a JVM that is killed; the watchdog's input closes however the JVM ends.
        Process watchdog = new ProcessBuilder("sh", "-c", "trap '' INT; read -r _; kill -9 " + process.pid()).start();
        process.onExit().thenRun(() -> watchdog.toHandle().destroyForcibly());
    }

    public long pid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process.isAlive();
    }

    /** Sends a signal named as kill(1) names it, such as STOP. */
    public void signal(String name) throws Exception {
        assertEquals(0, new ProcessBuilder("sh", "-c", "kill -s " + name + " " + pid()).start().waitFor());
    }

    public int awaitExit() throws Exception {
        assertTrue(process.waitFor(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS), () -> "still running\n" + tail());
        return process.exitValue();
    }

    int terminate() throws Exception {
        process.destroy();
        return awaitExit();
    }

    public void kill() throws Exception {
        process.destroyForcibly();
        awaitExit();
    }

    public String output() {
        try {
            return new String(Files.readAllBytes(outputFile), StandardCharsets.UTF_8);
        } catch (IOException unreadable) {
            throw new UncheckedIOException(unreadable);
        }
    }

    String tail() {
        List<String> lines = output().lines().toList();
        return "The end of " + outputFile + ":\n"
            + String.join("\n", lines.subList(Math.max(0, lines.size() - TAIL_LINES), lines.size()));
    }
}
