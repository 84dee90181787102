package org.ferrymq.interop.stomp;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Map;

/** A frame from the broker. Its headers are as on the wire, with their escapes. */
public record Frame(String command, Map<String, String> headers, byte[] body) {
    public String header(String name) {
        return headers.get(name);
    }

    public String text() {
        return new String(body, UTF_8);
    }

    @Override
    public String toString() {
        return command + " " + headers + " " + new String(body, 0, Math.min(body.length, 300), UTF_8);
    }
}
