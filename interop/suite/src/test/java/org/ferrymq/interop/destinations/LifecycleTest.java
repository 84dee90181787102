package org.ferrymq.interop.destinations;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.Broker;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Destinations that the configuration declares, and destinations that a client destroys. */
class LifecycleTest extends InteropTest {
    @Test
    void aDeclaredConsumerQueueGetsCopiesBeforeAnyConsumer() throws Exception {
        startBroker(new XmlConfig()
            .destination("queue", "Consumer.declared.VirtualTopic.orders")
            .destination("topic", topic.getTopicName()));

        send(connect().session(), new ActiveMQTopic("VirtualTopic.orders"), "early");

        assertQueueHolds(new ActiveMQQueue("Consumer.declared.VirtualTopic.orders"), List.of("early"));
        assertQueueHolds(new ActiveMQQueue("Consumer.undeclared.VirtualTopic.orders"), List.of());
        assertNothingMore(connect().consumer(topic), topic);
    }

    @ParameterizedTest(name = "restart: {0}")
    @ValueSource(booleans = {false, true})
    void aDestroyedQueueLosesItsMessagesAndCanBeUsedAgain(boolean restart) throws Exception {
        Broker broker = restart ? startBroker(new XmlConfig()) : broker();
        Client client = connect();
        sendAll(client.session(), queue, numbered(3));

        client.connection().destroyDestination(queue);

        send(client.session(), queue, "afterwards");
        if (restart) {
            broker.restart();
        }
        assertQueueHolds(queue, List.of("afterwards"));
    }

    @Test
    void aDestinationWithAConsumerIsNotDestroyed() throws Exception {
        Client client = connect();
        for (ActiveMQDestination destination : List.of(queue, topic)) {
            MessageConsumer consumer = connect().consumer(destination);

            assertThrowsExactly(JMSException.class, () -> client.connection().destroyDestination(destination));

            assertNothingMore(consumer, destination);
        }
    }

    @Test
    void destroyingWhatDoesNotExistSucceeds() throws Exception {
        Client client = connect();

        client.connection().destroyDestination(queue);
        client.connection().destroyDestination(topic);
    }

    @Test
    void aDestroyedConsumerQueueGetsNoMoreCopies() throws Exception {
        Topic virtual = new ActiveMQTopic("VirtualTopic." + topic.getTopicName());
        ActiveMQQueue copies = new ActiveMQQueue("Consumer.gone." + virtual.getTopicName());
        Client client = connect();
        client.consumer(copies).close();

        client.connection().destroyDestination(copies);

        send(client.session(), virtual, "for nobody");
        assertQueueHolds(copies, List.of());
    }
}
