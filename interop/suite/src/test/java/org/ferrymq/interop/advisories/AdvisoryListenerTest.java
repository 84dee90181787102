package org.ferrymq.interop.advisories;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import jakarta.jms.InvalidDestinationException;
import jakarta.jms.JMSException;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import java.util.Map;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ways to subscribe to advisory topics. */
class AdvisoryListenerTest extends AdvisoryTest {
    @Test
    void aWildcardOverConsumersIsToldOfOldAndNewOnesOfItsKind() throws Exception {
        Client client = connect();
        MessageConsumer old = client.consumer(queue("old"));
        Listener listener = listen("Consumer.Queue.>");
        assertEquals("Consumer.Queue." + queue("old").getPhysicalName(), listener.nextAbout(idOf(old)).topic());

        MessageConsumer fresh = client.consumer(queue);
        MessageConsumer subscriber = client.consumer(topic);

        assertEquals("Consumer.Queue." + queue.getPhysicalName(), listener.nextAbout(idOf(fresh)).topic());
        listener.assertNothingMoreAbout(idOf(old), idOf(fresh), idOf(subscriber));
    }

    @ParameterizedTest
    @ValueSource(strings = {"ActiveMQ.Advisory.>", "ActiveMQ.>", ">"})
    void aWildcardOverEverythingHearsEachEventInOrder(String pattern) throws Exception {
        Listener listener = new Listener(connect(), new ActiveMQTopic(pattern), null);

        Client client = connect();
        MessageConsumer consumer = client.consumer(queue);
        MessageProducer producer = client.session().createProducer(queue);

        assertEquals("Connection", listener.nextAbout(idOf(client)).topic());
        assertEquals("Queue", listener.nextAbout(queue).topic());
        assertEquals("Consumer.Queue." + queue.getPhysicalName(), listener.nextAbout(idOf(consumer)).topic());
        assertEquals("Producer.Queue." + queue.getPhysicalName(), listener.nextAbout(idOf(producer)).topic());
    }

    @Test
    void aWildcardOverEverythingIsNotToldOfWhatExists() throws Exception {
        Client client = connect();
        MessageConsumer consumer = client.consumer(queue);
        MessageProducer producer = client.session().createProducer(queue);

        listen(">").assertNothingMoreAbout(idOf(client), queue, idOf(consumer), idOf(producer));
    }

    @Test
    void aCompositeListenerGetsThePastAndThePresentOfEachPart() throws Exception {
        Client client = connect();
        MessageConsumer consumer = client.consumer(queue);
        String name = queue.getPhysicalName();

        Listener listener = listen("Consumer.Queue." + name, "Producer.Queue." + name);
        assertEquals(idOf(consumer), listener.next().subject());
        MessageProducer producer = client.session().createProducer(queue);

        assertEquals(idOf(producer), listener.next().subject());
        listener.assertNothingMore();
    }

    @Test
    void aSelectorFiltersThePastAndThePresent() throws Exception {
        Client client = connect();
        client.consumer(queue);
        Listener listener = new Listener(connect(), advisoryTopic("Consumer.Queue." + queue.getPhysicalName()),
            "consumerCount > 2 AND JMSType = 'Advisory' AND originBrokerName = '" + XmlConfig.BROKER_NAME + "'");

        client.consumer(queue);
        MessageConsumer third = client.consumer(queue);

        assertEquals(idOf(third), listener.next().subject());
    }

    @Test
    void aListenerWithASmallWindowMissesNothing() throws Exception {
        Listener listener = new Listener(connect("jms.prefetchPolicy.all=1"),
            advisoryTopic("Consumer.Queue." + queue.getPhysicalName()), null);
        Client client = connect();

        for (int count = 1; count <= 20; count++) {
            client.consumer(queue);
        }

        for (int count = 1; count <= 20; count++) {
            assertEquals(Map.of("consumerCount", count), listener.next().details());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"Connection", ">"})
    void aDurableSubscriptionIsRefused(String name) throws Exception {
        Client client = connectWithClientId();

        assertThrowsExactly(JMSException.class, () -> client.durableSubscriber(advisoryTopic(name), "news", null));

        assertThrows(InvalidDestinationException.class, () -> client.session().unsubscribe("news"));
    }
}
