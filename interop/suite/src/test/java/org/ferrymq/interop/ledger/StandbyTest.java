package org.ferrymq.interop.ledger;

import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TransactionRolledBackException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.activemq.transport.DefaultTransportListener;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.DatabaseServer;
import org.ferrymq.interop.broker.DatabaseServer.Engine;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Two brokers on one store, and failover: clients under load that keep their connections throughout. */
@ClassicClientOnly
@JournalOnly
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class StandbyTest extends LedgerTestBase {
    private static final boolean IS_FULL = Boolean.getBoolean("interop.full");
    private static final int ROUNDS = IS_FULL ? 4 : 1;
    private static final Duration TAKEOVER_LIMIT = Duration.ofSeconds(90);
    private static final int CONFIRMS_IN_A_ROUND = 10;
    private static final String SESSION = "database-locker lockAcquireSleepInterval='200'";
    private static final String LEASE = "lease-database-locker lockAcquireSleepInterval='2000'";

    private final List<AtomicInteger> confirms = new ArrayList<>();
    private final List<Background> threads = new ArrayList<>();
    private final List<Client> loaders = new ArrayList<>();
    private volatile boolean isOver;
    private Broker active;
    private Broker standby;
    private DatabaseServer database;

    /** The quick run takes a lease on PostgreSQL. */
    static Stream<Arguments> locks() {
        return engines().flatMap(engine -> Stream.of(LEASE, SESSION).limit(IS_FULL ? 2 : 1)
            .map(locker -> Arguments.of(engine, locker)));
    }

    static Stream<Engine> engines() {
        return Stream.of(Engine.POSTGRES, Engine.MARIADB).limit(IS_FULL ? 2 : 1);
    }

    @AfterEach
    void stopTheRest() throws Exception {
        isOver = true;
        if (database != null) {
            database.crash();
        }
    }

    @Test
    void theHolderOfAFileIsKilled() throws Exception {
        startOnOneDirectory();
        for (int round = 0; round < 2 * ROUNDS; round++) {
            killTheActiveOne();
        }
        finish();
    }

    @Test
    @FerryMqOnly
    void theLockFileIsDeleted() throws Exception {
        startOnOneDirectory();
        Path lock = active.dataDirectory().resolve("kahadb/ferrymq-journal/lock");
        for (int round = 0; round < ROUNDS; round++) {
            Executable late = sendOnlyTo(active);
            Files.delete(lock);
            awaitTakeover();
            assertThrows(JMSException.class, late);
            awaitConfirms();
        }
        finish();
    }

    @ParameterizedTest(name = "{0}, {1}")
    @MethodSource("locks")
    @FerryMqOnly
    void theHolderOfADatabaseIsKilledAndTheDatabaseToo(Engine engine, String locker) throws Exception {
        database = new DatabaseServer(engine);
        startOn(database, locker);
        for (int round = 0; round < ROUNDS; round++) {
            killTheActiveOne();
            database.crash();
            database.start();
            awaitConfirms();
            // Either may have the lock now.
            Await.until("only one of them serves", () -> canConnectTo(active.url()) != canConnectTo(standby.url()));
            if (canConnectTo(standby.url())) {
                awaitTakeover();
            }
        }
        finish();
    }

    @ParameterizedTest
    @MethodSource("engines")
    @FerryMqOnly
    void theHolderOfALeaseIsFrozenAndConfirmsNothingWhenItWakes(Engine engine) throws Exception {
        startOn(DatabaseServer.shared(engine), LEASE);
        for (int round = 0; round < ROUNDS; round++) {
            Broker frozen = active;
            Executable late = sendOnlyTo(frozen);
            frozen.process().signal("STOP");
            awaitTakeover();
            send(connectTo(active.url()).session(), queue, "confirmed");

            Background sending = Background.start("late sender", () -> assertThrows(JMSException.class, late));
            frozen.process().signal("CONT");
            sending.join();
            awaitConfirms();
            assertFalse(canConnectTo(frozen.url()), frozen::logTail);
        }
        Enumeration<?> stored = connectTo(active.url()).session().createBrowser(queue).getEnumeration();
        assertEquals(ROUNDS, Collections.list(stored).size(), "the frozen broker has stored a message");
        finish();
    }

    private void startOnOneDirectory() throws Exception {
        Supplier<XmlConfig> config = () -> new XmlConfig().smallSegments().kahaDb("databaseLockedWaitDelay", "200");
        active = newBroker(config.get());
        standby = newBroker(config.get()).sharingDataWith(active);
        startUnderLoad();
    }

    private void startOn(DatabaseServer server, String locker) throws Exception {
        String tables = XmlConfig.newTablePrefix();
        Supplier<XmlConfig> config = () -> new XmlConfig()
            .jdbc(server, tables, "lockKeepAlivePeriod='400'", "<locker><" + locker + "/></locker>");
        active = newBroker(config.get());
        standby = newBroker(config.get());
        startUnderLoad();
    }

    private void startUnderLoad() throws Exception {
        active.start();
        standby.standBy();
        String url = "failover:(" + active.url() + "," + standby.url() + ")";
        for (Worker worker : everyone) {
            // The client's own search for duplicates would hide the broker's from the ledger.
            Client client = connectTo(url, "maxReconnectDelay=100", "jms.checkForDuplicates=false", NO_POISON);
            if (worker instanceof Receiver receiver) {
                receiver.countFailoversBy(failoversOf(client)::get);
            }
            Worker.Step step = worker.attach(client);
            AtomicInteger count = new AtomicInteger();
            loaders.add(client);
            confirms.add(count);
            threads.add(Background.start("ledger worker", () -> repeat(step, count)));
        }
        awaitConfirms();
    }

    /** It rises as the connection breaks, and again as it is back. */
    private static AtomicInteger failoversOf(Client client) {
        AtomicInteger count = new AtomicInteger();
        client.connection().addTransportListener(new DefaultTransportListener() {
            @Override
            public void transportInterupted() {
                count.incrementAndGet();
            }

            @Override
            public void transportResumed() {
                count.incrementAndGet();
            }
        });
        return count;
    }

    private void repeat(Worker.Step step, AtomicInteger count) throws JMSException {
        while (!isOver) {
            try {
                count.addAndGet(step.run() ? 1 : 0);
            } catch (TransactionRolledBackException inDoubt) {
                // The client says so of any commit that a failover has crossed, and the ledger has it.
                continue;
            }
        }
    }

    private void killTheActiveOne() throws Exception {
        assertFalse(canConnectTo(standby.url()), "both brokers serve");
        active.crash();
        awaitTakeover();
        awaitConfirms();
        standby.standBy();
    }

    private void awaitTakeover() throws Exception {
        Broker next = standby;
        Await.until("the standby serves", TAKEOVER_LIMIT, () -> {
            assertFalse(next.hasDied(), next::logTail);
            return canConnectTo(next.url());
        });
        standby = active;
        active = next;
    }

    private void awaitConfirms() throws Exception {
        confirms.forEach(count -> count.set(0));
        Await.until("every client has had confirms", TAKEOVER_LIMIT, () -> {
            for (Background thread : threads.stream().filter(Background::isDone).toList()) {
                thread.join();
            }
            return confirms.stream().allMatch(count -> count.get() >= CONFIRMS_IN_A_ROUND);
        });
    }

    /** A send that is ready to go, and that no other broker can confirm. */
    private Executable sendOnlyTo(Broker broker) throws JMSException {
        Session session = connectTo(broker.url()).session();
        MessageProducer producer = session.createProducer(queue);
        Message message = session.createMessage();
        return () -> producer.send(message);
    }

    private void finish() throws Exception {
        isOver = true;
        for (Background thread : threads) {
            thread.join();
        }
        loaders.forEach(Client::discard);
        drainAndAudit(connectTo(active.url(), NO_POISON));
        assertTrue(standby.process().isAlive(), standby::logTail);
    }
}
