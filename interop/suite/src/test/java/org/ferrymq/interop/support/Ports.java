package org.ferrymq.interop.support;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/** Picks loopback ports for brokers. */
public final class Ports {
    // Below the ephemeral range: there, an outgoing connection could take the port while its broker restarts.
    private static final int FIRST = 12_000;
    private static final int COUNT = 18_000;

    private static int next = ThreadLocalRandom.current().nextInt(COUNT);

    private Ports() {}

    public static synchronized int free() {
        IOException lastFailure = null;
        for (int attempt = 0; attempt < 100; attempt++) {
            int port = FIRST + next++ % COUNT;
            try (ServerSocket probe = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return probe.getLocalPort();
            } catch (IOException taken) {
                lastFailure = taken;
            }
        }
        throw new UncheckedIOException("found no free loopback port", lastFailure);
    }
}
