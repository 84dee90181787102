package org.ferrymq.interop.ledger;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.JmsTest;

/** A ledger, and the workers that write into it. */
abstract class LedgerTestBase extends JmsTest {
    static final List<String> QUEUES = List.of("ledger-a", "ledger-b");
    // A message that is prefetched at many kills in a row must not be taken for poison.
    static final String NO_POISON = PROVIDER.maxRedeliveries(-1);

    final Ledger ledger = new Ledger();
    /** Four block on each send, and two use transactions. */
    final List<Worker> senders = IntStream.range(0, 6)
        .<Worker>mapToObj(index -> new Sender("sender-" + index, index >= 4, QUEUES, ledger)).toList();
    final List<Receiver> receivers = QUEUES.stream().map(name -> new Receiver(name, ledger)).toList();
    final List<Worker> everyone = Stream.<Worker>concat(senders.stream(), receivers.stream()).toList();

    /** The workers must have stopped. */
    void drainAndAudit(Client client) throws Exception {
        Worker.Step closer = new Sender(Receiver.CLOSER, false, QUEUES, ledger).attach(client);
        for (int index = 0; index < QUEUES.size(); index++) {
            closer.run();
        }
        for (Receiver receiver : receivers) {
            Worker.Step step = receiver.attach(client);
            while (!receiver.isDrained()) {
                Await.until("the next message arrives", step::run);
            }
        }
        assertEquals(List.of(), client.errors());

        System.out.println("In the ledger, " + ledger);
        List<Audit.Violation> violations = ledger.audit();
        assertTrue(violations.isEmpty(),
            () -> violations.size() + " violations, starting with " + violations.stream().limit(20).toList());
    }
}
