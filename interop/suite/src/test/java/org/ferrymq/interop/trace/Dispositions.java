package org.ferrymq.interop.trace;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the dispositions in what a broker wrote to an AMQP connection on which one session sends. */
final class Dispositions {
    static final String PROTOCOL_NAME = "AMQP";

    private static final int HEADER_BYTES = 8;
    private static final String DISPOSITION = "\0\123\25";
    private static final Pattern RANGE_MARK = Pattern.compile("ids-from-(\\d+)-on");
    private static final int LIST8 = 0xc0;
    private static final int UINT0 = 0x43;
    private static final int SMALL_UINT = 0x52;
    private static final int UINT = 0x70;

    private Dispositions() {}

    /** An address that, once the broker has echoed it in an attach, is added to the connection's delivery ids. */
    static String rangeMark(int first) {
        return "ids-from-" + first + "-on";
    }

    /** For each delivery, where in the stream its first disposition starts. */
    static Map<Integer, Integer> offsetsById(String stream) {
        Map<Integer, Integer> offsets = new HashMap<>();
        Matcher mark = RANGE_MARK.matcher(stream);
        int base = mark.find() ? Integer.parseInt(mark.group(1)) : 0;
        ByteBuffer bytes = ByteBuffer.wrap(stream.getBytes(StandardCharsets.ISO_8859_1));
        int start = 0;
        while (start + HEADER_BYTES <= bytes.limit()) {
            int size = stream.startsWith(PROTOCOL_NAME, start) ? HEADER_BYTES : bytes.getInt(start);
            if (size > HEADER_BYTES && stream.startsWith(DISPOSITION, start + HEADER_BYTES)) {
                bytes.position(start + HEADER_BYTES + DISPOSITION.length());
                int sizeAndCount = Byte.toUnsignedInt(bytes.get()) == LIST8 ? 2 : 2 * Integer.BYTES;
                // The first field is the role, in one byte.
                bytes.position(bytes.position() + sizeAndCount + 1);
                int first = readId(bytes, -1);
                for (int id = readId(bytes, first); id >= first; id--) {
                    offsets.putIfAbsent(base + id, start);
                }
            }
            start += size;
        }
        return offsets;
    }

    private static int readId(ByteBuffer bytes, int ifNull) {
        return switch (Byte.toUnsignedInt(bytes.get())) {
            case UINT0 -> 0;
            case SMALL_UINT -> Byte.toUnsignedInt(bytes.get());
            case UINT -> bytes.getInt();
            default -> ifNull;
        };
    }
}
