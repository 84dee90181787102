package org.ferrymq.interop.jolokia;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.management.ObjectName;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.Await;
import org.ferrymq.interop.support.ClassicClientOnly;
import org.jolokia.client.request.HttpMethod;
import org.jolokia.client.request.JolokiaExecRequest;
import org.jolokia.client.request.JolokiaReadRequest;
import org.jolokia.client.request.JolokiaVersionRequest;
import org.jolokia.client.request.JolokiaWriteRequest;
import org.jolokia.client.response.JolokiaReadResponse;
import org.jolokia.client.response.JolokiaVersionResponse;
import org.junit.jupiter.api.Test;

@ClassicClientOnly
class ClassicBeansTest extends JolokiaTest {
    private static final String BROKER = "org.apache.activemq:type=Broker,brokerName=interop";
    private static final String OF_BROKER = "BrokerName MemoryPercentUsage StorePercentUsage TempPercentUsage "
        + "TotalConnectionsCount TotalConsumerCount TotalProducerCount TotalEnqueueCount TotalDequeueCount "
        + "TotalMessageCount";
    private static final String OF_TOPIC = "Name ConsumerCount ProducerCount EnqueueCount DequeueCount DispatchCount "
        + "ExpiredCount InFlightCount MemoryPercentUsage AverageEnqueueTime MinEnqueueTime MaxEnqueueTime "
        + "AverageMessageSize";

    @Override
    String basePath() {
        return "/api/jolokia";
    }

    private static String bean(Queue named) throws Exception {
        return BROKER + ",destinationType=Queue,destinationName=" + named.getQueueName();
    }

    private String topicBean() throws Exception {
        return BROKER + ",destinationType=Topic,destinationName=" + topic.getTopicName();
    }

    @Test
    void kedaAndTheHealthCheckGetTheirValues() throws Exception {
        sendAll(connect().session(), queue, numbered(3));
        Object reply = http("/api/jolokia/read/" + bean(queue) + "/QueueSize", null);
        assertEquals(List.of(200L, 3L), List.of(at(reply, "status"), at(reply, "value")));
        assertEquals("Good", at(http("/api/jolokia/read/" + BROKER + ",service=Health/CurrentStatus", null), "value"));
        connect().session().createProducer(queue);
        assertTrue(exec(BROKER + ",service=Health", "healthStatus").toString()
            .contains("Queue " + queue.getQueueName() + " has no consumers"));
    }

    @Test
    void metricbeatReadsInBulkWhatHasHappened() throws Exception {
        Client client = connect();
        MessageConsumer subscriber = client.consumer(topic);
        sendAll(client.session(), topic, numbered(2));
        receiveTexts(subscriber, 2);
        sendAll(client.session(), queue, numbered(5));
        long sentAt = System.currentTimeMillis();
        Await.until("the messages have waited", () -> System.currentTimeMillis() > sentAt + 50);
        MessageConsumer consumer = client.individualSession().createConsumer(queue);
        receive(consumer).acknowledge();
        receive(consumer).acknowledge();
        String counts = "QueueSize=3 EnqueueCount=5 DequeueCount=2 DispatchCount=5 InFlightCount=3 ConsumerCount=1";
        assertAttributes(bean(queue), counts + " ExpiredCount=0 Paused=false DLQ=false");
        assertAttributes(topicBean(), "EnqueueCount=2 DequeueCount=2 DispatchCount=2 ConsumerCount=1");

        String pattern = "org.apache.activemq:brokerName=*,%stype=Broker";
        List<String> patterns = Stream.of("", "destinationName=*,destinationType=Queue,",
            "destinationName=*,destinationType=Topic,").map(pattern::formatted).toList();
        List<String> attributes = List.of(OF_BROKER, OF_TOPIC + " QueueSize", OF_TOPIC);
        String bulk = Stream.of(0, 1, 2).map(index -> """
            {"type":"read","mbean":"%s","attribute":["%s"],"config":{"ignoreErrors":true,"canonicalNaming":true}}
            """.formatted(patterns.get(index), attributes.get(index).replace(" ", "\",\"")))
            .collect(Collectors.joining(",", "[", "]"));
        Object replies = http("/api/jolokia/?ignoreErrors=true&canonicalNaming=false", bulk);
        List<String> names = List.of(BROKER, bean(queue), topicBean());
        for (int index = 0; index < 3; index++) {
            assertEquals(patterns.get(index), at(replies, index, "request", "mbean"));
            Map<?, ?> values = valuesOf(at(replies, index, "value"), names.get(index));
            assertEquals(Set.of(attributes.get(index).split(" ")), values.keySet());
            values.forEach((name, value) -> assertEquals(!name.toString().endsWith("Name"), value instanceof Number));
        }
        Map<?, ?> own = valuesOf(at(replies, 1, "value"), bean(queue));
        assertEquals(3L, own.get("QueueSize"));
        double average = ((Number) own.get("AverageEnqueueTime")).doubleValue();
        assertTrue(50 <= (Long) own.get("MinEnqueueTime") && (Long) own.get("MinEnqueueTime") <= average
            && average <= (Long) own.get("MaxEnqueueTime") && average < 60_000, own::toString);
        assertTrue((Long) valuesOf(at(replies, 0, "value"), BROKER).get("TotalEnqueueCount") >= 7);
    }

