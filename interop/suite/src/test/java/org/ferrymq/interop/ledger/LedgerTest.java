package org.ferrymq.interop.ledger;

import jakarta.jms.JMSException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Kills the broker under load again and again, then audits what the clients saw. */
class LedgerTest extends LedgerTestBase {
    private static final int KILLS = Boolean.getBoolean("interop.full") ? 50 : 8;

    @Test
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void nothingIsLostReorderedRepeatedOrSplit() throws Exception {
        killAndAudit(new XmlConfig().smallSegments(), KILLS);
    }

    /** Each queue has a journal of its own, so the senders' transactions cross them. */
    @Test
    @JournalOnly
    @FerryMqOnly
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void theSameHoldsAcrossSeveralJournals() throws Exception {
        killAndAudit(new XmlConfig().smallSegments().filteredKahaDb("perDestination='true'", "kahadb"), KILLS / 2);
    }

    private void killAndAudit(XmlConfig config, int kills) throws Exception {
        Broker broker = startBroker(config);

        for (int kill = 0; kill < kills; kill++) {
            // Rounds without consumers leave a backlog of several segments to recover.
            workUntilKilled(broker, kill % 3 == 1 ? senders : everyone);
            broker.start();
        }
        drainAndAudit(connect(NO_POISON));
    }

    private void workUntilKilled(Broker broker, List<Worker> workers) throws Exception {
        AtomicBoolean killed = new AtomicBoolean();
        List<Client> clients = new ArrayList<>();
        List<AtomicInteger> confirms = new ArrayList<>();
        List<Background> threads = new ArrayList<>();
        for (Worker worker : workers) {
            Client client = connect(NO_POISON);
            Worker.Step step = worker.attach(client);
            AtomicInteger count = new AtomicInteger();
            clients.add(client);
            confirms.add(count);
            threads.add(Background.start("ledger worker", () -> repeat(step, count, killed)));
        }

        int enough = ThreadLocalRandom.current().nextInt(200, 2000);
        try {
            Await.until("every client has had confirms", () -> threads.stream().anyMatch(Background::isDone)
                || confirms.stream().allMatch(count -> count.get() > 0)
                && confirms.stream().mapToInt(AtomicInteger::get).sum() >= enough);
        } finally {
            killed.set(true);
        }
        broker.crash();

        for (Background thread : threads) {
            thread.join();
        }
        clients.forEach(Client::discard);
    }

    /** Goes on until the connection fails, so that the kill finds work in progress. */
    private static void repeat(Worker.Step step, AtomicInteger confirms, AtomicBoolean killed) throws JMSException {
        try {
            while (true) {
                if (step.run()) {
                    confirms.incrementAndGet();
                } else if (killed.get()) {
                    return;
                }
            }
        } catch (JMSException failure) {
            if (!killed.get()) {
                throw failure;
            }
        }
    }
}
