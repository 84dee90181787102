package org.ferrymq.bench.load;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Session;

/** What to send, and where. A {@code commitEvery} of 0 means auto-acknowledge and no transactions. */
record Workload(String client, String url, boolean topic, boolean persistent, int producers, int consumers,
        int commitEvery, int bodyBytes) {

    /** Reads {@code name=value} arguments, one for each component. */
    static Workload parse(String... arguments) {
        Arguments values = new Arguments(arguments);
        return new Workload(
                values.text("client"),
                values.text("url"),
                Boolean.parseBoolean(values.text("topic")),
                Boolean.parseBoolean(values.text("persistent")),
                values.number("producers"),
                values.number("consumers"),
                values.number("commitEvery"),
                values.number("bodyBytes"));
    }

    boolean transacted() {
        return commitEvery > 0;
    }

    /** Each client keeps its default settings. */
    ConnectionFactory connectionFactory() {
        return switch (client) {
            case "classic" -> new org.apache.activemq.ActiveMQConnectionFactory(url);
            case "artemis" -> new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url);
            case "qpid" -> new org.apache.qpid.jms.JmsConnectionFactory(url);
            default -> throw new IllegalArgumentException(
                    "client '" + client + "' is unknown; use classic, artemis or qpid");
        };
    }

    Session createSession(Connection connection) throws JMSException {
        int mode = transacted() ? Session.SESSION_TRANSACTED : Session.AUTO_ACKNOWLEDGE;
        return connection.createSession(transacted(), mode);
    }

    Destination destination(Session session) throws JMSException {
        return topic ? session.createTopic("bench") : session.createQueue("bench");
    }
}
