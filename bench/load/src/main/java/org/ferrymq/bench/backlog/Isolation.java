package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.bench.load.LoadMain;

/** Clogs one destination, and times messages through another. */
final class Isolation {
    private static final long STALL_MILLIS = 1000;

    private Isolation() {
    }

    /** Sends non-persistent messages. Returns once all are sent or the producer is held, which then goes on waiting. */
    static void flood(Client client, Backlog backlog, int count, Figures figures) throws InterruptedException {
        backlog.expectFlood(count);
        AtomicInteger sent = new AtomicInteger();
        Thread sender = new Thread(() -> {
            try (Connection connection = client.connectForFlood()) {
                Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
                MessageProducer producer = session.createProducer(backlog.destination(session));
                producer.setDeliveryMode(DeliveryMode.NON_PERSISTENT);
                while (sent.get() < count) {
                    producer.send(new Body(0, sent.get()).toMessage(session, Body.USUAL_BYTES));
                    sent.incrementAndGet();
                }
            } catch (JMSException e) {
                LoadMain.fail(e);
            }
        });
        sender.start();
        int before;
        do {
            before = sent.get();
            sender.join(STALL_MILLIS);
        } while (sender.isAlive() && (before == 0 || sent.get() > before));
        figures.put("taken_percent", 100.0 * sent.get() / count);
    }

    /** Sends one persistent message at a time, and times it from the send call to its receipt. */
    static void probe(Client client, int count, Figures figures) throws JMSException {
        try (Connection sending = client.connect(); Connection receiving = client.connect()) {
            Session inbound = receiving.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageConsumer consumer = inbound.createConsumer(inbound.createQueue("probe"));
            Session outbound = sending.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageProducer producer = outbound.createProducer(outbound.createQueue("probe"));
            double[] millis = new double[count];
            for (int sequence = 0; sequence < count; sequence++) {
                Body body = new Body(0, sequence);
                Message message = body.toMessage(outbound, Body.USUAL_BYTES);
                long startNanos = System.nanoTime();
                producer.send(message);
                Message arrived = Client.receive(consumer, "probe " + sequence);
                millis[sequence] = Figures.millisSince(startNanos);
                body.expect(arrived);
            }
            figures.putSpread(millis);
        }
    }
}
