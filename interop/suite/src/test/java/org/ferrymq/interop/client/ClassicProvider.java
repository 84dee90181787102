package org.ferrymq.interop.client;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import java.io.IOException;
import java.net.Socket;
import java.util.List;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Connector;

/** ActiveMQ Classic's client, which speaks OpenWire. */
public final class ClassicProvider implements Provider {
    @Override
    public void deleteQueue(Connection connection, String name) throws JMSException {
        ((ActiveMQConnection) connection).destroyDestination(new ActiveMQQueue(name));
    }

    @Override
    public Connector connector() {
        return Connector.onFreePort("openwire", "tcp");
    }

    @Override
    public ConnectionFactory factory(String url) {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(url);
        factory.setTrustedPackages(List.of("java.lang", "java.util"));
        factory.getRedeliveryPolicy().setInitialRedeliveryDelay(0);
        factory.getRedeliveryPolicy().setRedeliveryDelay(0);
        return factory;
    }

    @Override
    public ActiveMQQueue queue(String name) {
        return new ActiveMQQueue(name);
    }

    @Override
    public ActiveMQTopic topic(String name) {
        return new ActiveMQTopic(name);
    }

    @Override
    public int individualAcknowledge() {
        return ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE;
    }

    @Override
    public String asyncSends() {
        return "jms.useAsyncSend=true";
    }

    @Override
    public String syncSends() {
        return "jms.alwaysSyncSend=true";
    }

    @Override
    public String maxRedeliveries(int count) {
        return "jms.redeliveryPolicy.maximumRedeliveries=" + count;
    }

    @Override
    public String plainBuffer() {
        return "jms.messagePrioritySupported=false&jms.consumerExpiryCheckEnabled=false";
    }

    @Override
    public int prefetched(MessageConsumer consumer) {
        return ((ActiveMQMessageConsumer) consumer).getMessageSize();
    }

    @Override
    public void breakSocket(Connection connection) throws IOException {
        ((ActiveMQConnection) connection).getTransport().narrow(Socket.class).close();
    }
}
