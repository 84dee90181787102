package org.ferrymq.interop.storage;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.ferrymq.interop.support.InteropTest;
import org.ferrymq.interop.support.JournalOnly;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;

/** An mKahaDB file: where messages go, and what holds across its journals. */
@JournalOnly
@NotOnArtemis
@ClassicClientOnly
class SeveralJournalsTest extends InteropTest {
    private final Queue orders = queueNamed("orders.eu");
    private final Queue invoices = queueNamed("invoices");
    private final Queue deadLetters = queueNamed("ActiveMQ.DLQ");

    private Broker start() throws Exception {
        return startBroker(new XmlConfig().smallSegments().filteredKahaDb("queue='orders.>'", "fast")
            .filteredKahaDb("queue='ActiveMQ.DLQ'", "slow").filteredKahaDb("perDestination='true'", "kahadb"));
    }

    @Test
    void transactionsAndDeadLettersCrossJournalsAndSurviveACrash() throws Exception {
        Broker broker = start();
        Client client = connect(PROVIDER.maxRedeliveries(0));
        sendAll(client.session(), orders, List.of("billed order", "poisoned order"));
        Session session = client.transactedSession();
        MessageConsumer consumer = session.createConsumer(orders);
        receive(consumer);
        send(session, invoices, "the invoice");
        session.commit();
        receive(consumer);
        send(session, invoices, "rolled back");
        session.rollback();
        assertEquals("poisoned order", receiveText(client.transactedSession().createConsumer(deadLetters)));
        consumer.close();
        sendAll(client.session(), orders, numbered(2));
        send(session, orders, "not committed");
        send(session, invoices, "not committed");
        client.roundTrip();

        broker.crash();
        assertTrue(holds(broker, "fast", "billed order") && !holds(broker, "kahadb", "billed order"));
        assertTrue(holds(broker, "kahadb", "the invoice") && holds(broker, "slow", "poisoned order"));
        broker.start();

        assertQueueHolds(orders, numbered(2));
        assertQueueHolds(invoices, List.of("the invoice"));
        assertQueueHolds(deadLetters, List.of("poisoned order"));
    }

    @Test
    void aDeletedDestinationTakesItsDirectoryWithIt() throws Exception {
        Path each = start().dataDirectory().resolve("kahadb");
        Client client = connect();
        Session session = client.session();
        send(session, invoices, "the invoice");
        session.close();
        assertTrue(hasInvoices(each));

        client.connection().destroyDestination(queueNamed("invoices"));

        Await.until("its directory has gone", () -> !hasInvoices(each));
    }

    private static boolean hasInvoices(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.anyMatch(each -> each.getFileName().toString().contains("invoices"));
        }
    }

    private static boolean holds(Broker broker, String disk, String text) throws IOException {
        try (Stream<Path> files = Files.walk(broker.dataDirectory().resolve(disk))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                if (Files.readString(file, StandardCharsets.ISO_8859_1).contains(text)) {
                    return true;
                }
            }
            return false;
        }
    }
}
