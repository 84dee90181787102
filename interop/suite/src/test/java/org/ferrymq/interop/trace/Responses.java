package org.ferrymq.interop.trace;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Finds the confirms of OpenWire, AMQP and Core that a broker wrote, however they were cut into writes. */
final class Responses {
    private static final byte RESPONSE = 30;
    private static final String WIRE_FORMAT_INFO = "\1ActiveMQ";

    private Responses() {}

    /** For each command id, the line on which the write of its Response's first byte started. */
    static Map<Integer, Integer> linesByCommandId(List<SystemCall> calls) {
        Map<Integer, Integer> lines = new HashMap<>();
        calls.stream()
            .filter(call -> call.target().startsWith("socket:"))
            .collect(Collectors.groupingBy(SystemCall::target))
            .values()
            .forEach(writes -> readStream(writes, lines));
        return lines;
    }

    private static void readStream(List<SystemCall> writes, Map<Integer, Integer> lines) {
        StringBuilder stream = new StringBuilder();
        TreeMap<Integer, Integer> linesByOffset = new TreeMap<>();
        for (SystemCall write : writes) {
            linesByOffset.put(stream.length(), write.startLine());
            stream.append(write.data());
        }
        if (stream.toString().startsWith(Dispositions.PROTOCOL_NAME)) {
            Dispositions.offsetsById(stream.toString())
                .forEach((id, offset) -> lines.put(id, linesByOffset.floorEntry(offset).getValue()));
        }
        CoreAnswers.offsetsById(stream.toString())
            .forEach((id, offset) -> lines.put(id, linesByOffset.floorEntry(offset).getValue()));
        // The runtime has sockets of its own, such as the one that passes on signals.
        if (!stream.toString().startsWith(WIRE_FORMAT_INFO, Integer.BYTES)) {
            return;
        }
        ByteBuffer bytes = ByteBuffer.wrap(stream.toString().getBytes(StandardCharsets.ISO_8859_1));
        int start = 0;
        while (start + Integer.BYTES < bytes.limit()) {
            int end = start + Integer.BYTES + bytes.getInt(start);
            // In both encodings a Response ends with the id of the command that it answers.
            if (end <= bytes.limit() && bytes.get(start + Integer.BYTES) == RESPONSE) {
                lines.merge(bytes.getInt(end - Integer.BYTES), linesByOffset.floorEntry(start).getValue(), Math::min);
            }
            start = end;
        }
    }
}
