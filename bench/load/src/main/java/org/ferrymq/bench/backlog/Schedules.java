package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.ferrymq.bench.load.LoadMain;

/** Schedules messages for next year, and times those that fall due meanwhile. */
final class Schedules {
    private static final long YEAR_MILLIS = Duration.ofDays(365).toMillis();
    /** The producer of the messages that fall due, which no backlog has. */
    private static final int DUE = -1;
    /** The first is due once there has been time to send them all. */
    private static final long LEAD_MILLIS = 300;
    private static final long LEAD_MILLIS_PER_SEND = 3;
    private static final long EXTRA_WAIT_MILLIS = 100;

    private Schedules() {
    }

    static void postpone(Client client, Backlog backlog, int count) throws InterruptedException {
        backlog.fill(count,
                (message, body) -> client.schedule(message, System.currentTimeMillis(), YEAR_MILLIS + body.sequence()));
    }

    /** Sends outside transactions, in which a delay would start at the commit. */
    static void fire(Client client, Backlog backlog, int count, Figures figures) throws Exception {
        Timetable timetable = new Timetable(count);
        try (Connection sending = client.connect(); Connection receiving = client.connect()) {
            Session inbound = receiving.createSession(false, Session.DUPS_OK_ACKNOWLEDGE);
            MessageConsumer consumer = inbound.createConsumer(backlog.destination(inbound));
            Session outbound = sending.createSession(false, Session.AUTO_ACKNOWLEDGE);
            MessageProducer producer = outbound.createProducer(backlog.destination(outbound));
            FutureTask<Void> arrivals = new FutureTask<>(() -> collect(consumer, count, timetable), null);
            new Thread(arrivals).start();

            long firstDue = System.currentTimeMillis() + LEAD_MILLIS + LEAD_MILLIS_PER_SEND * count;
            for (int sequence = 0; sequence < count; sequence++) {
                Message message = new Body(DUE, sequence).toMessage(outbound, Body.USUAL_BYTES);
                long now = System.currentTimeMillis();
                long delay = Math.max(1, firstDue + sequence - now);
                client.schedule(message, now, delay);
                producer.send(message);
                timetable.due(sequence, now + delay, System.currentTimeMillis() + delay);
            }
            arrivals.get();
        }
        figures.put("early", timetable.early());
        figures.put("overtaken", timetable.overtaken());
        figures.putSpread(timetable.lateness());
    }

    private static void collect(MessageConsumer consumer, int count, Timetable timetable) {
        try {
            for (int index = 0; index < count; index++) {
                note(Client.receive(consumer, "scheduled message " + (index + 1) + " of " + count), timetable);
            }
            Message extra = consumer.receive(EXTRA_WAIT_MILLIS);
            if (extra != null) {
                note(extra, timetable);
            }
        } catch (JMSException | IllegalStateException e) {
            LoadMain.fail(e);
        }
    }

    private static void note(Message message, Timetable timetable) throws JMSException {
        long now = System.currentTimeMillis();
        Body body = Body.of(message, Body.USUAL_BYTES);
        if (body.producer() != DUE) {
            throw new IllegalStateException("early: " + body + " was scheduled for next year");
        }
        timetable.arrived(body.sequence(), now);
    }
}
