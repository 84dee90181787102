package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.Destination;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Dead letters that go to a topic, or to a queue for each durable subscription. */
class DeadLetterTopicTest extends InteropTest {
    private static final String NO_REDELIVERY = "jms.redeliveryPolicy.maximumRedeliveries=0";

    private static XmlConfig config() {
        return new XmlConfig()
            .policy("queue", "own.>", "", individual("useQueueForQueueMessages='false'"))
            .policy("topic", "own.>", "", individual("useQueueForTopicMessages='false'"))
            .policy("queue", "shared.>", "", "<deadLetterStrategy><sharedDeadLetterStrategy><deadLetterQueue>"
                + "<topic physicalName='dead'/></deadLetterQueue></sharedDeadLetterStrategy></deadLetterStrategy>")
            .policy("topic", "each.>", "", individual("destinationPerDurableSubscriber='true' enableAudit='false'"));
    }

    private static String individual(String attributes) {
        return "<deadLetterStrategy><individualDeadLetterStrategy " + attributes + "/></deadLetterStrategy>";
    }

    @BeforeEach
    void useTheDeadLetterBroker() throws Exception {
        useSharedBroker("dead-letter-topics", DeadLetterTopicTest::config);
    }

    @ParameterizedTest(name = "{0} to {1}")
    @CsvSource({"own.orders, ActiveMQ.DLQ.Queue.own.orders", "shared.orders, dead"})
    void aQueuesDeadLettersArePublished(String source, String target) throws Exception {
        queue = new ActiveMQQueue(source);
        MessageConsumer watcher = connect().consumer(new ActiveMQTopic(target));
        Session session = connect(NO_REDELIVERY).transactedSession();
        MessageConsumer consumer = session.createConsumer(queue);
        send(connect().session(), queue, "poison");

        receive(consumer);
        session.rollback();

        assertDeadLetter(queue, receive(watcher));
        session.close();
        assertQueueHolds(queue, List.of());
        assertQueueHolds(new ActiveMQQueue(target), List.of());
    }

    @Test
    void aDurableSubscriptionsDeadLettersWaitForADurableWatcher() throws Exception {
        topic = new ActiveMQTopic("own.news");
        Topic target = new ActiveMQTopic("ActiveMQ.DLQ.Topic.own.news");
        Client client = connectWithClientId(NO_REDELIVERY);
        client.durableSubscriber(target, "watcher", null).close();
        Session session = client.transactedSession();
        MessageConsumer subscriber = session.createDurableSubscriber(topic, "news");
        send(connect().session(), topic, "poison");

        receive(subscriber);
        session.rollback();

        assertDeadLetter(topic, receive(client.durableSubscriber(target, "watcher", null)));
    }

    @Test
    void eachDurableSubscriptionHasAQueueNamedAfterItsClientIdAndName() throws Exception {
        topic = new ActiveMQTopic("each.news");
        List<String> names = List.of("billing", "shipping");
        Client client = connect("jms.clientID=shop", NO_REDELIVERY);
        for (String name : names) {
            client.durableSubscriber(topic, name, null).close();
        }
        send(connect().session(), topic, "poison");

        for (String name : names) {
            Session session = client.transactedSession();
            receive(session.createDurableSubscriber(topic, name));
            session.rollback();
        }

        for (String name : names) {
            Queue target = new ActiveMQQueue("ActiveMQ.DLQ.Topic.each.news.shop:" + name);
            assertDeadLetter(topic, receive(connect().consumer(target)));
        }
    }

    private static void assertDeadLetter(Destination source, Message dead) throws JMSException {
        assertEquals("poison", text(dead));
        assertEquals(source, ((ActiveMQMessage) dead).getOriginalDestination());
        assertTrue(dead.propertyExists("dlqDeliveryFailureCause"));
    }
}
