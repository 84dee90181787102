package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertFalse;

import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.DestinationInfo;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The removal of destinations that nobody uses, as the destination advisory topics announce it. */
class InactiveDestinationTest extends InteropTest {
    private static final String COLLECTED = "gcInactiveDestinations='true' inactiveTimeoutBeforeGC='100'";

    private final List<ActiveMQDestination> removed = new CopyOnWriteArrayList<>();

    @BeforeEach
    void watchRemovals() throws Exception {
        useSharedBroker("inactive-destinations", () -> new XmlConfig()
            .attribute("schedulePeriodForDestinationPurge", "50")
            .policy("queue", "gc.>", COLLECTED, "")
            .policy("topic", "gc.>", COLLECTED, "")
            .policy("queue", "misspelt.>", "gcInactiveDestinations='true' inactiveTimoutBeforeGC='100'", "")
            .policy("queue", "patient.>", "gcInactiveDestinations='true' inactiveTimeoutBeforeGC='600000'", "")
            .policy("queue", "off.>", "inactiveTimeoutBeforeGC='100'", ""));
        queue = new ActiveMQQueue("gc." + queue.getPhysicalName());
        topic = new ActiveMQTopic("gc." + topic.getPhysicalName());
        for (String kind : List.of("Queue", "Topic")) {
            connect().consumer(new ActiveMQTopic("ActiveMQ.Advisory." + kind)).setMessageListener(advisory -> {
                DestinationInfo info = (DestinationInfo) ((ActiveMQMessage) advisory).getDataStructure();
                if (info.isRemoveOperation()) {
                    removed.add(info.getDestination());
                }
            });
        }
    }

    @Test
    void aRemovedQueueCanBeUsedAgain() throws Exception {
        create(queue);
        awaitRemovalOf(queue);

        send(connect().session(), queue, "again");

        assertQueueHolds(queue, List.of("again"));
    }

    @Test
    void theMisspeltTimeoutCountsToo() throws Exception {
        ActiveMQQueue misspelt = new ActiveMQQueue("misspelt.queue");

        create(misspelt);

        awaitRemovalOf(misspelt);
    }

    @ParameterizedTest
    @ValueSource(strings = {"patient.queue", "off.queue"})
    void aQueueStaysUntilItsTimeoutAndUnlessItsPolicyAsks(String name) throws Exception {
        create(new ActiveMQQueue(name));

        assertOutlastsAnIdleQueue(new ActiveMQQueue(name));
    }

    @Test
    void aQueueStaysWhileItHasMessages() throws Exception {
        send(connect().session(), queue, "kept");
        assertOutlastsAnIdleQueue(queue);

        assertQueueHolds(queue, List.of("kept"));

        awaitRemovalOf(queue);
    }

    @ParameterizedTest(name = "topic: {0}")
    @ValueSource(booleans = {false, true})
    void aDestinationStaysWhileItHasAConsumer(boolean isTopic) throws Exception {
        ActiveMQDestination source = isTopic ? topic : queue;
        MessageConsumer consumer = connect().consumer(source);
        assertOutlastsAnIdleQueue(source);

        consumer.close();

        awaitRemovalOf(source);
    }

    @Test
    void aQueueStaysWhileItHasAProducer() throws Exception {
        MessageProducer producer = connect().session().createProducer(queue);
        assertOutlastsAnIdleQueue(queue);

        producer.close();

        awaitRemovalOf(queue);
    }

    @Test
    void aQueueStaysWhileAWildcardConsumerReadsIt() throws Exception {
        ActiveMQQueue child = new ActiveMQQueue(queue.getQueueName() + ".child");
        MessageConsumer consumer = connect().consumer(new ActiveMQQueue(queue.getQueueName() + ".*"));
        create(child);
        assertOutlastsAnIdleQueue(child);

        consumer.close();

        awaitRemovalOf(child);
    }

    @Test
    void aTopicStaysWhileItHasAnOfflineDurableSubscription() throws Exception {
        Client client = connectWithClientId();
        client.durableSubscriber(topic, "news", null).close();
        assertOutlastsAnIdleQueue(topic);

        client.session().unsubscribe("news");

        awaitRemovalOf(topic);
    }

    private void create(Destination destination) throws Exception {
        connect().consumer(destination).close();
    }

    private void awaitRemovalOf(ActiveMQDestination destination) throws Exception {
        Await.until(destination + " is removed", () -> removed.contains(destination));
    }

    /** Two idle queues go one after the other, so that the order within one sweep does not matter. */
    private void assertOutlastsAnIdleQueue(ActiveMQDestination kept) throws Exception {
        for (String suffix : List.of("-idle", "-idle-later")) {
            ActiveMQQueue idle = new ActiveMQQueue(queue.getPhysicalName() + suffix);
            create(idle);
            awaitRemovalOf(idle);
        }
        assertFalse(removed.contains(kept), kept + " was removed");
    }
}
