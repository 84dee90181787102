package org.ferrymq.bench.load;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LedgerTest {
    private static final String CLEAN = "clean";

    @Test
    void completeAndOrderedDeliveryIsClean() {
        check(new int[] {2, 2}, List.of("0:0 1:0 1:1 0:1"), CLEAN);
    }

    @Test
    void competingConsumersMayShareMessages() {
        check(new int[] {4}, List.of("0:0 0:3", "0:1 0:2"), CLEAN);
    }

    @Test
    void gapIsLoss() {
        check(new int[] {3}, List.of("0:0 0:2"), "loss: message 1 of producer 0 never arrived (2 of 3 did)");
    }

    @Test
    void missingTailIsLoss() {
        check(new int[] {1, 2}, List.of("0:0 1:0"), "loss: message 1 of producer 1 never arrived (1 of 2 did)");
    }

    @Test
    void repeatToOneConsumerIsDuplicate() {
        check(new int[] {2}, List.of("0:0 0:0"), "duplicate: message 0 of producer 0 reached the same consumer twice");
    }

    @Test
    void duplicateCannotHideLoss() {
        check(new int[] {3}, List.of("0:0 0:1", "0:1"), "duplicate: message 1 of producer 0 reached two consumers");
    }

    @Test
    void overtakingIsDisorder() {
        check(new int[] {3}, List.of("0:0 0:2 0:1"), "disorder: message 1 of producer 0 arrived after message 2");
    }

    @Test
    void unsentMessageIsPhantom() {
        check(new int[] {1}, List.of("0:0 0:1"), "phantom: message 1 of producer 0 arrived but was never sent");
    }

    /** Each consumer's deliveries are written as producer:sequence, in order of arrival. */
    private static void check(int[] sentByProducer, List<String> consumers, String expected) {
        String outcome = CLEAN;
        try {
            List<Ledger> ledgers = new ArrayList<>();
            for (String deliveries : consumers) {
                Ledger ledger = new Ledger(sentByProducer.length);
                for (String delivery : deliveries.split(" ")) {
                    String[] parts = delivery.split(":");
                    ledger.add(Integer.parseInt(parts[0]), Integer.parseInt(parts[1]));
                }
                ledgers.add(ledger);
            }
            Ledger.verify(ledgers, sentByProducer);
        } catch (IllegalStateException e) {
            outcome = e.getMessage();
        }
        assertEquals(expected, outcome);
    }
}
