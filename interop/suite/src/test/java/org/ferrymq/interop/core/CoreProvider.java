package org.ferrymq.interop.core;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import java.lang.reflect.Field;
import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.jms.ActiveMQJMSConstants;
import org.apache.activemq.artemis.core.client.impl.ClientConsumerInternal;
import org.apache.activemq.artemis.core.remoting.impl.netty.NettyConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQMessageConsumer;
import org.apache.activemq.artemis.jms.client.ActiveMQQueue;
import org.apache.activemq.artemis.jms.client.ActiveMQTopic;
import org.apache.activemq.artemis.jms.client.JMSExceptionHelper;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Provider;

/** Artemis's own client, which speaks Core. */
public final class CoreProvider implements Provider {
    /** About what a delivery of a short text takes on the wire. */
    private static final int MESSAGE_BYTES = 300;

    @Override
    public boolean speaksCore() {
        return true;
    }

    @Override
    public void deleteQueue(Connection connection, String name) throws JMSException {
        try {
            ((ActiveMQConnection) connection).getInitialSession().deleteQueue(name);
        } catch (ActiveMQException refused) {
            throw JMSExceptionHelper.convertFromActiveMQException(refused);
        }
    }

    @Override
    public Connector connector() {
        return Connector.onFreePort("core", "tcp");
    }

    @Override
    public ConnectionFactory factory(String url) {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(url);
        factory.setDeserializationAllowList("java.lang,java.util");
        return factory;
    }

    @Override
    public Queue queue(String name) {
        return new ActiveMQQueue(name);
    }

    /** FerryMQ gives Core clients Artemis's usual wildcards. The suite's Artemis is set to Classic's. */
    @Override
    public Topic topic(String name) {
        boolean isArtemis = System.getProperty("interop.broker").equals("artemis");
        return new ActiveMQTopic(isArtemis ? name : name.replace('>', '#'));
    }

    @Override
    public int individualAcknowledge() {
        return ActiveMQJMSConstants.INDIVIDUAL_ACKNOWLEDGE;
    }

    @Override
    public String clientId(String id) {
        return "clientID=" + id;
    }

    /** Core's window is in bytes, so only 0 and 1 are exact. The client asks for half of it. */
    @Override
    public String prefetch(int messages) {
        return "consumerWindowSize=" + (messages <= 1 ? 2 * messages : 2 * messages * MESSAGE_BYTES);
    }

    @Override
    public String asyncSends() {
        return "blockOnDurableSend=false";
    }

    @Override
    public String syncSends() {
        return "blockOnNonDurableSend=true";
    }

    /** This client never rejects a message, and has no option for it. */
    @Override
    public String maxRedeliveries(int count) {
        if (count >= 0) {
            throw new AssertionError("in Core it is the broker that limits redeliveries");
        }
        return "preAcknowledge=false";
    }

    /** This client always sorts its buffer, so it gets none. */
    @Override
    public String plainBuffer() {
        return prefetch(0);
    }

    @Override
    public int prefetched(MessageConsumer consumer) {
        try {
            Field field = ActiveMQMessageConsumer.class.getDeclaredField("consumer");
            field.setAccessible(true);
            return ((ClientConsumerInternal) field.get(consumer)).getBufferSize();
        } catch (ReflectiveOperationException renamed) {
            throw new AssertionError(renamed);
        }
    }

    @Override
    public void breakSocket(Connection connection) {
        Object transport = ((ActiveMQConnection) connection).getSessionFactory().getConnection()
            .getTransportConnection();
        ((NettyConnection) transport).getNettyChannel().close().syncUninterruptibly();
    }
}
