package org.ferrymq.interop.support;

import static org.ferrymq.interop.client.Messages.receive;

import jakarta.jms.Destination;
import jakarta.jms.Message;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import org.ferrymq.interop.client.Client;

/** The base of the tests that run with every JMS client. */
public abstract class JmsTest extends BrokerTest<Queue, Topic> {
    protected static final String DEAD_LETTERS = "ActiveMQ.DLQ";

    @Override
    protected Queue queueNamed(String queueName) {
        return PROVIDER.queue(queueName);
    }

    @Override
    protected Topic topicNamed(String topicName) {
        return PROVIDER.topic(topicName);
    }

    /** A destination as another connection learns of it, which does not show whether it has been deleted. */
    protected Destination passedOn(Destination destination) throws Exception {
        try (Client client = connect()) {
            Session session = client.session();
            Message message = session.createMessage();
            message.setJMSReplyTo(destination);
            session.createProducer(queue("passed-on")).send(message);
            return receive(session.createConsumer(queue("passed-on"))).getJMSReplyTo();
        }
    }

    /** Waits for this message in the dead-letter queue, which the tests share. */
    protected Message deadLetter(Message original) throws Exception {
        String selector = "JMSMessageID = '" + original.getJMSMessageID() + "'";
        return receive(connect().session().createConsumer(queueNamed(DEAD_LETTERS), selector));
    }
}
