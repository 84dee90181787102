package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;

/** Times how soon a consumer gets one message that lies behind a backlog, from the call that opens the consumer. */
final class Lookups {
    /** The producer of the messages that are looked for, which no backlog has. */
    private static final int WANTED = -1;
    private static final int WARM_UP_REPLIES = 20;
    private static final int HIGHEST_PRIORITY = 9;

    private Lookups() {
    }

    /** Loads the client's classes, so that no figure pays for that. */
    static void warm(Client client) throws JMSException {
        correlate(client, new Backlog(client, "warm-up", false, Body.USUAL_BYTES), WARM_UP_REPLIES, new Figures());
    }

    /** Adds messages with properties that a selector has to look at. */
    static void bury(Backlog backlog, int count) throws InterruptedException {
        backlog.fill(count, (message, body) -> {
            message.setStringProperty("colour", "blue");
            message.setStringProperty("customer", "customer-" + body.sequence());
            message.setIntProperty("quantity", body.sequence());
        });
    }

    static void select(Client client, Backlog backlog, Figures figures) throws JMSException {
        try (Connection connection = client.connect()) {
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            Destination queue = backlog.destination(session);
            Body body = new Body(WANTED, 0);
            Message message = body.toMessage(session, Body.USUAL_BYTES);
            message.setStringProperty("colour", "red");
            session.createProducer(queue).send(message);
            figures.put("found_ms", find(session, queue, "colour = 'red'", body));
        }
    }

    static void overtake(Client client, Backlog backlog, Figures figures) throws JMSException {
        try (Connection connection = client.connect()) {
            Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
            Destination queue = backlog.destination(session);
            Body urgent = new Body(WANTED, 0);
            session.createProducer(queue)
                    .send(urgent.toMessage(session, Body.USUAL_BYTES), DeliveryMode.PERSISTENT, HIGHEST_PRIORITY, 0);
            session.commit();

            long startNanos = System.nanoTime();
            MessageConsumer consumer = session.createConsumer(queue);
            int ahead = 0;
            Message message = Client.receive(consumer, "the urgent message");
            while (message.getJMSPriority() != HIGHEST_PRIORITY) {
                backlog.accept(message, session);
                ahead++;
                message = Client.receive(consumer, "the urgent message");
            }
            figures.put("found_ms", Figures.millisSince(startNanos));
            figures.put("ahead", ahead);
            urgent.expect(message);
            session.commit();
        }
    }

    static void abandon(Backlog backlog, int count) throws InterruptedException {
        backlog.fill(count,
                (message, body) -> message.setJMSCorrelationID("gone-" + body.producer() + "-" + body.sequence()));
    }

    /** Each reply is in the queue before its consumer opens, so the broker has to search. */
    static void correlate(Client client, Backlog backlog, int count, Figures figures) throws JMSException {
        try (Connection connection = client.connect()) {
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            Destination queue = backlog.destination(session);
            MessageProducer producer = session.createProducer(queue);
            double[] millis = new double[count];
            for (int request = 0; request < count; request++) {
                Body body = new Body(WANTED, request);
                Message reply = body.toMessage(session, Body.USUAL_BYTES);
                reply.setJMSCorrelationID("request-" + request);
                producer.send(reply);
                millis[request] = find(session, queue, "JMSCorrelationID = 'request-" + request + "'", body);
            }
            figures.putSpread(millis);
        }
    }

    /** Waits without limit: a broker that never finds the message is unfinished, and has lost nothing. */
    private static double find(Session session, Destination queue, String selector, Body body) throws JMSException {
        long startNanos = System.nanoTime();
        try (MessageConsumer consumer = session.createConsumer(queue, selector)) {
            Message message = consumer.receive();
            double millis = Figures.millisSince(startNanos);
            if (message == null) {
                throw new IllegalStateException("the connection ended while waiting for " + selector);
            }
            body.expect(message);
            return millis;
        }
    }
}
