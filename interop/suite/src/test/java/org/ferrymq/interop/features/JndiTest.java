package org.ferrymq.interop.features;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Connection;
import jakarta.jms.ConnectionFactory;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.Map;
import java.util.Properties;
import javax.naming.Context;
import javax.naming.InitialContext;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** Factories and destinations that an application looks up, as it does with a jndi.properties file. */
class JndiTest extends InteropTest {
    @Test
    void aNamedFactoryAndANamedQueueReachTheBroker() throws Exception {
        Context context = context(Map.of(
            "connectionFactoryNames", "orders, billing",
            "connection.billing.clientID", queue.getPhysicalName(),
            "queue.incoming", queue.getPhysicalName()));

        try (Connection orders = open(context, "orders"); Connection billing = open(context, "billing")) {
            send(session(orders), (Queue) context.lookup("incoming"), "m0");
            send(session(billing), (Queue) context.lookup("incoming"), "m1");
            assertFalse(canConnectTo(broker().url(), "jms.clientID=" + queue.getPhysicalName()));
        }

        assertQueueHolds(queue, numbered(2));
    }

    @Test
    void aNamedTopicAndADynamicTopicAreTheSameTopic() throws Exception {
        Context context = context(Map.of("topic.news", topic.getPhysicalName()));

        try (Connection connection = open(context, "TopicConnectionFactory")) {
            MessageConsumer named = session(connection).createConsumer((Topic) context.lookup("news"));
            MessageConsumer plain = connect().consumer(topic);
            send(session(connection), (Topic) context.lookup("dynamicTopics/" + topic.getPhysicalName()), "m0");

            assertEquals("m0", receiveText(named));
            assertEquals("m0", receiveText(plain));
        }
    }

    @Test
    void aDynamicQueueNeedsNoDeclaration() throws Exception {
        Context context = context(Map.of());
        send(connect().session(), queue, "m0");

        try (Connection connection = open(context, "ConnectionFactory")) {
            Queue dynamic = (Queue) context.lookup("dynamicQueues/" + queue.getPhysicalName());

            assertEquals("m0", receiveText(session(connection).createConsumer(dynamic)));
        }
    }

    private Context context(Map<String, String> entries) throws Exception {
        Properties environment = new Properties();
        environment.put(Context.INITIAL_CONTEXT_FACTORY, "org.apache.activemq.jndi.ActiveMQInitialContextFactory");
        environment.put(Context.PROVIDER_URL, broker().url());
        environment.putAll(entries);
        return new InitialContext(environment);
    }

    private static Connection open(Context context, String factory) throws Exception {
        Connection connection = ((ConnectionFactory) context.lookup(factory)).createConnection();
        connection.start();
        return connection;
    }

    private static Session session(Connection connection) throws JMSException {
        return connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    }
}
