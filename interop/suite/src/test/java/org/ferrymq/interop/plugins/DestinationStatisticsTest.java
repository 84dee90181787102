package org.ferrymq.interop.plugins;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MapMessage;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** statisticsBrokerPlugin: ActiveMQ.Statistics.Destination. */
class DestinationStatisticsTest extends PluginTest {
    private Session session;
    private Statistics statistics;

    @BeforeEach
    void usePlugin() throws Exception {
        use(Chain.SELECTIVE);
        session = connect().session();
        statistics = new Statistics(session);
    }

    @Test
    void aQueueCountsItsMessagesConsumersAndProducers() throws Exception {
        sendAll(session, queue, numbered(5));
        session.createProducer(queue);
        MessageConsumer consumer = session.createConsumer(queue);
        awaitPrefetched(consumer, 5);
        receiveTexts(consumer, 2);
        Await.until("the acknowledgements are counted", () -> statistics.of(queue).get("size").equals(3L));

        Map<String, Object> entries = statistics.of(queue);

        Statistics.assertHas(Map.of("brokerName", XmlConfig.BROKER_NAME, "destinationName", queue.getQualifiedName(),
            "enqueueCount", 5L, "dispatchCount", 5L, "dequeueCount", 2L, "inflightCount", 3L, "expiredCount", 0L,
            "consumerCount", 1L, "producerCount", 1L), entries);
        Statistics.assertTypes(String.class, "brokerId", entries);
        Statistics.assertTypes(Long.class, "messagesCached averageMessageSize memoryUsage memoryLimit", entries);
        Statistics.assertTypes(Integer.class, "memoryPercentUsage", entries);
        Statistics.assertTypes(Double.class, "averageEnqueueTime minEnqueueTime maxEnqueueTime", entries);
    }

    @Test
    void aTopicCountsAMessageOnceAndEachDispatchOfIt() throws Exception {
        List<MessageConsumer> subscribers = List.of(session.createConsumer(topic), session.createConsumer(topic));
        sendAll(session, topic, numbered(3));
        for (MessageConsumer subscriber : subscribers) {
            awaitPrefetched(subscriber, 3);
        }
        Await.until("the dispatches are counted", () -> statistics.of(topic).get("dispatchCount").equals(6L));

        Statistics.assertHas(Map.of("destinationName", topic.getQualifiedName(), "enqueueCount", 3L, "size", 0L,
            "consumerCount", 2L), statistics.of(topic));
    }

    @Test
    void aReplyIsNonPersistentAndCarriesTheCorrelationId() throws Exception {
        send(session, queue, "counted");

        Message reply = statistics.ask(Statistics.about(queue)).get(0);

        assertEquals(Statistics.CORRELATION_ID, reply.getJMSCorrelationID());
        assertEquals(DeliveryMode.NON_PERSISTENT, reply.getJMSDeliveryMode());
        assertEquals("Advisory", reply.getJMSType());
        assertEquals(Message.DEFAULT_PRIORITY, reply.getJMSPriority());
    }

    @Test
    void aWildcardGetsAReplyForEachMatchOfItsOwnKind() throws Exception {
        String name = queue.getPhysicalName();
        send(session, new ActiveMQQueue(name + ".a"), "counted");
        send(session, new ActiveMQQueue(name + ".b.c"), "counted");
        session.createConsumer(new ActiveMQTopic(name + ".t"));

        assertEquals(Set.of("queue://" + name + ".a"), statistics.names(new ActiveMQQueue(name + ".*")));
        assertEquals(Set.of("queue://" + name + ".a", "queue://" + name + ".b.c"),
            statistics.names(new ActiveMQQueue(name + ".>")));
        assertEquals(Set.of("topic://" + name + ".t"), statistics.names(new ActiveMQTopic(name + ".>")));
    }

    @Test
    void anUnknownDestinationGetsNoReplyAndIsNotCreated() throws Exception {
        assertEquals(Set.of(), statistics.names(queue));
        assertEquals(Set.of(), statistics.names(queue));
    }

    @Test
    void aPropertyOrASuffixAsksForAnEmptyReplyAtTheEnd() throws Exception {
        assertEquals(Map.of(), statistics.of(queue, Statistics.END_WITH_NULL));
        send(session, queue, "counted");

        List<MapMessage> replies =
            statistics.ask(Statistics.about(new ActiveMQQueue(queue.getPhysicalName() + Statistics.END_WITH_NULL)));

        assertEquals(2, replies.size());
        assertEquals(1, replies.get(0).getLong("size"));
        assertEquals(Map.of(), Statistics.entries(replies.get(1)));
        assertEquals(Statistics.CORRELATION_ID, replies.get(1).getJMSCorrelationID());
    }

    @Test
    void theFirstMessagesTimeOfArrivalIsGivenOnRequest() throws Exception {
        String flag = "ActiveMQ.Statistics.Destination.Include.First.Message.Timestamp";
        session.createConsumer(queue).close();
        assertNull(statistics.of(queue, flag).get("firstMessageTimestamp"));
        long before = System.currentTimeMillis();
        send(session, queue, "first");
        long after = System.currentTimeMillis();

        long arrival = assertInstanceOf(Long.class, statistics.of(queue, flag).get("firstMessageTimestamp"));

        assertTrue(before <= arrival && arrival <= after, arrival + " is between " + before + " and " + after);
        assertNull(statistics.of(queue).get("firstMessageTimestamp"));
    }

    @Test
    void aRequestWithoutAReplyToIsAnOrdinaryMessage() throws Exception {
        Queue subject = (Queue) Statistics.about(queue);

        send(session, subject, "ordinary");

        assertQueueHolds(subject, List.of("ordinary"));
    }
}
