package org.ferrymq.interop.stomp;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import org.ferrymq.interop.broker.TomlConfig;
import org.ferrymq.interop.support.FerryMqOnly;
import org.ferrymq.interop.support.Ports;
import org.junit.jupiter.api.Test;

class StompSubscriptionTest extends StompTest {
    @Test
    void aSelectorComparesHeadersAsNumbersAndSeesJmsHeaders() throws Exception {
        StompClient client = stomp();
        client.send(queuePath, "small", "size:9", "type:box");
        client.send(queuePath, "other", "size:11", "type:bag");
        client.send(queuePath, "wanted", "size:11", "type:box", "priority:7", "correlation-id:c");
        client.subscribe(queuePath,
            "selector:size > 10 AND JMSType = 'box' AND JMSPriority = 7 AND JMSCorrelationID = 'c'");
        assertEquals("wanted", client.receive().text());
        assertQueueHolds(queue, List.of("small", "other"));
    }

    @Test
    void aBrowserEndsAndConsumesNothing() throws Exception {
        StompClient client = stomp();
        client.sendEach(queuePath, "a", "b");
        client.subscribe(queuePath, "browser:true");
        assertEquals(List.of("a", "b"), client.receiveTexts(2));
        Frame end = client.receive();
        assertEquals(List.of("end", "s", queuePath),
            List.of(end.header("browser"), end.header("subscription"), end.header("destination")));
        assertQueueHolds(queue, List.of("a", "b"));
    }

    @Test
    void aWildcardSubscriberLearnsEachDestinationOfACompositeSend() throws Exception {
        StompClient client = stomp();
        client.subscribe(topicPath + ".*");
        client.send(topicPath + ".a," + queuePath + "," + topicPath + ".b", "copy");
        assertEquals(Set.of(topicPath + ".a", topicPath + ".b"),
            Set.of(client.receive().header("destination"), client.receive().header("destination")));
        assertQueueHolds(queue, List.of("copy"));
    }

    @Test
    void noLocalLeavesOutTheConnectionsOwnMessages() throws Exception {
        StompClient client = stomp();
        client.subscribe(topicPath, "activemq.noLocal:true");
        client.send(topicPath, "own");
        stomp().send(topicPath, "foreign");
        assertEquals("foreign", client.receive().text());
    }

    @Test
    void anExclusiveConsumerGetsEverything() throws Exception {
        stomp().subscribe(queuePath);
        StompClient exclusive = stomp();
        exclusive.subscribe(queuePath, "activemq.exclusive:true");
        exclusive.sendEach(queuePath, "a", "b", "c");
        assertEquals(List.of("a", "b", "c"), exclusive.receiveTexts(3));
    }

    @Test
    void aGroupStaysWithOneConsumer() throws Exception {
        StompClient owner = stomp();
        owner.subscribe(queuePath);
        owner.send(queuePath, "a", "JMSXGroupID:g");
        assertEquals("a", owner.receive().text());
        stomp().subscribe(queuePath, "activemq.priority:5");
        owner.send(queuePath, "b", "JMSXGroupID:g");
        owner.send(queuePath, "c", "JMSXGroupID:g");
        assertEquals(List.of("b", "c"), owner.receiveTexts(2));
    }

    @Test
    void aDurableSubscriptionKeepsMessagesUntilItIsDeleted() throws Exception {
        StompClient client = stomp("client-id:" + topic.getPhysicalName());
        client.subscribe(topicPath, "activemq.subscriptionName:d");
        client.request("UNSUBSCRIBE", "id:s");
        client.send(topicPath, "kept", "persistent:true");
        client.subscribe(topicPath, "activemq.subscriptionName:d");
        assertEquals("kept", client.receive().text());

        client.request("UNSUBSCRIBE", "id:s");
        client.request("UNSUBSCRIBE", "id:s", "activemq.subscriptionName:d");
        client.send(topicPath, "missed", "persistent:true");
        client.subscribe(topicPath, "activemq.subscriptionName:d");
        client.send(topicPath, "new", "persistent:true");
        assertEquals("new", client.receive().text());
    }

    @Test
    void aScheduledMessageComesLaterAndRepeats() throws Exception {
        StompClient client = stomp();
        client.subscribe(queuePath);
        long start = System.currentTimeMillis();
        client.send(queuePath, "later", "AMQ_SCHEDULED_DELAY:500", "AMQ_SCHEDULED_PERIOD:100",
            "AMQ_SCHEDULED_REPEAT:1");
        Frame first = client.receive();
        assertTrue(System.currentTimeMillis() - start >= 500);
        assertNotNull(first.header("scheduledJobId"));
        assertNull(first.header("AMQ_SCHEDULED_DELAY"));
        assertEquals(List.of("later", "later"), List.of(first.text(), client.receive().text()));
    }

    @Test
    void anExpiredMessageIsNotDelivered() throws Exception {
        StompClient client = stomp();
        client.send(queuePath, "stale", "expires:1000");
        client.send(queuePath, "fresh");
        assertQueueHolds(queue, List.of("fresh"));
    }

    @Test
    @FerryMqOnly
    void artemisPrefixesAndSharedQueuesAreSetFromToml() throws Exception {
        int port = Ports.free();
        startBroker(new TomlConfig("""
            [[listener]]
            uri = "stomp://127.0.0.1:%d?anycastPrefix=q/;multicastPrefix=t/;stompConsumerWindowSize=0"
            """.formatted(port)));
        try (StompClient one = new StompClient(port); StompClient other = new StompClient(port)) {
            for (StompClient worker : List.of(one, other)) {
                worker.write("CONNECT", new byte[0], "accept-version:1.2");
                StompClient.expect("CONNECTED", worker.read());
                worker.subscribe("t/news\\c\\cworkers", "ack:client");
            }
            one.sendEach("t/news", "a", "b");
            one.send("q/" + queue.getPhysicalName(), "queued");
            Frame first = one.receive();
            assertEquals("t/news", first.header("destination"));
            assertEquals(Set.of("a", "b"), Set.of(first.text(), other.receive().text()));
            assertQueueHolds(queue, List.of("queued"));
        }
    }
}
