package org.ferrymq.interop.topics;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A destination's memoryLimit does not bound a backlog that can go to disk. */
class MemoryLimitTest extends InteropTest {
    private static final Backlog BACKLOG = Backlog.ofMebibytes(8);
    private static final String LIMIT = "memoryLimit='1mb'";

    @BeforeEach
    void useABrokerWithSmallLimits() throws Exception {
        useSharedBroker("memory-limits", () -> new XmlConfig()
            .policy("queue", "controlled.>", LIMIT + " producerFlowControl='true'", "")
            .policy("queue", "free.>", LIMIT + " producerFlowControl='false'", "")
            .policy("topic", "free.>", LIMIT + " producerFlowControl='false'", ""));
    }

    @ParameterizedTest(name = "{0}, delivery mode {1}")
    @CsvSource({"controlled, 2", "controlled, 1", "free, 2", "free, 1"})
    void aQueueWithoutAConsumerTakesFarMoreThanItsLimit(String policy, int deliveryMode) throws Exception {
        queue = new ActiveMQQueue(policy + "." + queue.getPhysicalName());

        sendBacklog(queue, deliveryMode);

        MessageConsumer consumer = connect().consumer(queue);
        BACKLOG.assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
    }

    @Test
    void anOfflineDurableSubscriptionTakesFarMoreThanItsTopicsLimit() throws Exception {
        topic = new ActiveMQTopic("free." + topic.getPhysicalName());
        Client client = connectWithClientId();
        client.durableSubscriber(topic, "news", null).close();

        sendBacklog(topic, DeliveryMode.PERSISTENT);

        MessageConsumer subscriber = client.durableSubscriber(topic, "news", null);
        BACKLOG.assertDrainsFrom(subscriber);
        assertNothingMore(subscriber, topic);
    }

    /** Fails if the producer is held back. */
    private void sendBacklog(Destination target, int deliveryMode) throws Exception {
        Session session = connect("jms.alwaysSyncSend=true").session();
        Background.start("producer", () -> BACKLOG.sendTo(session, target, deliveryMode, new AtomicInteger())).join();
    }
}
