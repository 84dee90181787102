package org.ferrymq.interop.client;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import org.ferrymq.interop.broker.Connector;

/** What differs between JMS clients. The build names the one under test; an option is a URL's "name=value". */
public interface Provider {
    static Provider underTest() {
        try {
            return (Provider) Class.forName(System.getProperty("interop.provider")).getConstructor().newInstance();
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError("the build names no usable client in interop.provider", missing);
        }
    }

    default boolean speaksCore() {
        return false;
    }

    default boolean speaksAmqp() {
        return false;
    }

    /** AMQP has no way to. A refusal is a JMSSecurityException. */
    default void deleteQueue(Connection connection, String name) throws JMSException {
        throw new UnsupportedOperationException("this client cannot delete a queue");
    }

    default long ingressTime(Message message) throws JMSException {
        return message.getLongProperty("_AMQ_INGRESS_TIMESTAMP");
    }

    /** A connector for this client's protocol. */
    Connector connector();

    /** A factory whose connections deserialise the JDK's types and redeliver without delay. */
    ConnectionFactory factory(String url);

    Queue queue(String name);

    Topic topic(String name);

    /** The session mode in which acknowledge() covers one message. */
    int individualAcknowledge();

    default String clientId(String id) {
        return "jms.clientID=" + id;
    }

    /** Sets the prefetch of every kind of consumer. */
    default String prefetch(int messages) {
        return "jms.prefetchPolicy.all=" + messages;
    }

    /** Makes no send wait for the broker. */
    String asyncSends();

    /** Makes every send wait for the broker. */
    String syncSends();

    /** Makes the client reject a message that has come back more often than this; -1 is never. */
    String maxRedeliveries(int count);

    /** Keeps the client from sorting its buffer by priority and from dropping what has expired. */
    String plainBuffer();

    /** How many messages lie unread in the consumer's buffer. */
    int prefetched(MessageConsumer consumer);

    /** Closes the connection's socket without a goodbye. */
    void breakSocket(Connection connection) throws Exception;
}
