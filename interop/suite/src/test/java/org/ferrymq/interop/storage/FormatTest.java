package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.padded;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import jakarta.jms.XAConnection;
import jakarta.jms.XASession;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.XATransactionId;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.scheduler.Jobs;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A journal that any format version has written opens whole. The resources hold one of each, which never changes. */
@FerryMqOnly
@JournalOnly
class FormatTest extends InteropTest {
    private static final long CENTURY_MS = TimeUnit.DAYS.toMillis(36_500);
    private static final Queue ORDERS = new ActiveMQQueue("orders");
    private static final Queue LARGE = new ActiveMQQueue("large");
    private static final Queue POISON = new ActiveMQQueue("poison");
    private static final Queue XA_IN = new ActiveMQQueue("xa.in");
    private static final Queue XA_OUT = new ActiveMQQueue("xa.out");
    private static final Topic NEWS = new ActiveMQTopic("news");
    private static final List<String> SUBSCRIBERS = List.of("jms.clientID=first", "jms.clientID=second");
    private static final String LARGE_TEXT = padded(7, 1_200_000);

    private Broker broker;
    private Path journal;

    @BeforeEach
    void startABrokerWithSmallSegments() throws Exception {
        broker = startBroker(new TomlConfig("""
            [journal]
            segment_size = "512 KiB"

            [[policy]]
            queue = "orders"
            prioritized = true
            """));
        journal = broker.dataDirectory().resolve("ferrymq-journal");
    }

    /** It leaves journal.zip in its broker's directory, which is the resource for a new format version. */
    @Test
    void thisVersionOpensWhatItHasWritten() throws Exception {
        fill();
        broker.stop();
        pack(broker.directory().resolve("journal.zip"));
        broker.start();
        assertWhole();
    }

    @ParameterizedTest(name = "version {0}, with its index: {1}")
    @CsvSource({"1, true", "1, false"})
    void aKeptJournalOpensWhole(int version, boolean withIndex) throws Exception {
        broker.stop();
        unpack("/formats/" + version + ".zip");
        if (!withIndex) {
            Files.delete(journal.resolve("index"));
        }
        broker.start();
        assertEquals(!withIndex, broker.logTail().contains("rebuilding"), broker::logTail);
        assertWhole();
    }

    private void fill() throws Exception {
        Client client = connect("jms.redeliveryPolicy.maximumRedeliveries=0");
        Session session = client.session();
        sendAll(session, ORDERS, numbered(4));
        try (Client reader = connect()) {
            assertEquals("m0", receiveText(reader.consumer(ORDERS)));
        }
        try (Client reader = connect()) {
            assertEquals("m1", receiveText(reader.session(Session.CLIENT_ACKNOWLEDGE).createConsumer(ORDERS)));
        }
        Message urgent = session.createTextMessage("grüße");
        urgent.setJMSCorrelationID("order 17");
        urgent.setStringProperty("JMSXGroupID", "customer 4");
        MessageProducer producer = session.createProducer(ORDERS);
        producer.send(urgent, DeliveryMode.PERSISTENT, 9, CENTURY_MS);

        for (String subscriber : SUBSCRIBERS) {
            try (Client each = connect(subscriber)) {
                each.durableSubscriber(NEWS, "paper", "wanted");
            }
        }
        sendWith(session, NEWS, "headline", "wanted", true);
        new Jobs(session).schedule(ORDERS, "later", Map.of("AMQ_SCHEDULED_DELAY", CENTURY_MS));

        send(session, POISON, "rejected");
        Session transacted = client.transactedSession();
        receive(transacted.createConsumer(POISON));
        transacted.rollback();
        send(session, LARGE, LARGE_TEXT);

        send(session, XA_IN, "taken");
        XAConnection connection = new ActiveMQXAConnectionFactory(broker.url()).createXAConnection();
        connection.start();
        XASession branch = connection.createXASession();
        branch.getXAResource().start(xid(), XAResource.TMNOFLAGS);
        receive(branch.createConsumer(XA_IN));
        branch.createProducer(XA_OUT).send(branch.createTextMessage("given"));
        branch.getXAResource().end(xid(), XAResource.TMSUCCESS);
        branch.getXAResource().prepare(xid());
        connection.close();
        client.close();
    }

    private void assertWhole() throws Exception {
        Client client = connect();
        MessageConsumer reply = client.session().createConsumer(ORDERS, "JMSCorrelationID = 'order 17'");
        Message urgent = receive(reply);
        assertEquals("grüße", text(urgent));
        assertEquals(9, urgent.getJMSPriority());
        assertEquals("customer 4", urgent.getStringProperty("JMSXGroupID"));
        assertEquals(CENTURY_MS, urgent.getJMSExpiration() - urgent.getJMSTimestamp());
        MessageConsumer orders = client.consumer(ORDERS);
        assertTrue(receive(orders).getJMSRedelivered());
        assertFalse(receive(orders).getJMSRedelivered());
        assertEquals("m3", receiveText(orders));
        assertNothingMore(orders, ORDERS);

        sendWith(client.session(), NEWS, "unwanted", "wanted", false);
        sendWith(client.session(), NEWS, "sequel", "wanted", true);
        for (String subscriber : SUBSCRIBERS) {
            MessageConsumer paper = connect(subscriber).durableSubscriber(NEWS, "paper", "wanted");
            assertEquals(List.of("headline", "sequel"), receiveTexts(paper, 2));
        }
        assertEquals(List.of("later"), new Jobs(client.session()).texts());

        Message dead = receive(client.consumer(new ActiveMQQueue("ActiveMQ.DLQ")));
        assertEquals("rejected", text(dead));
        assertTrue(dead.propertyExists("dlqDeliveryFailureCause"));
        assertQueueHolds(LARGE, List.of(LARGE_TEXT));

        assertQueueHolds(XA_OUT, List.of());
        XAConnection connection = new ActiveMQXAConnectionFactory(broker.url()).createXAConnection();
        XAResource resource = connection.createXASession().getXAResource();
        assertEquals(List.of(xid()), List.of(resource.recover(XAResource.TMSTARTRSCAN)));
        resource.commit(xid(), false);
        connection.close();
        assertQueueHolds(XA_OUT, List.of("given"));
        assertQueueHolds(XA_IN, List.of());
    }

    private static Xid xid() {
        XATransactionId xid = new XATransactionId();
        xid.setFormatId(1);
        xid.setGlobalTransactionId(new byte[] {1, 2});
        xid.setBranchQualifier(new byte[] {3});
        return xid;
    }

    private List<Path> journalFiles() throws IOException {
        try (Stream<Path> files = Files.list(journal)) {
            return files.sorted().toList();
        }
    }

    private void pack(Path archive) throws IOException {
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(archive))) {
            for (Path file : journalFiles()) {
                if (!file.endsWith("lock")) {
                    zip.putNextEntry(new ZipEntry(file.getFileName().toString()));
                    Files.copy(file, zip);
                }
            }
        }
    }

    private void unpack(String resource) throws IOException {
        for (Path file : journalFiles()) {
            Files.delete(file);
        }
        try (ZipInputStream zip = new ZipInputStream(FormatTest.class.getResourceAsStream(resource))) {
            for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
                Files.copy(zip, journal.resolve(entry.getName()));
            }
        }
    }
}
