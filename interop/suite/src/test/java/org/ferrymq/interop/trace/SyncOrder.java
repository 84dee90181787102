package org.ferrymq.interop.trace;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;

/** Checks in a trace that each confirm left the broker only once its messages were on disk. */
final class SyncOrder {
    /** A send or commit that the broker answered. Its command id is unique among all connections. */
    record Confirm(int commandId, List<String> bodies) {}

    private record SyncedWrite(String data, int syncedLine) {}

    private static final String SEGMENT_SUFFIX = ".seg";
    private static final Set<String> SYNCS = Set.of("fdatasync", "fsync");

    private SyncOrder() {}

    static List<String> violations(List<String> trace, List<Confirm> confirms) {
        List<SystemCall> calls = SystemCall.parse(trace);
        Map<Integer, Integer> responseLines = Responses.linesByCommandId(calls);
        List<SyncedWrite> writes = syncedWrites(calls);
        List<String> violations = new ArrayList<>();
        for (Confirm confirm : confirms) {
            Integer confirmedLine = responseLines.get(confirm.commandId());
            if (confirmedLine == null) {
                violations.add("no Response to command " + confirm.commandId());
                continue;
            }
            for (String body : confirm.bodies()) {
                OptionalInt syncedLine = writes.stream()
                    .filter(write -> write.data().contains(body))
                    .mapToInt(SyncedWrite::syncedLine)
                    .min();
                if (syncedLine.orElse(Integer.MAX_VALUE) >= confirmedLine) {
                    violations.add(body + " is confirmed on line " + confirmedLine + " but "
                        + (syncedLine.isEmpty() ? "never synced" : "synced on line " + syncedLine.getAsInt()));
                }
            }
        }
        return violations;
    }

    private static List<SyncedWrite> syncedWrites(List<SystemCall> calls) {
        List<SyncedWrite> synced = new ArrayList<>();
        List<SystemCall> unsynced = new ArrayList<>();
        for (SystemCall call : calls) {
            if (!call.target().endsWith(SEGMENT_SUFFIX)) {
                continue;
            }
            if (SYNCS.contains(call.name())) {
                // A sync vouches only for writes that were over before it began.
                List<SystemCall> covered = unsynced.stream()
                    .filter(write -> write.target().equals(call.target()) && write.endLine() < call.startLine())
                    .toList();
                covered.forEach(write -> synced.add(new SyncedWrite(write.data(), call.endLine())));
                unsynced.removeAll(covered);
            } else if (call.hasSyncFlag()) {
                synced.add(new SyncedWrite(call.data(), call.endLine()));
            } else {
                unsynced.add(call);
            }
        }
        return synced;
    }
}
