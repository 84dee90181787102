package org.ferrymq.interop.advisories;

import static org.ferrymq.interop.client.Messages.browse;
import static org.ferrymq.interop.client.Messages.send;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.advisory.ConsumerEventSource;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ConsumerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.apache.activemq.command.RemoveSubscriptionInfo;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ActiveMQ.Advisory.Consumer.Queue.* and Consumer.Topic.*. */
class ConsumerAdvisoryTest extends AdvisoryTest {
    @ParameterizedTest
    @EnumSource
    void consumersAreCountedAsTheyComeAndGo(Kind kind) throws Exception {
        Client client = connect();
        ActiveMQDestination source = destination(kind, client);
        Listener listener = listen("Consumer." + kind.plainWord(), source);

        MessageConsumer first = client.consumer(source);
        assertEquals(source, assertStarted(listener.next(), first, 1).getDestination());
        MessageConsumer second = client.consumer(source);
        assertStarted(listener.next(), second, 2);

        first.close();
        assertStopped(listener.next(), first, 1);
        second.close();
        assertStopped(listener.next(), second, 0);
        listener.assertNothingMore();
    }

    @Test
    void theAdvisoryHoldsWhatTheConsumerAskedFor() throws Exception {
        Listener listener = listen("Consumer.Queue", queue);
        Client client = connectWithClientId();

        MessageConsumer consumer = client.session().createConsumer(
            queueWith("consumer.prefetchSize=7&consumer.exclusive=true&consumer.priority=3"), "colour = 'red'");

        ConsumerInfo info = assertStarted(listener.next(), consumer, 1);
        assertEquals("colour = 'red'", info.getSelector());
        assertEquals(7, info.getPrefetchSize());
        assertTrue(info.isExclusive());
        assertEquals(3, info.getPriority());
        assertEquals(client.connection().getClientID(), info.getClientId());
    }

    @Test
    void aBrowserIsAnnouncedAsAConsumer() throws Exception {
        Listener listener = listen("Consumer.Queue", queue);

        browse(connect().session(), queue, null);

        Advisory started = listener.next();
        assertTrue(started.data(ConsumerInfo.class).isBrowser());
        assertEquals(Map.of("consumerCount", 1), started.details());
        assertEquals(started.subject(), listener.next().data(RemoveInfo.class).getObjectId());
    }

    @ParameterizedTest
    @ValueSource(strings = {"session", "connection", "socket"})
    void aConsumerStopsWithWhatHoldsIt(String closed) throws Exception {
        Listener listener = listen("Consumer.Queue", queue);
        Client client = connect();
        Session session = client.session();
        MessageConsumer consumer = session.createConsumer(queue);
        assertStarted(listener.next(), consumer, 1);

        switch (closed) {
            case "session" -> session.close();
            case "connection" -> client.close();
            default -> breakSocket(client);
        }

        assertStopped(listener.next(), consumer, 0);
        listener.assertNothingMore();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "TOPIC"})
    void aNewListenerAloneIsToldOfTheConsumersInOrderWithThePresentCount(Kind kind) throws Exception {
        Client client = connect();
        ActiveMQDestination source = destination(kind, client);
        MessageConsumer first = client.consumer(source);
        client.consumer(source).close();
        MessageConsumer second = client.consumer(source);
        client.consumer(queue("other"));
        Listener earlier = listen("Consumer." + kind.word(), source);
        earlier.nextAbout(idOf(second));

        Listener listener = listen("Consumer." + kind.word(), source);

        assertStarted(listener.next(), first, 2);
        assertStarted(listener.next(), second, 2);
        listener.assertNothingMore();
        earlier.assertNothingMore();
    }

    @Test
    void aDurableSubscriptionCountsUntilItIsRemoved() throws Exception {
        Listener listener = listen("Consumer.Topic", topic);
        Client client = connectWithClientId();
        MessageConsumer subscriber = client.durableSubscriber(topic, "news", null);
        assertEquals("news", assertStarted(listener.next(), subscriber, 1).getSubscriptionName());

        subscriber.close();
        assertStopped(listener.next(), subscriber, 1);
        listen("Consumer.Topic", topic).assertNothingMore();

        client.session().unsubscribe("news");
        Advisory removed = listener.next();
        assertEquals("news", removed.data(RemoveSubscriptionInfo.class).getSubscriptionName());
        assertEquals(client.connection().getClientID(), removed.data(RemoveSubscriptionInfo.class).getClientId());
        assertEquals(Map.of("consumerCount", 0), removed.details());
    }

    @Test
    void aCompositeConsumerIsAnnouncedOnOneTopicWithItsCommasEscaped() throws Exception {
        String names = queue("a").getPhysicalName() + "," + queue("b").getPhysicalName();
        send(connect().session(), new ActiveMQQueue(names), "m0");
        Listener whole = listen("Consumer.Queue." + names.replace(",", "&sbquo;"));
        Listener part = listen("Consumer.Queue", queue("a"));

        MessageConsumer consumer = connect().consumer(new ActiveMQQueue(names));

        assertEquals(new ActiveMQQueue(names), assertStarted(whole.next(), consumer, 2).getDestination());
        part.assertNothingMore();
    }

    @Test
    void aWildcardConsumerIsAnnouncedUnderItsPatternAndCountedOnEachMatch() throws Exception {
        String stem = queue.getPhysicalName();
        Client client = connect();
        send(client.session(), new ActiveMQQueue(stem + ".a"), "m0");
        send(client.session(), new ActiveMQQueue(stem + ".b"), "m1");
        Listener listener = listen("Consumer.Queue." + stem + ".>");

        MessageConsumer consumer = client.consumer(new ActiveMQQueue(stem + ".*"));

        Advisory started = listener.next();
        assertEquals("Consumer.Queue." + stem + ".*", started.topic());
        assertStarted(started, consumer, 2);
    }

    @Test
    void theConsumerEventSourceReportsStartsAndStops() throws Exception {
        Client client = connect();
        client.consumer(queue);
        List<String> events = new CopyOnWriteArrayList<>();
        ConsumerEventSource source = new ConsumerEventSource(connect().connection(), queue);
        source.setConsumerListener(event -> events.add((event.isStarted() ? "+" : "-") + event.getConsumerCount()));
        source.start();
        Await.until("the first consumer is reported", () -> !events.isEmpty());

        client.consumer(queue).close();

        Await.until("the second consumer is reported", () -> events.size() >= 3);
        assertEquals(List.of("+1", "+2", "-1"), events);
    }

    private static ConsumerInfo assertStarted(Advisory advisory, MessageConsumer consumer, int count) throws Exception {
        ConsumerInfo info = advisory.data(ConsumerInfo.class);
        assertEquals(idOf(consumer), info.getConsumerId());
        assertEquals(Map.of("consumerCount", count), advisory.details());
        return info;
    }

    private static void assertStopped(Advisory advisory, MessageConsumer consumer, int count) throws Exception {
        assertEquals(idOf(consumer), advisory.data(RemoveInfo.class).getObjectId());
        assertEquals(Map.of("consumerCount", count), advisory.details());
    }
}