    // Releases of Jolokia differ in whether they sort the keys here.
    private static Map<?, ?> valuesOf(Object byName, String bean) throws Exception {
        Object values = at(byName, new ObjectName(bean).getCanonicalName());
        return assertInstanceOf(Map.class, values != null ? values : at(byName, bean));
    }

    @Test
    void messagesAreSentBrowsedCopiedMovedAndRemoved() throws Exception {
        String own = bean(queue);
        Queue other = queue("other");
        exec(BROKER, "addQueue", queue.getQueueName());
        Object id = exec(own, "sendTextMessage(java.util.Map," + S + ")",
            Map.of("JMSDeliveryMode", "2", "JMSPriority", "7", "JMSCorrelationID", "c", "colour", "red"), "first");
        Session session = connect().session();
        for (int number = 0; number < 5; number++) {
            sendWith(session, queue, "m" + number, "n", number);
        }
        Object browsed = exec(own, "browse()");
        Map.of("JMSMessageID", id, "Text", "first", "JMSDeliveryMode", "PERSISTENT", "JMSPriority", 7L,
            "JMSDestination", "queue://" + queue.getQueueName(), "StringProperties", Map.of("colour", "red"))
            .forEach((name, expected) -> assertEquals(expected, at(browsed, 0, name), name));
        assertEquals(4L, at(exec(own, "browse(" + S + ")", "n > 3"), 0, "IntProperties", "n"));
        assertEquals("first", at(exec(own, "getMessage", id), "Text"));

        assertEquals(true, exec(own, "moveMessageTo", id, other.getQueueName()));
        assertEquals(false, exec(own, "removeMessage", id));
        String two = "(" + S + "," + S;
        assertEquals(1L, exec(own, "copyMatchingMessagesTo" + two + ")", "n = 4", other.getQueueName()));
        assertEquals(2L, exec(own, "moveMatchingMessagesTo" + two + ",int)", "n < 3", other.getQueueName(), 2));
        assertEquals(1L, value(new JolokiaExecRequest(own, "removeMatchingMessages(" + S + ")", "n = 6/2"),
            HttpMethod.GET));
        assertAttributes(own, "QueueSize=2 EnqueueCount=6 DequeueCount=4");
        MessageConsumer consumer = session.createConsumer(other);
        Message first = receive(consumer);
        assertEquals(List.of("first", "c", DeliveryMode.PERSISTENT),
            List.of(text(first), first.getJMSCorrelationID(), first.getJMSDeliveryMode()));
        assertEquals(List.of("m4", "m0", "m1"), receiveTexts(consumer, 3));
        exec(own, "purge()");
        assertEquals(0L, read(own, "QueueSize"));
        exec(BROKER, "removeQueue", queue.getQueueName());
        assertEquals(Set.of(), search(own));
    }

    @Test
    void deadLettersAreRetriedAndWaitWhileTheirQueueIsPaused() throws Exception {
        Client client = connect("jms.redeliveryPolicy.maximumRedeliveries=0");
        send(client.session(), queue, "one", "other");
        Session session = client.transactedSession();
        MessageConsumer failing = session.createConsumer(queue);
        String id = receive(failing).getJMSMessageID();
        receive(failing);
        session.rollback();
        String deadLetters = bean(queueNamed(DEAD_LETTERS));
        Await.until("there is a dead-letter queue", () -> !search(deadLetters).isEmpty());
        assertAttributes(deadLetters, "QueueSize=2 DLQ=true");
        session.close();
        assertEquals(true, exec(deadLetters, "retryMessage", id));
        assertAttributes(deadLetters, "QueueSize=1 DLQ=true");
        exec(deadLetters, "retryMessages");
        exec(bean(queue), "pause");
        MessageConsumer consumer = client.consumer(queue);
        assertAttributes(bean(queue), "QueueSize=2 InFlightCount=0 ConsumerCount=1 Paused=true");
        exec(bean(queue), "resume");
        assertEquals(List.of("one", "other"), receiveTexts(consumer, 2));
    }

