package org.ferrymq.bench.backlog;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;

/** Hides how the two client libraries differ. Their time-outs are off: a case has one limit, which xtask keeps. */
final class Client {
    private static final String CLASSIC_OPTIONS = "?wireFormat.maxInactivityDuration=0";
    private static final String ARTEMIS_OPTIONS = "?connectionTTL=-1&clientFailureCheckPeriod=-1&callTimeout=3600000";
    private static final long SILENCE_MILLIS = 120_000;

    private final boolean artemis;
    private final ConnectionFactory factory;
    private final ConnectionFactory floodFactory;

    Client(String library, String url) {
        artemis = library.equals("artemis");
        if (artemis) {
            factory = new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url + ARTEMIS_OPTIONS);
            floodFactory = factory;
        } else {
            factory = new org.apache.activemq.ActiveMQConnectionFactory(url + CLASSIC_OPTIONS);
            floodFactory = new org.apache.activemq.ActiveMQConnectionFactory(
                    url + CLASSIC_OPTIONS + "&jms.alwaysSyncSend=true");
        }
    }

    Connection connect() throws JMSException {
        Connection connection = factory.createConnection();
        connection.start();
        return connection;
    }

    /** What it rolls back is a dead letter at once. Only Classic's client can do that. */
    Connection connectToReject() throws JMSException {
        Connection connection = connect();
        ((org.apache.activemq.ActiveMQConnection) connection).getRedeliveryPolicy().setMaximumRedeliveries(0);
        return connection;
    }

    Connection connectAs(String clientId) throws JMSException {
        Connection connection = factory.createConnection();
        connection.setClientID(clientId);
        connection.start();
        return connection;
    }

    /** Its sends wait as soon as the broker pushes back. With a producer window, Classic would reorder them. */
    Connection connectForFlood() throws JMSException {
        return floodFactory.createConnection();
    }

    /** Classic's property is a delay, so the broker's due time is later by as long as the send takes. */
    void schedule(Message message, long nowMillis, long delayMillis) throws JMSException {
        if (artemis) {
            message.setLongProperty("_AMQ_SCHED_DELIVERY", nowMillis + delayMillis);
        } else {
            message.setLongProperty("AMQ_SCHEDULED_DELAY", delayMillis);
        }
    }

    /** The next message, which nothing should hold up. */
    static Message receive(MessageConsumer consumer, String what) throws JMSException {
        Message message = consumer.receive(SILENCE_MILLIS);
        if (message == null) {
            throw new IllegalStateException("loss: " + what + " did not arrive in " + SILENCE_MILLIS / 1000 + " s");
        }
        return message;
    }
}
