package org.ferrymq.interop.trace;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds Core's confirms in what a broker wrote to one socket. Their ids repeat, so after each the client asks about a
 * queue whose name numbers it.
 */
final class CoreAnswers {
    private static final int TYPE_OFFSET = 4;
    private static final byte CONFIRM = 21;
    private static final byte QUEUE_ANSWER = -14;
    private static final Pattern MARK = Pattern.compile("confirmed-(\\d+)-");

    private CoreAnswers() {}

    static String mark(int id) {
        return "confirmed-" + id + "-";
    }

    /** A text as Core stores it, with a character for each byte. */
    static String asStored(String text) {
        return new String(text.getBytes(StandardCharsets.UTF_16LE), StandardCharsets.ISO_8859_1);
    }

    /** It finds none in another protocol's stream. */
    static Map<Integer, Integer> offsetsById(String stream) {
        Map<Integer, Integer> offsets = new HashMap<>();
        if (!stream.contains(asStored("confirmed-"))) {
            return offsets;
        }
        ByteBuffer bytes = ByteBuffer.wrap(stream.getBytes(StandardCharsets.ISO_8859_1));
        int lastConfirm = 0;
        int start = 0;
        while (start + TYPE_OFFSET < bytes.limit()) {
            int end = Math.min(bytes.limit(), start + Integer.BYTES + bytes.getInt(start));
            Matcher mark = MARK.matcher(stream.substring(start, end).replace("\0", ""));
            if (bytes.get(start + TYPE_OFFSET) == CONFIRM) {
                lastConfirm = start;
            } else if (bytes.get(start + TYPE_OFFSET) == QUEUE_ANSWER && mark.find()) {
                offsets.putIfAbsent(Integer.parseInt(mark.group(1)), lastConfirm);
            }
            start = end;
        }
        return offsets;
    }
}
