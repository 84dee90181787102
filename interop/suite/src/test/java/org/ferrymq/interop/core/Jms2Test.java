package org.ferrymq.interop.core;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.ConnectionFactory;
import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSConsumer;
import jakarta.jms.JMSContext;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import javax.naming.Context;
import javax.naming.InitialContext;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.FerryMqOnly;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class Jms2Test extends CoreTest {
    @Test
    void aContextFromJndiSendsAndReceives() throws Exception {
        Properties environment = new Properties();
        environment.put(Context.INITIAL_CONTEXT_FACTORY,
            "org.apache.activemq.artemis.jndi.ActiveMQInitialContextFactory");
        environment.put("connectionFactory.Factory", broker().url());
        environment.put("queue.orders", name());
        InitialContext names = new InitialContext(environment);
        try (JMSContext context = ((ConnectionFactory) names.lookup("Factory")).createContext()) {
            context.createProducer().send((Queue) names.lookup("orders"), Map.of("count", 3));
            JMSConsumer consumer = context.createConsumer((Queue) names.lookup("dynamicQueues/" + name()));
            assertEquals(Map.of("count", 3), consumer.receiveBody(Map.class, PATIENCE));
        }
    }

    @Test
    void consumersOfASharedSubscriptionCompeteAndItEndsWithTheLast() throws Exception {
        Session session = connect("consumerWindowSize=0").session();
        MessageConsumer one = session.createSharedConsumer(topic, name());
        MessageConsumer other = connect("consumerWindowSize=0").session().createSharedConsumer(topic, name());
        assertThrows(JMSException.class, () -> session.createSharedConsumer(topic, name(), "a = 1"));
        sendAll(session, topic, numbered(4));
        assertEquals(numbered(2), List.of(receiveText(one), receiveText(other)));
        one.close();
        assertEquals("m2", receiveText(other));
        other.close();
        ClientSession observer = session();
        SimpleString subscription = SimpleString.of("nonDurable." + name());
        Await.until("it has ended", () -> !observer.queueQuery(subscription).isExists());
    }

    @Test
    void aSharedDurableSubscriptionSurvivesAKillUntilItIsRemoved() throws Exception {
        startBroker(new XmlConfig());
        Session before = connect().session();
        before.createSharedDurableConsumer(topic, "a.b", "JMSDeliveryMode = 'PERSISTENT'").close();
        send(before, topic, "m0");
        broker().crash();
        broker().start();
        Session session = connect().session();
        sendAll(session, topic, DeliveryMode.NON_PERSISTENT, List.of("filtered"));
        send(session, topic, "m1");
        MessageConsumer consumer = session.createSharedDurableConsumer(topic, "a.b", "JMSDeliveryMode = 'PERSISTENT'");
        assertEquals(numbered(2), receiveTexts(consumer, 2));
        assertThrows(JMSException.class, () -> session.unsubscribe("a.b"));
        consumer.close();
        session.unsubscribe("a.b");
        assertThrows(InvalidDestinationException.class, () -> session.unsubscribe("a.b"));
    }

    @Test
    @FerryMqOnly
    void aDelayIsRefusedWithoutTheScheduler() throws Exception {
        Session session = connect().session();
        MessageProducer producer = session.createProducer(queue);
        producer.setDeliveryDelay(60_000);
        String cause = assertThrows(JMSException.class, () -> producer.send(session.createMessage())).getMessage();
        assertTrue(cause.contains("scheduler is off"), cause);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDelayedMessageIsOvertakenAndKeepsItsHeaders(boolean isTopic) throws Exception {
        useSharedBroker("delays", () -> new XmlConfig().attribute("schedulerSupport", "true"));
        Destination destination = isTopic ? topic : queue;
        Session session = connect().session();
        MessageConsumer consumer = session.createConsumer(destination);
        MessageProducer producer = session.createProducer(destination);
        producer.setDeliveryDelay(1000);
        producer.setTimeToLive(600_000);
        Message sent = session.createTextMessage("late");
        producer.send(sent);
        send(session, destination, "prompt");

        assertEquals("prompt", receiveText(consumer));
        Message late = receive(consumer);
        assertTrue(System.currentTimeMillis() >= sent.getJMSDeliveryTime());
        assertEquals(
            List.of(sent.getJMSMessageID(), sent.getJMSDeliveryTime(), sent.getJMSTimestamp(), sent.getJMSExpiration()),
            List.of(late.getJMSMessageID(), late.getJMSDeliveryTime(), late.getJMSTimestamp(),
                late.getJMSExpiration()));
    }
}
