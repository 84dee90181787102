package org.ferrymq.interop.policy;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.prefetched;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Destination;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.ActiveMQMessageConsumer;
import org.apache.activemq.ActiveMQPrefetchPolicy;
import org.apache.activemq.command.ConsumerId;
import org.apache.activemq.command.ConsumerInfo;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.client.Failover;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;

/** Policies that bound what is sent ahead to a consumer, and what waits for it. */
class PrefetchPolicyTest extends PolicyTest {
    @Test
    void queuePrefetchReplacesTheClientsDefault() throws Exception {
        apply(Policy.SMALL_PREFETCH);
        Client client = connect();

        assertWindow(2, client, client.consumer(queue), queue);
    }

    @Test
    void topicPrefetchReplacesTheClientsDefault() throws Exception {
        apply(Policy.SMALL_PREFETCH);
        Client client = connect();

        assertWindow(3, client, client.consumer(topic), topic);
    }

    @Test
    void durableTopicPrefetchReplacesTheClientsDefault() throws Exception {
        apply(Policy.SMALL_PREFETCH);
        Client client = connectWithClientId();

        assertWindow(4, client, client.durableSubscriber(topic, "news", null), topic);
    }

    @Test
    void aPrefetchThatTheClientChoseIsKept() throws Exception {
        apply(Policy.SMALL_PREFETCH);
        Client client = connect("jms.prefetchPolicy.queuePrefetch=6");

        assertWindow(6, client, client.consumer(queue), queue);
    }

    @Test
    void aQueuePrefetchOfZeroTellsTheClientToPull() throws Exception {
        apply(Policy.NO_PREFETCH);
        Client client = connect();
        MessageConsumer first = client.consumer(queue);
        MessageConsumer second = client.consumer(queue);
        client.roundTrip();

        sendAll(connect().session(), queue, numbered(3));

        assertEquals(numbered(2), receiveTexts(second, 2));
        assertEquals("m2", receiveText(first));
    }

    @Test
    void aSlowSubscriberLosesTheOldestBeyondThePendingLimit() throws Exception {
        apply(Policy.PENDING_LIMIT);
        MessageConsumer slow = connect("jms.prefetchPolicy.topicPrefetch=2").consumer(topic);
        Session session = connect("jms.alwaysSyncSend=true").session();

        sendAll(session, topic, DeliveryMode.NON_PERSISTENT, numbered(20));

        assertEquals(List.of("m0", "m1", "m15", "m16", "m17", "m18", "m19"), receiveTexts(slow, 7));
        assertNothingMore(slow, topic);
    }

    @Test
    void queuePrefetchStillHoldsAfterAReconnect() throws Exception {
        apply(Policy.SMALL_PREFETCH);
        Client client = connectTo(Failover.url(broker().url()));
        MessageConsumer consumer = client.consumer(queue);

        Failover.reconnect(client.connection());

        assertWindow(2, client, consumer, queue);
    }

    @Test
    void queueBrowserPrefetchReplacesTheClientsDefault() throws Exception {
        apply(Policy.SMALL_PREFETCH);
        Client client = connect();
        sendAll(client.session(), queue, numbered(20));
        // A QueueBrowser hides its buffer, so this asks for what one asks for, and counts what comes.
        ConsumerId sibling = ((ActiveMQMessageConsumer) client.consumer(topic)).getConsumerId();
        ConsumerInfo browser = new ConsumerInfo(new ConsumerId(sibling.getParentId(), Integer.MAX_VALUE));
        browser.setDestination(queue);
        browser.setBrowser(true);
        browser.setPrefetchSize(ActiveMQPrefetchPolicy.DEFAULT_QUEUE_BROWSER_PREFETCH);
        AtomicInteger dispatched = new AtomicInteger();
        client.connection().addDispatcher(browser.getConsumerId(), dispatch -> dispatched.incrementAndGet());

        client.connection().syncSendPacket(browser);

        Await.until("the browser's prefetch is full", () -> dispatched.get() >= 5);
        client.roundTrip();
        assertEquals(5, dispatched.get());
        assertEquals(numbered(20), browse(client.session(), queue, null));
    }

    private void assertWindow(int size, Client client, MessageConsumer consumer, Destination source) throws Exception {
        sendAll(connect().session(), source, numbered(20));

        awaitPrefetched(consumer, size);
        client.roundTrip();
        assertEquals(size, prefetched(consumer));
        assertEquals(numbered(20), receiveTexts(consumer, 20));
    }
}
