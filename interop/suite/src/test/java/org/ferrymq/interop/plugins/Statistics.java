package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.Enumeration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;

/** Asks the statisticsBrokerPlugin. */
final class Statistics {
    static final String CORRELATION_ID = "question";
    static final String END_WITH_NULL = "ActiveMQ.Statistics.Destination.List.End.With.Null";

    private final Session session;

    Statistics(Session session) {
        this.session = session;
    }

    /** The replies to a request that has these properties, each set to true. */
    List<MapMessage> ask(Destination subject, String... flags) throws JMSException {
        Queue replyTo = session.createTemporaryQueue();
        Message request = session.createMessage();
        request.setJMSReplyTo(replyTo);
        request.setJMSCorrelationID(CORRELATION_ID);
        for (String flag : flags) {
            request.setBooleanProperty(flag, true);
        }
        try (MessageConsumer consumer = session.createConsumer(replyTo);
            MessageProducer producer = session.createProducer(null)) {
            producer.send(subject, request);
            // All replies are queued by the time the request is confirmed, so this comes last.
            sendAll(session, replyTo, DeliveryMode.NON_PERSISTENT, List.of("end"));
            List<MapMessage> replies = new ArrayList<>();
            while (receive(consumer) instanceof MapMessage reply) {
                replies.add(reply);
            }
            return replies;
        }
    }

    Map<String, Object> broker(String... flags) throws JMSException {
        return only(ask(new ActiveMQQueue("ActiveMQ.Statistics.Broker"), flags));
    }

    Map<String, Object> of(ActiveMQDestination destination, String... flags) throws JMSException {
        return only(ask(about(destination), flags));
    }

    Set<String> names(ActiveMQDestination pattern) throws JMSException {
        Set<String> names = new HashSet<>();
        for (MapMessage reply : ask(about(pattern))) {
            assertTrue(names.add(reply.getString("destinationName")), "each destination has one reply");
        }
        return names;
    }

    /** A request about queues goes to a queue, and one about topics to a topic. */
    static Destination about(ActiveMQDestination destination) {
        return destination.createDestination("ActiveMQ.Statistics.Destination." + destination.getPhysicalName());
    }

    static Map<String, Object> entries(MapMessage reply) throws JMSException {
        Map<String, Object> entries = new TreeMap<>();
        for (Enumeration<?> names = reply.getMapNames(); names.hasMoreElements();) {
            String name = (String) names.nextElement();
            entries.put(name, reply.getObject(name));
        }
        return entries;
    }

    /** Checks these entries, with their Java types, and passes over the others. */
    static void assertHas(Map<String, ?> expected, Map<String, Object> entries) {
        expected.forEach((name, value) -> assertEquals(value, entries.get(name), name));
    }

    static void assertTypes(Class<?> type, String names, Map<String, Object> entries) {
        for (String name : names.split(" ")) {
            assertInstanceOf(type, entries.get(name), name);
        }
    }

    private static Map<String, Object> only(List<MapMessage> replies) throws JMSException {
        assertEquals(1, replies.size(), "replies");
        return entries(replies.get(0));
    }
}
