package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.Topic;

/** A topic's durable subscribers, which are offline while it is filled. */
final class Durables {
    private static final String CLIENT_ID = "bench";
    /** Draining them all would take far longer than the case. */
    private static final int DRAINED = 10;

    private Durables() {
    }

    static void register(Client client, Backlog backlog, int count) throws JMSException {
        try (Connection connection = client.connectAs(CLIENT_ID)) {
            Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
            for (int index = 0; index < count; index++) {
                open(session, backlog, index).close();
            }
        }
    }

    /** Checks a sample, spread evenly from the first subscriber to the last. */
    static void drain(Client client, Backlog backlog, int count) throws JMSException {
        try (Connection connection = client.connectAs(CLIENT_ID)) {
            Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
            int sample = Math.min(DRAINED, count);
            for (int index = 0; index < sample; index++) {
                try (MessageConsumer consumer = open(session, backlog, index * (count - 1) / Math.max(1, sample - 1))) {
                    backlog.rewind();
                    backlog.drain(consumer, session);
                }
            }
        }
    }

    private static MessageConsumer open(Session session, Backlog backlog, int index) throws JMSException {
        return session.createDurableSubscriber((Topic) backlog.destination(session), "subscriber-" + index);
    }
}
