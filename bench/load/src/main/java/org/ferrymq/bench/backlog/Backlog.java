package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.Arrays;
import java.util.List;
import org.ferrymq.bench.load.Ledger;

/** One destination, with an account of what was sent to it and what has come back. */
final class Backlog {
    static final Headers PLAIN = (message, body) -> {};

    private static final int TRANSACTION_BYTES = 512 * 1024;
    /** Fewer than the 200 that Classic pages in at a time. */
    private static final int RECEIPTS_PER_COMMIT = 100;
    /** Fewer than a full queue holds, since only a commit makes room for the next. */
    private static final int FLOOD_RECEIPTS_PER_COMMIT = 32;
    private static final long EXTRA_WAIT_MILLIS = 50;

    interface Headers {
        void set(Message message, Body body) throws JMSException;
    }

    private final Client client;
    private final String name;
    private final boolean topic;
    private final int bodyBytes;
    private final int[] sent = new int[Lanes.COUNT];
    private int receiptsPerCommit = RECEIPTS_PER_COMMIT;
    private Ledger ledger = new Ledger(Lanes.COUNT);
    private long received;
    private Connection connection;
    private Session session;
    private MessageConsumer consumer;

    Backlog(Client client, String name, boolean topic, int bodyBytes) {
        this.client = client;
        this.name = name;
        this.topic = topic;
        this.bodyBytes = bodyBytes;
    }

    Destination destination(Session owner) throws JMSException {
        return topic ? owner.createTopic(name) : owner.createQueue(name);
    }

    /** Adds persistent messages. */
    void fill(int count, Headers headers) throws InterruptedException {
        Lanes.run(client, (lane, owner) -> {
            MessageProducer producer = owner.createProducer(destination(owner));
            int sequence = sent[lane];
            for (int index = lane; index < count; index += Lanes.COUNT) {
                Body body = new Body(lane, sequence++);
                Message message = body.toMessage(owner, bodyBytes);
                headers.set(message, body);
                producer.send(message);
                if (sequence % (TRANSACTION_BYTES / bodyBytes) == 0) {
                    owner.commit();
                }
            }
            sent[lane] = sequence;
        });
    }

    /** Makes dead letters of so many, which are still expected to come back. */
    void reject(int count) throws JMSException {
        try (Connection rejecting = client.connectToReject()) {
            Session owner = rejecting.createSession(true, Session.SESSION_TRANSACTED);
            MessageConsumer source = owner.createConsumer(destination(owner));
            for (int number = 1; number <= count; number++) {
                Client.receive(source, "message " + number + " to reject in " + name);
                if (number % RECEIPTS_PER_COMMIT == 0 || number == count) {
                    owner.rollback();
                }
            }
        }
    }

    /** Notes that producer 0 sends this many by itself, perhaps from another process. */
    void expectFlood(int count) {
        sent[0] = count;
        receiptsPerCommit = FLOOD_RECEIPTS_PER_COMMIT;
    }

    /** Opens the consumer, unless it is open. */
    void subscribe() throws JMSException {
        if (connection == null) {
            connection = client.connect();
            session = connection.createSession(true, Session.SESSION_TRANSACTED);
            consumer = session.createConsumer(destination(session));
        }
    }

    void receiveFirst() throws JMSException {
        subscribe();
        accept(Client.receive(consumer, "the first message of " + name), session);
    }

    /** Takes the rest, and checks that each message came once and in its producer's order. */
    void drain() throws JMSException {
        subscribe();
        drain(consumer, session);
        connection.close();
        connection = null;
    }

    void drain(MessageConsumer source, Session owner) throws JMSException {
        long total = Arrays.stream(sent).asLongStream().sum();
        while (received < total) {
            accept(Client.receive(source, "message " + (received + 1) + " of " + total + " in " + name), owner);
        }
        Message extra = source.receive(EXTRA_WAIT_MILLIS);
        if (extra != null) {
            accept(extra, owner);
        }
        owner.commit();
        Ledger.verify(List.of(ledger), sent);
    }

    /** Forgets what has come back, for the next subscriber. */
    void rewind() {
        ledger = new Ledger(Lanes.COUNT);
        received = 0;
    }

    void accept(Message message, Session owner) throws JMSException {
        Body body = Body.of(message, bodyBytes);
        if (body.producer() < 0 || body.producer() >= Lanes.COUNT) {
            throw new IllegalStateException("phantom: " + body + " is not of the backlog of " + name);
        }
        ledger.add(body.producer(), body.sequence());
        if (++received % receiptsPerCommit == 0) {
            owner.commit();
        }
    }
}
