package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.receive;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;

/** A consumer of advisory topics. */
final class Listener {
    private static final String SENTINEL = "sentinel";

    private final Session session;
    private final ActiveMQTopic source;
    private final MessageConsumer consumer;

    Listener(Client client, ActiveMQTopic source, String selector) throws JMSException {
        this.session = client.session();
        this.source = source;
        this.consumer = session.createConsumer(source, selector);
    }

    /** The next message that is not some other listener's sentinel. */
    Advisory next() throws JMSException {
        Message message = receive(consumer);
        return isSentinel(message) ? next() : new Advisory((ActiveMQMessage) message);
    }

    /** The next advisory about this id or destination, for topics on which other tests are heard too. */
    Advisory nextAbout(Object subject) throws JMSException {
        Advisory advisory = next();
        while (!subject.equals(advisory.subject())) {
            advisory = next();
        }
        return advisory;
    }

    /** Everything that arrives before a sentinel, which is sent now to a topic that this listener covers. */
    List<Advisory> drain() throws JMSException {
        String covered = source.getPhysicalName().split(",")[0].replaceAll("[*>]", SENTINEL);
        Message sentinel = session.createMessage();
        sentinel.setJMSType(SENTINEL);
        try (MessageProducer producer = session.createProducer(new ActiveMQTopic(covered))) {
            producer.send(sentinel, DeliveryMode.NON_PERSISTENT, Message.DEFAULT_PRIORITY, 0);
        }
        List<Advisory> earlier = new ArrayList<>();
        Message message = receive(consumer);
        while (!sentinel.getJMSMessageID().equals(message.getJMSMessageID())) {
            if (!isSentinel(message)) {
                earlier.add(new Advisory((ActiveMQMessage) message));
            }
            message = receive(consumer);
        }
        return earlier;
    }

    void assertNothingMore() throws JMSException {
        assertEquals(List.of(), drain());
    }

    void assertNothingMoreAbout(Object... subjects) throws JMSException {
        List<Object> unwanted = Stream.of(subjects).toList();
        assertEquals(List.of(), drain().stream().filter(each -> unwanted.contains(each.subject())).toList());
    }

    private static boolean isSentinel(Message message) throws JMSException {
        return SENTINEL.equals(message.getJMSType());
    }
}
