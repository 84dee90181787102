package org.ferrymq.interop.amqp;

import io.netty.channel.Channel;
import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import java.lang.reflect.Field;
import org.apache.qpid.jms.JmsConnection;
import org.apache.qpid.jms.JmsConnectionFactory;
import org.apache.qpid.jms.JmsMessageConsumer;
import org.apache.qpid.jms.JmsQueue;
import org.apache.qpid.jms.JmsTopic;
import org.apache.qpid.jms.message.JmsMessage;
import org.apache.qpid.jms.policy.JmsDefaultDeserializationPolicy;
import org.apache.qpid.jms.provider.amqp.AmqpProvider;
import org.apache.qpid.jms.transports.netty.NettyTcpTransport;
import org.apache.qpid.jms.util.MessageQueue;
import org.ferrymq.interop.broker.Connector;
import org.ferrymq.interop.client.Provider;
import org.ferrymq.interop.support.Await;

/** Qpid JMS, which speaks AMQP 1.0. */
public final class QpidProvider implements Provider {
    private static final int INDIVIDUAL_ACKNOWLEDGE = 101;

    @Override
    public long ingressTime(Message message) {
        return (Long) ((JmsMessage) message).getFacade().getTracingAnnotation("x-opt-ingress-time");
    }

    @Override
    public boolean speaksAmqp() {
        return true;
    }

    @Override
    public Connector connector() {
        return Connector.onFreePort("amqp", "amqp");
    }

    @Override
    public ConnectionFactory factory(String url) {
        JmsConnectionFactory factory = new JmsConnectionFactory(url);
        ((JmsDefaultDeserializationPolicy) factory.getDeserializationPolicy()).setAllowList("java.lang,java.util");
        // The client's own parser knows none of the brokers' extensions.
        factory.setValidateSelector(false);
        factory.setRequestTimeout(Await.PATIENCE.toMillis());
        factory.setCloseTimeout(Await.PATIENCE.toMillis());
        return factory;
    }

    @Override
    public Queue queue(String name) {
        return new JmsQueue(name);
    }

    @Override
    public Topic topic(String name) {
        return new JmsTopic(name);
    }

    @Override
    public int individualAcknowledge() {
        return INDIVIDUAL_ACKNOWLEDGE;
    }

    @Override
    public String asyncSends() {
        return "jms.forceAsyncSend=true";
    }

    @Override
    public String syncSends() {
        return "jms.forceSyncSend=true";
    }

    @Override
    public String maxRedeliveries(int count) {
        return "jms.redeliveryPolicy.outcome=REJECTED&jms.redeliveryPolicy.maxRedeliveries=" + count;
    }

    @Override
    public String plainBuffer() {
        return "jms.localMessagePriority=false&jms.localMessageExpiry=false";
    }

    @Override
    public int prefetched(MessageConsumer consumer) {
        return ((MessageQueue) field(JmsMessageConsumer.class, "messageQueue", consumer)).size();
    }

    @Override
    public void breakSocket(Connection connection) {
        Object transport = field(AmqpProvider.class, "transport", field(JmsConnection.class, "provider", connection));
        ((Channel) field(NettyTcpTransport.class, "channel", transport)).close().syncUninterruptibly();
    }

    // The client shows neither its buffer nor its socket.
    private static Object field(Class<?> type, String name, Object owner) {
        try {
            Field field = type.getDeclaredField(name);
            field.setAccessible(true);
            return field.get(owner);
        } catch (ReflectiveOperationException renamed) {
            throw new AssertionError(renamed);
        }
    }
}
