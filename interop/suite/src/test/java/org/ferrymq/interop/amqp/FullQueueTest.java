package org.ferrymq.interop.amqp;

import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import jakarta.jms.ResourceAllocationException;
import jakarta.jms.Session;
import java.util.concurrent.atomic.AtomicInteger;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.client.Backlog;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.Background;
import org.ferrymq.interop.support.NotOnArtemis;
import org.junit.jupiter.api.Test;

/** A full broker withholds credit or rejects, and keeps reading the connection. Classic's limits set it up. */
@NotOnArtemis
class FullQueueTest extends AmqpTest {
    private static final Backlog BACKLOG = Backlog.ofMebibytes(12);

    @Test
    void aProducerWaitsUntilAConsumerOnItsOwnConnectionMakesRoom() throws Exception {
        startBroker(smallMemory(""));
        Client client = connect(PROVIDER.prefetch(10));
        Session session = client.session();
        AtomicInteger sent = new AtomicInteger();

        Background sending =
            Background.start("producer", () -> BACKLOG.sendTo(session, queue, DeliveryMode.PERSISTENT, sent));

        Await.untilStalled("the producer waits", sent::get);
        assertFalse(sending.isDone());
        BACKLOG.assertDrainsFrom(client.consumer(queue));
        sending.join();
    }

    @Test
    void sendsThatDoNotWaitLoseNothing() throws Exception {
        startBroker(smallMemory(""));
        Client client = connect(PROVIDER.prefetch(10), PROVIDER.asyncSends());
        Session session = client.session();
        AtomicInteger sent = new AtomicInteger();

        Background sending =
            Background.start("producer", () -> BACKLOG.sendTo(session, queue, DeliveryMode.NON_PERSISTENT, sent));

        Await.untilStalled("the producer waits or is done", sent::get);
        BACKLOG.assertDrainsFrom(client.consumer(queue));
        sending.join();
    }

    @Test
    void aSendFailsIfTheBrokerIsToldSoAndTheConnectionCarriesOn() throws Exception {
        startBroker(smallMemory("sendFailIfNoSpace='true'"));
        Client client = connect();
        AtomicInteger sent = new AtomicInteger();

        assertThrows(ResourceAllocationException.class,
            () -> BACKLOG.sendTo(client.session(), queue, DeliveryMode.PERSISTENT, sent));

        MessageConsumer consumer = client.consumer(queue);
        new Backlog(sent.get()).assertDrainsFrom(consumer);
        assertNothingMore(consumer, queue);
    }

    private static XmlConfig smallMemory(String attributes) {
        return new XmlConfig().attribute("persistent", "false").systemUsage(attributes, "4mb", "1gb", "1gb");
    }
}
