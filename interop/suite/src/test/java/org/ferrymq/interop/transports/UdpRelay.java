package org.ferrymq.interop.transports;

import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.ferrymq.interop.support.Background;

/** Passes one client's datagrams to a broker on loopback and back, and drops those that a test picks. */
final class UdpRelay implements AutoCloseable {
    /** What a rule sees of a datagram. */
    record Datagram(boolean isFromClient, byte[] bytes) {
        int type() {
            return bytes[4];
        }

        boolean contains(String text) {
            return new String(bytes, StandardCharsets.ISO_8859_1).contains(text);
        }
    }

    private final DatagramSocket socket = new DatagramSocket(0, InetAddress.getLoopbackAddress());
    private final AtomicInteger dropped = new AtomicInteger();
    private final int brokerPort;
    private volatile Predicate<Datagram> rule = datagram -> false;

    UdpRelay(int brokerPort) throws IOException {
        this.brokerPort = brokerPort;
        socket.setReceiveBufferSize(4 << 20);
        Background.start("udp-relay", this::relay);
    }

    String url() {
        return "udp://127.0.0.1:" + socket.getLocalPort();
    }

    /** The rule runs on one thread. */
    void drop(Predicate<Datagram> newRule) {
        rule = newRule;
    }

    void dropOnce(Predicate<Datagram> newRule) {
        int before = dropped();
        drop(datagram -> dropped() == before && newRule.test(datagram));
    }

    int dropped() {
        return dropped.get();
    }

    @Override
    public void close() {
        socket.close();
    }

    private void relay() throws IOException {
        SocketAddress broker = new InetSocketAddress(InetAddress.getLoopbackAddress(), brokerPort);
        SocketAddress client = null;
        byte[] buffer = new byte[1 << 16];
        while (!socket.isClosed()) {
            DatagramPacket packet = new DatagramPacket(buffer, buffer.length);
            socket.receive(packet);
            client = client == null ? packet.getSocketAddress() : client;
            boolean isFromClient = client.equals(packet.getSocketAddress());
            // Classic answers from a new port.
            broker = isFromClient ? broker : packet.getSocketAddress();
            if (rule.test(new Datagram(isFromClient, Arrays.copyOf(buffer, packet.getLength())))) {
                dropped.incrementAndGet();
            } else {
                packet.setSocketAddress(isFromClient ? broker : client);
                socket.send(packet);
            }
        }
    }
}
