package org.ferrymq.interop.trace;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.ferrymq.interop.trace.SyncOrder.Confirm;
import org.junit.jupiter.api.Test;

/** The trace checker, on traces in which command 7 sends "cargo". Line 1 is always the broker's greeting. */
class SyncOrderTest {
    private static final String SEGMENT = "3<" + hex("/data/0000000001.seg") + ">";
    private static final String SOCKET = "9<" + hex("socket:[41]") + ">";
    private static final String TIGHT_RESPONSE = "\0\0\0\13\36\1\0\0\0\0\0\0\0\0\7";
    private static final String LOOSE_RESPONSE = "\0\0\0\12\36\0\0\0\0\0\0\0\0\7";
    private static final String KEEP_ALIVE = "\0\0\0\7\12\1\0\0\0\0\0";

    private static final String SYNCED_WRITE = "pwritev2(" + SEGMENT + ", [" + slice("..cargo.") + "], 1, 0, RWF_DSYNC";
    private static final String PLAIN_WRITE = "pwrite64(" + SEGMENT + ", \"" + hex("..cargo.") + "\", 8, 0";
    private static final String SYNC = "fdatasync(" + SEGMENT;
    private static final String CONFIRM = "20 " + sendto(TIGHT_RESPONSE) + ") = 15";

    @Test
    void aConfirmAfterASyncedWritePasses() {
        check(null, "10 " + SYNCED_WRITE + ") = 8 (DELAYED)", CONFIRM);
    }

    @Test
    void aConfirmAfterAWriteAndASyncPasses() {
        check(null, "10 " + PLAIN_WRITE + ") = 8", "11 " + SYNC + ")     = 0", CONFIRM);
    }

    @Test
    void aConfirmThatComesFirstFails() {
        check("on line 2 but synced on line 3", CONFIRM, "10 " + SYNCED_WRITE + ") = 8");
    }

    @Test
    void aConfirmBetweenWriteAndSyncFails() {
        check("on line 3 but synced on line 4", "10 " + PLAIN_WRITE + ") = 8", CONFIRM, "10 " + SYNC + ") = 0");
    }

    @Test
    void aConfirmAfterAResumedWritePasses() {
        check(null, "10 " + SYNCED_WRITE + " <unfinished ...>", "20 " + sendto(KEEP_ALIVE) + ") = 11",
            "10 <... pwritev2 resumed>)          = 8", CONFIRM);
    }

    @Test
    void aConfirmDuringAnUnfinishedWriteFails() {
        check("on line 3 but synced on line 4",
            "10 " + SYNCED_WRITE + " <unfinished ...>", CONFIRM, "10 <... pwritev2 resumed>) = 8");
    }

    @Test
    void aConfirmCountsFromTheStartOfItsCall() {
        check("on line 2 but synced on line 3", "20 " + sendto(TIGHT_RESPONSE) + " <unfinished ...>",
            "10 " + SYNCED_WRITE + ") = 8", "20 <... sendto resumed>) = 15");
    }

    @Test
    void aSyncThatBeganBeforeTheWriteEndedDoesNotCount() {
        check("on line 6 but never synced", "10 " + PLAIN_WRITE + " <unfinished ...>",
            "11 " + SYNC + " <unfinished ...>", "10 <... pwrite64 resumed>) = 8", "11 <... fdatasync resumed>) = 0",
            CONFIRM);
    }

    @Test
    void aSyncOfAnotherFileDoesNotCount() {
        check("on line 4 but never synced",
            "10 " + PLAIN_WRITE + ") = 8", "10 fdatasync(4</data/0000000002.seg>) = 0", CONFIRM);
    }

    @Test
    void aWriteThatFailedFellShortOrHeldSomethingElseDoesNotCount() {
        String never = "on line 3 but never synced";
        check(never, "10 " + SYNCED_WRITE + ") = -1 EIO (Input/output error)", CONFIRM);
        check(never, "10 " + SYNCED_WRITE + ") = 4", CONFIRM);
        check(never, "10 " + SYNCED_WRITE.replace(hex("cargo"), hex("other")) + ") = 8", CONFIRM);
        check(never, "10 " + SYNCED_WRITE.replace("RWF_DSYNC", "0") + ") = 8", CONFIRM);
        check(never, "10 " + SYNCED_WRITE.replace(SEGMENT, "1</data/broker.log>") + ") = 8", CONFIRM);
    }

    @Test
    void aResponseIsFoundAmongOtherFramesAndAcrossWrites() {
        check("on line 2 but synced on line 3",
            "20 writev(" + SOCKET + ", [" + slice(KEEP_ALIVE) + ", " + slice(LOOSE_RESPONSE) + "], 2) = 13",
            "10 " + SYNCED_WRITE + ") = 8",
            "20 --- SIGTERM {si_signo=SIGTERM, si_code=SI_USER} ---",
            "21 write(5<socket:[7]>, \"\\x01\", 1) = 1",
            "20 sendmsg(" + SOCKET + ", {msg_iov=[" + slice(LOOSE_RESPONSE.substring(2)) + "]}, 0) = 12",
            "20 +++ exited with 0 +++");
    }

    @Test
    void aTraceWithoutTheResponseFails() {
        assertEquals(List.of("no Response to command 7"), violations("10 " + SYNCED_WRITE + ") = 8"));
    }

    @Test
    void aTraceWithShortenedDataIsRefused() {
        assertThrows(IllegalArgumentException.class, () -> violations("20 write(" + SOCKET + ", \"\\x00\"..., 9) = 9"));
    }

    private static void check(String complaint, String... lines) {
        assertEquals(complaint == null ? List.of() : List.of("cargo is confirmed " + complaint), violations(lines));
    }

    private static List<String> violations(String... lines) {
        List<String> trace = new ArrayList<>(List.of(lines));
        trace.add(0, "20 " + sendto("\0\0\0\11\1ActiveMQ") + ") = 13");
        return SyncOrder.violations(trace, List.of(new Confirm(7, List.of("cargo"))));
    }

    private static String sendto(String data) {
        return "sendto(" + SOCKET + ", \"" + hex(data) + "\", " + data.length() + ", MSG_NOSIGNAL, NULL, 0";
    }

    private static String slice(String data) {
        return "{iov_base=\"" + hex(data) + "\", iov_len=" + data.length() + "}";
    }

    private static String hex(String data) {
        return HexFormat.of().withPrefix("\\x").formatHex(data.getBytes(StandardCharsets.ISO_8859_1));
    }
}
