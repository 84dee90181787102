package org.ferrymq.interop.trace;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A successful call on a file descriptor, from the output of {@code strace -f -y -xx}. Line numbers stand for time:
 * strace holds a thread while it prints, so a call that ends on an earlier line than another starts was over by then.
 *
 * @param target the path, or "socket:[inode]"
 * @param data the bytes that the kernel took, one character each
 */
record SystemCall(String name, String target, String data, boolean hasSyncFlag, int startLine, int endLine) {
    private static final String UNFINISHED = " <unfinished ...>";
    private static final Pattern LINE = Pattern.compile("(\\d+) +(<\\.\\.\\. \\w+ resumed>)?(.*)");
    private static final Pattern CALL = Pattern.compile("(\\w+)\\(\\d+<([^>]*)>(.*)\\) += (\\d+)( \\(\\w+\\))?");
    private static final Pattern STRING = Pattern.compile("\"([^\"]*)\"");
    private static final Pattern SYNC_FLAG = Pattern.compile("RWF_D?SYNC");

    private record Start(String text, int line) {}

    /** The calls in the order in which they ended. */
    static List<SystemCall> parse(List<String> lines) {
        List<SystemCall> calls = new ArrayList<>();
        Map<String, Start> unfinishedByThread = new HashMap<>();
        for (int number = 1; number <= lines.size(); number++) {
            Matcher line = LINE.matcher(lines.get(number - 1));
            if (!line.matches()) {
                throw new IllegalArgumentException("line " + number + " of the trace does not start with a thread id");
            }
            String thread = line.group(1);
            String text = line.group(3);
            if (text.endsWith(UNFINISHED)) {
                String known = text.substring(0, text.length() - UNFINISHED.length());
                unfinishedByThread.put(thread, new Start(known, number));
                continue;
            }
            Start start = line.group(2) == null ? new Start("", number) : unfinishedByThread.remove(thread);
            Matcher call = CALL.matcher(start.text() + text);
            if (call.matches()) {
                String arguments = call.group(3);
                calls.add(new SystemCall(call.group(1), unescape(call.group(2)),
                    data(arguments, Integer.parseInt(call.group(4)), number),
                    SYNC_FLAG.matcher(arguments).find(), start.line(), number));
            }
        }
        return calls;
    }

    private static String data(String arguments, int takenBytes, int lineNumber) {
        StringBuilder offered = new StringBuilder();
        STRING.matcher(arguments).results().forEach(string -> offered.append(unescape(string.group(1))));
        if (offered.length() < takenBytes) {
            throw new IllegalArgumentException("strace cut the data on line " + lineNumber + " short; raise its -s");
        }
        return offered.substring(0, takenBytes);
    }

    // Whether -xx also escapes paths depends on strace's version.
    private static String unescape(String text) {
        return text.startsWith("\\x")
            ? new String(HexFormat.of().withPrefix("\\x").parseHex(text), StandardCharsets.ISO_8859_1)
            : text;
    }
}
