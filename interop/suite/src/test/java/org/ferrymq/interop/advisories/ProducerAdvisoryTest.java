package org.ferrymq.interop.advisories;

import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.activemq.advisory.ProducerEventSource;
import org.apache.activemq.command.ActiveMQDestination;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ProducerInfo;
import org.apache.activemq.command.RemoveInfo;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** ActiveMQ.Advisory.Producer.Queue.*, Producer.Topic.* and Producer.Anonymous. */
class ProducerAdvisoryTest extends AdvisoryTest {
    @ParameterizedTest
    @EnumSource
    void producersAreCountedAsTheyComeAndGo(Kind kind) throws Exception {
        Client client = connect();
        ActiveMQDestination target = destination(kind, client);
        Listener listener = listen("Producer." + kind.plainWord(), target);

        MessageProducer first = client.session().createProducer(target);
        assertStarted(listener.next(), first, 1);
        MessageProducer second = client.session().createProducer(target);
        assertStarted(listener.next(), second, 2);

        first.close();
        assertStopped(listener.next(), first, 1);
        second.close();
        assertStopped(listener.next(), second, 0);
        listener.assertNothingMore();
    }

    @ParameterizedTest
    @ValueSource(strings = {"session", "connection", "socket"})
    void aProducerStopsWithWhatHoldsIt(String closed) throws Exception {
        Listener listener = listen("Producer.Queue", queue);
        Client client = connect();
        Session session = client.session();
        MessageProducer producer = session.createProducer(queue);
        assertStarted(listener.next(), producer, 1);

        switch (closed) {
            case "session" -> session.close();
            case "connection" -> client.close();
            default -> breakSocket(client);
        }

        assertStopped(listener.next(), producer, 0);
        listener.assertNothingMore();
    }

    @Test
    void aNewListenerAloneIsToldOfTheOpenProducers() throws Exception {
        Session session = connect().session();
        session.createProducer(queue).close();
        MessageProducer open = session.createProducer(queue);
        session.createProducer(queue("other"));
        Listener earlier = listen("Producer.Queue", queue);
        earlier.next();

        Listener listener = listen("Producer.Queue", queue);

        assertStarted(listener.next(), open, 1);
        listener.assertNothingMore();
        earlier.assertNothingMore();
    }

    @Test
    void aCompositeProducerIsAnnouncedOnceForEachPart() throws Exception {
        Listener ofQueue = listen("Producer.Queue", queue);
        Listener ofTopic = listen("Producer.Topic", topic);

        MessageProducer producer = connect().session()
            .createProducer(new ActiveMQQueue(queue.getPhysicalName() + "," + topic.getQualifiedName()));
        producer.close();

        for (Listener listener : List.of(ofQueue, ofTopic)) {
            Advisory started = listener.next();
            assertEquals(listener == ofQueue ? queue : topic, started.data(ProducerInfo.class).getDestination());
            assertEquals(Map.of("producerCount", 1), started.details());
            assertStopped(listener.next(), producer, 0);
        }
    }

    @Test
    void anAnonymousProducerIsNotAnnouncedByDefault() throws Exception {
        Listener listener = listen("Producer.>");
        Session session = connect().session();

        MessageProducer producer = session.createProducer(null);
        producer.send(queue, session.createMessage());

        listener.assertNothingMoreAbout(idOf(producer));
    }

    @Test
    void anAnonymousProducerIsAnnouncedOnRequestButNotCounted() throws Exception {
        useThePolicyBroker();
        Listener listener = listen("Producer.Anonymous");

        MessageProducer producer = connect().session().createProducer(null);

        assertStarted(listener.nextAbout(idOf(producer)), producer, 0);
        assertStarted(listen("Producer.Anonymous").nextAbout(idOf(producer)), producer, 0);
        producer.close();
        assertStopped(listener.nextAbout(idOf(producer)), producer, 0);
    }

    @Test
    void theProducerEventSourceReportsStartsAndStops() throws Exception {
        Session session = connect().session();
        session.createProducer(topic);
        List<String> events = new CopyOnWriteArrayList<>();
        ProducerEventSource source = new ProducerEventSource(connect().connection(), topic);
        source.setProducerListener(event -> events.add((event.isStarted() ? "+" : "-") + event.getProducerCount()));
        source.start();
        Await.until("the first producer is reported", () -> !events.isEmpty());

        session.createProducer(topic).close();

        Await.until("the second producer is reported", () -> events.size() >= 3);
        assertEquals(List.of("+1", "+2", "-1"), events);
    }

    private static void assertStarted(Advisory advisory, MessageProducer producer, int count) throws Exception {
        assertEquals(idOf(producer), advisory.data(ProducerInfo.class).getProducerId());
        assertEquals(producer.getDestination(), advisory.data(ProducerInfo.class).getDestination());
        assertEquals(Map.of("producerCount", count), advisory.details());
    }

    private static void assertStopped(Advisory advisory, MessageProducer producer, int count) throws Exception {
        assertEquals(idOf(producer), advisory.data(RemoveInfo.class).getObjectId());
        assertEquals(Map.of("producerCount", count), advisory.details());
    }
}
