package org.ferrymq.bench.load;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Session;
import java.util.HashMap;
import java.util.Map;

/** What to send, and where. A {@code commitEvery} of 0 means auto-acknowledge and no transactions. */
record Workload(String client, String url, boolean topic, boolean persistent, int producers, int consumers,
        int commitEvery, int bodyBytes) {

    /** Reads {@code name=value} arguments, one for each component. */
    static Workload parse(String... arguments) {
        Map<String, String> values = new HashMap<>();
        for (String argument : arguments) {
            String[] parts = argument.split("=", 2);
            values.put(parts[0], parts.length == 2 ? parts[1] : null);
        }
        return new Workload(
                required(values, "client"),
                required(values, "url"),
                Boolean.parseBoolean(required(values, "topic")),
                Boolean.parseBoolean(required(values, "persistent")),
                Integer.parseInt(required(values, "producers")),
                Integer.parseInt(required(values, "consumers")),
                Integer.parseInt(required(values, "commitEvery")),
                Integer.parseInt(required(values, "bodyBytes")));
    }

    private static String required(Map<String, String> values, String name) {
        String value = values.get(name);
        if (value == null) {
            throw new IllegalArgumentException("argument '" + name + "' is missing; pass " + name + "=VALUE");
        }
        return value;
    }

    boolean transacted() {
        return commitEvery > 0;
    }

    /** Each client keeps its default settings. */
    ConnectionFactory connectionFactory() {
        return switch (client) {
            case "classic" -> new org.apache.activemq.ActiveMQConnectionFactory(url);
            case "artemis" -> new org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory(url);
            default -> throw new IllegalArgumentException("client '" + client + "' is unknown; use classic or artemis");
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