    @Test
    void consumersAndDurableSubscriptionsHaveBeans() throws Exception {
        Client client = connectWithClientId();
        String clientId = client.jmsConnection().getClientID();
        sendAll(client.session(), queue, numbered(3));
        receive(client.individualSession().createConsumer(queue, "n IS NULL")).acknowledge();
        String consumer = at(read(bean(queue), "Subscriptions"), 0, "objectName").toString();
        assertEquals(Set.of(new ObjectName(consumer)), search(bean(queue) + ",endpoint=Consumer,*"));
        assertAttributes(consumer, "ClientId=" + clientId + " Active=true Durable=false PrefetchSize=1000 "
            + "DispatchedCounter=3 DequeueCounter=1 DispatchedQueueSize=2 PendingQueueSize=0 DestinationQueue=true");
        assertEquals("n IS NULL", read(consumer, "Selector"));

        client.durableSubscriber(topic, "sub", null).close();
        Object inQueues = read(BROKER, "TotalMessageCount");
        sendAll(client.session(), topic, numbered(2));
        assertEquals(inQueues, read(BROKER, "TotalMessageCount"));
        String durable = "%s,endpoint=Consumer,clientId=%s,consumerId=Durable(%2$s_sub)"
            .formatted(topicBean(), clientId);
        assertAttributes(durable, "SubscriptionName=sub Active=false PendingQueueSize=2 ClientId=" + clientId);
        assertTrue(read(BROKER, "InactiveDurableTopicSubscribers").toString().contains(clientId));
        assertEquals(2, ((List<?>) exec(durable, "browse")).size());
        exec(BROKER, "destroyDurableSubscriber", clientId, "sub");
        assertEquals(Set.of(), search(durable));
    }

    @Test
    void theSchedulerListsAndRemovesJobs() throws Exception {
        String scheduler = BROKER + ",service=JobScheduler,name=JMS";
        for (long delay : List.of(600_000L, 900_000L)) {
            sendWith(connect().session(), queue, "later", "AMQ_SCHEDULED_DELAY", delay);
        }
        Map<?, ?> next = (Map<?, ?>) read(scheduler, "NextScheduleJobs");
        Object job = next.values().iterator().next();
        assertEquals(600_000L, at(job, "delay"));
        assertEquals(read(scheduler, "NextScheduleTime"), at(job, "next"));
        exec(scheduler, "removeJob", at(job, "jobId"));
        Map<?, ?> rest = (Map<?, ?>) read(scheduler, "AllJobs");
        assertEquals(List.of(900_000L), rest.values().stream().map(it -> at(it, "delay")).toList());
        exec(scheduler, "removeAllJobs()");
        assertEquals(0L, read(scheduler, "ScheduledMessageCount"));
    }

    @Test
    void namesAreEncodedAndEscapedAndFailuresHaveTheirTypes() throws Exception {
        exec(BROKER, "addTopic", "a/b!c:d=ef");
        String odd = BROKER + ",destinationType=Topic,destinationName=a/b!c_d&amp;ef";
        assertEquals("a/b!c:d=ef", read(odd, "Name"));
        assertEquals("interop", at(http("/api/jolokia?p=/read/" + BROKER + "/BrokerName", null), "value"));
        JolokiaReadRequest inner = new JolokiaReadRequest(BROKER, "TransportConnectors");
        String connector = broker().connectors().get(0).name();
        inner.setPath(connector);
        assertTrue(value(inner, HttpMethod.GET).toString().endsWith(":" + broker().connectors().get(0).port()));
        connect().roundTrip();
        assertAttributes(BROKER + ",connector=clientConnectors,connectorName=" + connector,
            "ConnectionCount=1 Started=true");

        String attribute = "javax.management.AttributeNotFoundException";
        assertFails(404, "javax.management.InstanceNotFoundException", () -> read(bean(queue), "QueueSize"));
        assertFails(404, attribute, () -> read(BROKER, "Nothing"));
        assertFails(404, attribute, () -> value(new JolokiaWriteRequest(BROKER, "BrokerName", "x"), HttpMethod.POST));
        List<JolokiaReadResponse> bulk = jolokia.execute(
            List.of(new JolokiaReadRequest(BROKER, "Slave"), new JolokiaReadRequest(odd, "QueueSize")));
        assertFalse(bulk.get(0).<Boolean>getValue());
        assertEquals(0L, bulk.get(1).<Long>getValue());
        JolokiaVersionResponse version = jolokia.execute(new JolokiaVersionRequest());
        assertNotNull(version.getAgentVersion());
    }

    @Test
    void theListHasWhatToolsCall() throws Exception {
        exec(BROKER, "addQueue", queue.getQueueName());
        assertLists(BROKER, OF_BROKER + " Queues Topics Uptime CurrentConnectionsCount MemoryLimit",
            "addQueue(S) removeQueue(S) addTopic(S) removeTopic(S) destroyDurableSubscriber(S,S)");
        assertLists(bean(queue), OF_TOPIC + " QueueSize", "purge() browse() browse(S) sendTextMessage(S) "
            + "removeMessage(S) removeMatchingMessages(S,int) moveMessageTo(S,S) copyMessageTo(S,S) "
            + "copyMatchingMessagesTo(S,S,int) retryMessage(S) retryMessages() pause() resume()");
        Object tree = http("/api/jolokia/?maxDepth=7&canonicalNaming=false", "{\"type\":\"list\"}");
        String keys = bean(queue).split(":")[1];
        assertEquals("long", at(tree, "value", "org.apache.activemq", keys, "attr", "QueueSize", "type"));
    }
}
