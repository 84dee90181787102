package org.ferrymq.interop.support;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicInteger;

/** Relays one connection to a broker, and can make either side seem to go silent. */
public final class LoopbackProxy implements AutoCloseable {
    private final ServerSocket listener;
    private final Socket brokerSide;
    private final AtomicInteger readsFromBroker = new AtomicInteger();
    private volatile boolean clientSilenced;
    private volatile boolean brokerSilenced;
    private volatile boolean closedByBroker;

    public LoopbackProxy(int brokerPort) throws IOException {
        listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        brokerSide = new Socket(InetAddress.getLoopbackAddress(), brokerPort);
        Background.start("proxy", () -> {
            try (Socket clientSide = listener.accept()) {
                Background.start("proxy to broker", () -> relayToBroker(clientSide.getInputStream()));
                relayToClient(clientSide.getOutputStream());
            }
        });
    }

    public String url() {
        return "tcp://127.0.0.1:" + listener.getLocalPort();
    }

    /** From now on the client's bytes are dropped, while both sockets stay open. */
    public void silenceClient() {
        clientSilenced = true;
    }

    /** From now on the broker's bytes are counted and dropped, while both sockets stay open. */
    public void silenceBroker() {
        brokerSilenced = true;
    }

    public int readsFromBroker() {
        return readsFromBroker.get();
    }

    public boolean isClosedByBroker() {
        return closedByBroker;
    }

    // The client's end of stream is not passed on, so only the broker's own decision closes its socket.
    private void relayToBroker(InputStream client) throws IOException {
        byte[] buffer = new byte[8192];
        for (int count = client.read(buffer); count >= 0; count = client.read(buffer)) {
            if (!clientSilenced) {
                brokerSide.getOutputStream().write(buffer, 0, count);
            }
        }
    }

    private void relayToClient(OutputStream client) throws IOException {
        byte[] buffer = new byte[8192];
        for (int count = readBroker(buffer); count >= 0; count = readBroker(buffer)) {
            readsFromBroker.incrementAndGet();
            if (!brokerSilenced) {
                client.write(buffer, 0, count);
            }
        }
        closedByBroker = true;
    }

    private int readBroker(byte[] buffer) {
        try {
            return brokerSide.getInputStream().read(buffer);
        } catch (IOException reset) {
            return -1;
        }
    }

    @Override
    public void close() throws IOException {
        cut();
    }

    /** Breaks the connection and accepts no other. */
    public void cut() throws IOException {
        listener.close();
        brokerSide.close();
    }
}
