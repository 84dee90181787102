package org.ferrymq.interop.stomp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.ferrymq.interop.support.Await;

/** A plain socket that escapes nothing, so that tests say and see exactly what is on the wire. */
public final class StompClient implements AutoCloseable {
    private final Socket socket;
    private final InputStream input;
    /** Those that came while it waited for a receipt. */
    private final Deque<Frame> messages = new ArrayDeque<>();
    private int receipts;

    public StompClient(int port) throws IOException {
        this(new Socket(InetAddress.getLoopbackAddress(), port));
    }

    public StompClient(Socket socket) throws IOException {
        this.socket = socket;
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) Await.PATIENCE.toMillis());
        input = new BufferedInputStream(socket.getInputStream());
    }

    void writeRaw(String text) throws IOException {
        socket.getOutputStream().write(text.getBytes(UTF_8));
    }

    public void write(String command, byte[] body, String... headers) throws IOException {
        ByteArrayOutputStream frame = new ByteArrayOutputStream();
        frame.writeBytes((command + "\n").getBytes(UTF_8));
        Stream.of(headers).forEach(header -> frame.writeBytes((header + "\n").getBytes(UTF_8)));
        frame.write('\n');
        frame.writeBytes(body);
        frame.write(0);
        frame.writeTo(socket.getOutputStream());
    }

    /** Writes a frame that asks for a receipt, and returns the answer. */
    public Frame ask(String command, byte[] body, String... headers) throws IOException {
        receipts++;
        write(command, body, with("receipt:" + receipts, headers));
        Frame answer = read();
        for (; answer.command().equals("MESSAGE"); answer = read()) {
            messages.add(answer);
        }
        assertEquals(Integer.toString(receipts), answer.header("receipt-id"), answer::toString);
        return answer;
    }

    void request(String command, String... headers) throws IOException {
        expect("RECEIPT", ask(command, new byte[0], headers));
    }

    /** Returns the cause. */
    String refused(String command, String... headers) throws IOException {
        return expect("ERROR", ask(command, new byte[0], headers)).header("message");
    }

    public void send(String destination, String text, String... headers) throws IOException {
        send(destination, text.getBytes(UTF_8), headers);
    }

    void send(String destination, byte[] body, String... headers) throws IOException {
        expect("RECEIPT", ask("SEND", body, with("destination:" + destination, headers)));
    }

    void sendEach(String destination, String... texts) throws IOException {
        for (String text : texts) {
            send(destination, text);
        }
    }

    /** The subscription's id is "s". */
    public void subscribe(String destination, String... headers) throws IOException {
        request("SUBSCRIBE", with("id:s", with("destination:" + destination, headers)));
    }

    public Frame receive() throws IOException {
        return messages.isEmpty() ? expect("MESSAGE", read()) : messages.remove();
    }

    List<String> receiveTexts(int count) throws IOException {
        List<String> texts = new ArrayList<>();
        while (texts.size() < count) {
            texts.add(receive().text());
        }
        return texts;
    }

    /** Returns -1 at the end. */
    int readByte() throws IOException {
        return input.read();
    }

    /** Reads on until the broker closes the connection. */
    public String readToEnd() throws IOException {
        return new String(input.readAllBytes(), UTF_8);
    }

    public Frame read() throws IOException {
        String command = "";
        while (command.isEmpty()) {
            command = readLine();
        }
        Map<String, String> headers = new LinkedHashMap<>();
        for (String line = readLine(); !line.isEmpty(); line = readLine()) {
            String[] parts = line.split(":", 2);
            headers.putIfAbsent(parts[0], parts[1]);
        }
        if (!headers.containsKey("content-length")) {
            return new Frame(command, headers, readUntil(0));
        }
        byte[] body = input.readNBytes(Integer.parseInt(headers.get("content-length")));
        assertEquals(0, input.read(), "the byte after the body");
        return new Frame(command, headers, body);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    public static Frame expect(String command, Frame frame) {
        assertEquals(command, frame.command(), frame::toString);
        return frame;
    }

    static String[] with(String header, String... others) {
        return Stream.concat(Stream.of(header), Stream.of(others)).toArray(String[]::new);
    }

    private String readLine() throws IOException {
        return new String(readUntil('\n'), UTF_8);
    }

    private byte[] readUntil(int end) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (int next = input.read(); next != end; next = input.read()) {
            if (next < 0) {
                throw new EOFException("the broker closed the connection");
            }
            bytes.write(next);
        }
        return bytes.toByteArray();
    }
}
