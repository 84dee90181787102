package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.BytesMessage;
import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.ResourceAllocationException;
import jakarta.jms.Session;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a virtual topic does when one of its queues refuses a copy for lack of memory. */
class FullConsumerQueueTest extends InteropTest {
    private static final Backlog BACKLOG = Backlog.ofMebibytes(4);

    @BeforeEach
    void useABrokerThatRefusesWhenFull() throws Exception {
        useSharedBroker("full-consumer-queues", () -> Interceptors.withVirtualDestinations(
                "<virtualTopic name='Dropping' dropOnResourceLimit='true'/>", "<virtualTopic name='Refusing'/>")
            .attribute("persistent", "false")
            .policy("queue", "Consumer.small.>", "memoryLimit='1mb'", "")
            .element("<systemUsage><systemUsage sendFailIfNoSpace='true'/></systemUsage>"));
    }

    @Test
    void dropOnResourceLimitSkipsOnlyTheFullQueue() throws Exception {
        Queue small = createQueue("Consumer.small.Dropping");
        Queue large = createQueue("Consumer.large.Dropping");

        publishBacklog("Dropping");

        BACKLOG.assertDrainsFrom(connect().consumer(large));
        MessageConsumer consumer = connect().consumer(small);
        new Backlog(8).assertDrainsFrom(consumer);
        send(connect().session(), small, "end");
        int kept = 8;
        while (receive(consumer) instanceof BytesMessage) {
            kept++;
        }
        assertTrue(kept < BACKLOG.count(), "the full queue dropped nothing");
    }

    @Test
    void otherwiseTheSendIsRefused() throws Exception {
        createQueue("Consumer.small.Refusing");

        assertThrows(ResourceAllocationException.class, () -> publishBacklog("Refusing"));
    }

    private void publishBacklog(String name) throws Exception {
        Session session = connect("jms.alwaysSyncSend=true").session();
        BACKLOG.sendTo(session, new ActiveMQTopic(name), DeliveryMode.NON_PERSISTENT, new AtomicInteger());
    }

    private Queue createQueue(String name) throws Exception {
        Queue created = new ActiveMQQueue(name);
        try (Client client = connect()) {
            client.consumer(created);
        }
        return created;
    }
}
