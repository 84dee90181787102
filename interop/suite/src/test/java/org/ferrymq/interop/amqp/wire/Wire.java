package org.ferrymq.interop.amqp.wire;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.apache.qpid.protonj2.buffer.ProtonBuffer;
import org.apache.qpid.protonj2.types.Symbol;
import org.apache.qpid.protonj2.types.security.SaslCode;
import org.apache.qpid.protonj2.types.security.SaslInit;
import org.apache.qpid.protonj2.types.security.SaslMechanisms;
import org.apache.qpid.protonj2.types.security.SaslOutcome;
import org.apache.qpid.protonj2.types.security.SaslPerformative;
import org.apache.qpid.protonj2.types.transport.Transfer;
import org.ferrymq.interop.support.Await;

/** A socket that writes and reads frames, and follows no rule of the protocol by itself. */
final class Wire implements AutoCloseable {
    static final byte[] AMQP_HEADER = {'A', 'M', 'Q', 'P', 0, 1, 0, 0};
    static final byte[] SASL_HEADER = {'A', 'M', 'Q', 'P', 3, 1, 0, 0};
    static final int FRAME_HEADER_BYTES = 8;

    /** The performative is null in a heart-beat. */
    record Frame(int size, Object performative, byte[] payload) {}

    private final Socket socket;
    private final DataInputStream input;
    private final List<Frame> unclaimed = new ArrayList<>();
    private int transfersRead;

    Wire(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) Await.PATIENCE.toMillis());
        input = new DataInputStream(socket.getInputStream());
    }

    /** Passes SASL as nobody, and exchanges the protocol headers. */
    void greet() throws IOException {
        assertArrayEquals(SASL_HEADER, exchangeHeaders(SASL_HEADER));
        expect(SaslMechanisms.class);
        send(0, new SaslInit().setMechanism(Symbol.valueOf("ANONYMOUS")));
        assertEquals(SaslCode.OK, expect(SaslOutcome.class).getCode());
        assertArrayEquals(AMQP_HEADER, exchangeHeaders(AMQP_HEADER));
    }

    byte[] exchangeHeaders(byte[] header) throws IOException {
        write(header);
        return input.readNBytes(AMQP_HEADER.length);
    }

    /** Sends a frame: a performative and any payload. */
    void send(int channel, Object... body) throws IOException {
        byte[] bytes = Codec.encode(body);
        boolean sasl = body[0] instanceof SaslPerformative;
        write(ByteBuffer.allocate(FRAME_HEADER_BYTES + bytes.length).putInt(FRAME_HEADER_BYTES + bytes.length)
            .put((byte) 2).put((byte) (sasl ? 1 : 0)).putShort((short) channel).put(bytes).array());
    }

    void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    <T> T expect(Class<T> type) throws IOException {
        return expect(type, any -> true);
    }

    <T> T expect(Class<T> type, Predicate<T> wanted) throws IOException {
        return type.cast(expectFrame(type, wanted).performative());
    }

    /** The first such frame. Others are kept for later. */
    <T> Frame expectFrame(Class<T> type, Predicate<T> wanted) throws IOException {
        for (int index = 0; true; index++) {
            if (index == unclaimed.size()) {
                try {
                    unclaimed.add(read());
                } catch (IOException failure) {
                    throw new AssertionError("no such " + type.getSimpleName() + " came, only "
                        + unclaimed.stream().map(Frame::performative).limit(10).toList(), failure);
                }
            }
            Object performative = unclaimed.get(index).performative();
            if (type.isInstance(performative) && wanted.test(type.cast(performative))) {
                return unclaimed.remove(index);
            }
        }
    }

    /** How many transfer frames have been read, whether or not they were expected. */
    int transfersRead() {
        return transfersRead;
    }

    Frame read() throws IOException {
        int size = input.readInt();
        byte[] rest = new byte[size - Integer.BYTES];
        input.readFully(rest);
        int bodyStart = rest[0] * 4 - Integer.BYTES;
        if (bodyStart == rest.length) {
            return new Frame(size, null, new byte[0]);
        }
        ProtonBuffer body = Codec.buffer(Arrays.copyOfRange(rest, bodyStart, rest.length));
        Object performative = Codec.decode(body, rest[1] == 1);
        transfersRead += performative instanceof Transfer ? 1 : 0;
        return new Frame(size, performative, Codec.remaining(body));
    }

    /** Reads on until the broker has closed the socket. */
    void awaitEnd() throws IOException {
        try {
            input.transferTo(OutputStream.nullOutputStream());
        } catch (SocketException reset) {
            socket.close();
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
