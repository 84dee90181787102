package org.ferrymq.interop.destinations;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What is sent to the topic VirtualTopic.X is copied to every queue named Consumer.*.VirtualTopic.X. */
class VirtualTopicTest extends InteropTest {
    private Queue billing;
    private Queue shipping;

    @BeforeEach
    void nameVirtualTopic() {
        topic = new ActiveMQTopic("VirtualTopic." + topic.getPhysicalName());
        billing = new ActiveMQQueue("Consumer.billing." + topic.getPhysicalName());
        shipping = new ActiveMQQueue("Consumer.shipping." + topic.getPhysicalName());
    }

    @ParameterizedTest(name = "delivery mode {0}")
    @ValueSource(ints = {DeliveryMode.PERSISTENT, DeliveryMode.NON_PERSISTENT})
    void eachQueueGetsACopyAddressedToItself(int deliveryMode) throws Exception {
        Client client = connect();
        Map<Destination, MessageConsumer> consumers = Map.of(
            billing, client.consumer(billing), shipping, client.consumer(shipping), topic, client.consumer(topic));
        Session session = connect().session();
        Message sent = session.createTextMessage("order");

        session.createProducer(topic).send(sent, deliveryMode, Message.DEFAULT_PRIORITY, 0);

        for (Map.Entry<Destination, MessageConsumer> each : consumers.entrySet()) {
            Message copy = receive(each.getValue());
            assertEquals(sent.getJMSMessageID(), copy.getJMSMessageID());
            assertEquals(each.getKey(), copy.getJMSDestination());
            assertEquals(each.getKey() == topic ? null : topic, ((ActiveMQMessage) copy).getOriginalDestination());
        }
    }

    @Test
    void aQueueCollectsFromItsFirstConsumerOnwards() throws Exception {
        Session session = connect().session();
        send(session, topic, "before the queue");
        createQueues();

        sendAll(session, topic, numbered(3));
        send(session, billing, "direct");

        assertQueueHolds(billing, List.of("m0", "m1", "m2", "direct"));
        assertQueueHolds(shipping, numbered(3));
    }

    @Test
    void onlyCommittedSendsAreCopied() throws Exception {
        createQueues();
        Session session = connect().transactedSession();

        send(session, topic, "rolled back");
        session.rollback();
        sendAll(session, topic, numbered(3));
        session.commit();

        assertQueueHolds(billing, numbered(3));
        assertQueueHolds(shipping, numbered(3));
    }

    @Test
    void queuesAndTheirCopiesSurviveACrash() throws Exception {
        Broker broker = startBroker(new XmlConfig());
        createQueues();
        send(connect().session(), topic, "m0");
        assertQueueHolds(billing, List.of("m0"));
        send(connect().session(), topic, "m1");

        broker.crash();
        broker.start();

        send(connect().session(), topic, "m2");
        MessageConsumer consumer = connect().consumer(shipping);
        for (String expected : numbered(3)) {
            Message copy = receive(consumer);
            assertEquals(expected, text(copy));
            assertEquals(shipping, copy.getJMSDestination());
        }
        assertQueueHolds(billing, numbered(1, 3));
    }

    @Test
    void useVirtualTopicsTurnsTheCopyingOff() throws Exception {
        startBroker(new XmlConfig().attribute("useVirtualTopics", "false"));
        MessageConsumer consumer = connect().consumer(billing);
        MessageConsumer subscriber = connect().consumer(topic);

        send(connect().session(), topic, "news");

        assertEquals("news", receiveText(subscriber));
        assertNothingMore(consumer, billing);
    }

    @Test
    void aQueuesFirstRetroactiveConsumerGetsTheTopicsHistory() throws Exception {
        startBroker(new XmlConfig().policy("topic", "VirtualTopic.>", "", "<subscriptionRecoveryPolicy>"
            + "<fixedCountSubscriptionRecoveryPolicy maximumSize='3'/></subscriptionRecoveryPolicy>"));
        sendAll(connect().session(), topic, numbered(5));
        Queue retroactive = new ActiveMQQueue(billing.getQueueName() + "?consumer.retroactive=true");

        MessageConsumer first = connect().consumer(retroactive);

        assertEquals(numbered(2, 5), receiveTexts(first, 3));
        MessageConsumer second = connect().consumer(retroactive);
        first.close();
        assertNothingMore(second, billing);
        assertQueueHolds(shipping, List.of());
    }

    private void createQueues() throws Exception {
        try (Client client = connect()) {
            client.consumer(billing);
            client.consumer(shipping);
        }
    }
}
