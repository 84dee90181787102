package org.ferrymq.interop.trace;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.JMSException;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.regex.Pattern;
import org.apache.activemq.transport.ResponseCorrelator;
import org.apache.activemq.util.IntSequenceGenerator;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.ClassicProvider;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.JmsTest;
import org.ferrymq.interop.support.JournalOnly;
import org.ferrymq.interop.trace.SyncOrder.Confirm;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** kill -9 spares the page cache, so only the order of system calls shows that a confirm would outlast a power cut. */
@FerryMqOnly
@JournalOnly
class ConfirmAfterSyncTest extends JmsTest {
    private static final String TRACE_FILE = "strace.txt";
    private static final int CONNECTIONS = 4;
    private static final int CONFIRMS_EACH = 50;
    private static final int MESSAGES_PER_COMMIT = 3;
    private static final int IDS_EACH = 1_000_000;

    private final List<Confirm> confirms = new CopyOnWriteArrayList<>();

    @ParameterizedTest(name = "the kernel has RWF_DSYNC: {0}")
    @ValueSource(booleans = {true, false})
    void everyConfirmFollowsTheSyncOfItsMessages(boolean hasSyncedWrites) throws Exception {
        Broker broker = startTraced(new XmlConfig().smallSegments(), hasSyncedWrites);

        // One producer alone, then several whose messages share syncs: a broker may treat the two differently.
        produce(connect(), 1, false);
        produce(connect(), 2, true);
        List<Background> producers = new ArrayList<>();
        for (int index = 3; index <= CONNECTIONS + 2; index++) {
            int number = index;
            Client client = connect();
            producers.add(Background.start("producer", () -> produce(client, number, number % 2 == 0)));
        }
        for (Background producer : producers) {
            producer.join();
        }

        List<String> violations = SyncOrder.violations(stopAndReadTrace(broker), confirms);
        assertEquals((CONNECTIONS + 2) * CONFIRMS_EACH, confirms.size());
        assertTrue(violations.isEmpty(), () -> violations.size() + " violations in "
            + broker.directory().resolve(TRACE_FILE) + ", starting with " + violations.stream().limit(10).toList());
    }

    @ParameterizedTest
    @ValueSource(strings = {"periodic", "never"})
    void aWeakerPolicyConfirmsWithoutASync(String strategy) throws Exception {
        Broker broker = startTraced(
            new XmlConfig().kahaDb("journalDiskSyncStrategy", strategy).kahaDb("journalDiskSyncInterval", "60000"),
            true);

        produce(connect(), 1, false);

        // The stop syncs them all.
        List<String> violations = SyncOrder.violations(stopAndReadTrace(broker), confirms);
        assertEquals(CONFIRMS_EACH, violations.stream().filter(each -> each.contains("but synced on line")).count(),
            violations::toString);
    }

    private Broker startTraced(XmlConfig config, boolean hasSyncedWrites) throws Exception {
        // -D keeps the broker our own child. The delay gives a confirm that does not wait the time to overtake.
        return startBroker(config, "strace", "-D", "-f", "-y", "-xx", "-s", "2097152", "-o", TRACE_FILE,
            "-e", "trace=write,writev,sendto,sendmsg,pwrite64,pwritev,pwritev2,fdatasync,fsync",
            "-e", "inject=fdatasync:delay_enter=2ms",
            "-e", "inject=pwritev2:" + (hasSyncedWrites ? "delay_enter=2ms" : "error=EOPNOTSUPP"));
    }

    private void produce(Client client, int number, boolean transacted) throws JMSException {
        // With a range of ids for each connection, a confirm needs no socket to tell whose it is.
        IntSupplier confirmedId = confirmedIds(client, number * IDS_EACH, transacted);
        Session session = transacted ? client.transactedSession() : client.session();
        MessageProducer producer = session.createProducer(queue);
        for (int round = 0; round < CONFIRMS_EACH; round++) {
            List<String> bodies = new ArrayList<>();
            while (bodies.size() < (transacted ? MESSAGES_PER_COMMIT : 1)) {
                String body = "<producer " + number + ", round " + round + ", message " + bodies.size() + ">";
                producer.send(session.createTextMessage(body));
                bodies.add(PROVIDER.speaksCore() ? CoreAnswers.asStored(body) : body);
            }
            if (transacted) {
                session.commit();
            }
            confirms.add(new Confirm(confirmedId.getAsInt(), bodies));
        }
        client.close();
    }

    private IntSupplier confirmedIds(Client client, int first, boolean transacted) throws JMSException {
        if (PROVIDER.speaksCore()) {
            return markedIds(client.session(), first);
        }
        return PROVIDER instanceof ClassicProvider ? commandIds(client, first) : deliveryIds(client, first, transacted);
    }

    private static IntSupplier markedIds(Session marker, int first) {
        AtomicInteger last = new AtomicInteger(first);
        return () -> {
            assertDoesNotThrow(() -> marker.createQueue(CoreAnswers.mark(last.incrementAndGet())));
            return last.get();
        };
    }

    private static IntSupplier commandIds(Client client, int first) {
        IntSequenceGenerator ids =
            client.connection().getTransport().narrow(ResponseCorrelator.class).getSequenceGenerator();
        ids.setLastSequenceId(first);
        return ids::getLastSequenceId;
    }

    /** AMQP numbers a session's deliveries from 0. A transaction's are its declare, its sends and its discharge. */
    private IntSupplier deliveryIds(Client client, int first, boolean transacted) throws JMSException {
        client.session().createProducer(queueNamed(Dispositions.rangeMark(first)));
        AtomicInteger last = new AtomicInteger(first - 1);
        return () -> last.addAndGet(transacted ? MESSAGES_PER_COMMIT + 2 : 1);
    }

    private static List<String> stopAndReadTrace(Broker broker) throws Exception {
        Path file = broker.directory().resolve(TRACE_FILE);
        Pattern exit = Pattern.compile("^" + broker.process().pid() + " +\\+\\+\\+ ");
        broker.stop();
        Await.until("strace has seen the broker exit",
            () -> Files.readAllLines(file).stream().anyMatch(exit.asPredicate()));
        return Files.readAllLines(file);
    }
}
