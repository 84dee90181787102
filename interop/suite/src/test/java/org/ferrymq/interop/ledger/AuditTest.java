package org.ferrymq.interop.ledger;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.ferrymq.interop.ledger.Transaction.Outcome;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * The audit passes what a correct broker may do and names the rest. Commas part transactions; one that ends in "?" is
 * in doubt, and one in "!" abandoned. "a1" is producer a's message 1, and "a1y" is on a second queue.
 */
class AuditTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        everything arrives                   | a1, a2 a3, b1 | a1 b1, a2 a3     |
        producers interleave                 | a1, b1, a2    | b1, a1 a2        |
        queues are read at their own pace    | a1 a2y        | a2y, a1          |
        an unanswered send arrives           | a1 a2?, a3    | a1, a2 a3        |
        an unanswered send vanishes          | a1 a2?, a3    | a3               |
        a send is seen but never stored      | a1, a2 a3?    | a1 a2?, a1       |
        an unanswered receive committed      | a1, a2, a3    | a1 a2?, a3       |
        an unanswered receive rolled back    | a1, a2        | a1 a2?, a1?, a2  |
        an abandoned receive comes again     | a1, a2        | a1 a2!, a1, a2   |
        a confirmed send is missing          | a1, a2, a3    | a1 a3            | LOST a2
        the last send is missing             | a1, a2        | a1               | LOST a2
        an abandoned receive is gone         | a1, a2        | a1!, a2          | LOST a1
        a confirmed commit is cut short      | a1 a2         | a1               | LOST a2
        two messages swap                    | a1, a2        | a2 a1            | REORDERED a1
        a returned message falls behind      | a1, a2        | a1!, a2, a1      | REORDERED a1
        an unanswered send comes late        | a1?, a2       | a2, a1           | REORDERED a1
        a committed receive comes again      | a1, a2        | a1 a2, a1        | REPEATED a1
        it comes again and is abandoned      | a1            | a1, a1!          | REPEATED a1
        one receive holds a message twice    | a1            | a1 a1?           | REPEATED a1
        half an unanswered send arrives      | a1 a2?        | a1               | SPLIT a2
        it arrives on one queue only         | a1 a2y?       | a2y              | SPLIT a1
        half an unanswered receive returns   | a1, a2        | a1 a2?, a2       | SPLIT a1
        an abandoned send arrives            | a1!, a2       | a1 a2            | NEVER_COMMITTED a1
        a message that nobody sent arrives   | a1            | a1 b1            | NEVER_COMMITTED b1
        """)
    void judges(String story, String sends, String receives, String expected) {
        Ledger ledger = new Ledger();
        parse(sends, ledger::sent);
        parse(receives, ledger::received);

        String found = ledger.audit().stream()
            .map(each -> each.kind() + " " + each.entry().producer() + each.entry().number() + each.entry().queue())
            .collect(Collectors.joining(", "));

        assertEquals(expected == null ? "" : expected, found, story);
    }

    private static void parse(String transactions, BiConsumer<Outcome, List<Entry>> into) {
        for (String text : transactions.split(", ")) {
            Outcome outcome = text.endsWith("?") ? Outcome.IN_DOUBT
                : text.endsWith("!") ? Outcome.ABANDONED : Outcome.CONFIRMED;
            into.accept(outcome, Stream.of(text.split("[ ?!]"))
                .map(word -> new Entry(word.substring(0, 1), word.charAt(1) - '0', word.substring(2)))
                .toList());
        }
    }
}
