package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.receiveText;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Session;
import jakarta.jms.Topic;
import java.util.List;
import java.util.Map;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.client.Client;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.Test;

/** A consumer of Consumer.a.VirtualTopic.X.> makes a queue of that very name, which every matching topic feeds. */
class WildcardConsumerQueueTest extends InteropTest {
    @Test
    void eachGroupGetsOneCopyFromEveryMatchingTopic() throws Exception {
        Map<String, MessageConsumer> groups = Map.of(
            "a", connect().consumer(consumerQueue("a", ">")), "b", connect().consumer(consumerQueue("b", ">")));
        Session session = connect().session();

        send(session, virtualTopic("x"), "m0");
        send(session, virtualTopic("y.z"), "m1");

        for (Map.Entry<String, MessageConsumer> group : groups.entrySet()) {
            Message copy = receive(group.getValue());
            assertEquals("m0", text(copy));
            assertEquals(consumerQueue(group.getKey(), ">"), copy.getJMSDestination());
            assertEquals(virtualTopic("x"), ((ActiveMQMessage) copy).getOriginalDestination());
            assertEquals("m1", receiveText(group.getValue()));
        }
        assertNothingMore(groups.get("a"), virtualTopic("x"));
    }

    @Test
    void theQueueCollectsWhileItsConsumerIsAway() throws Exception {
        try (Client client = connect()) {
            client.consumer(consumerQueue("a", "*"));
        }
        Session session = connect().session();

        send(session, virtualTopic("x"), "m0");
        send(session, virtualTopic("too.deep"), "unmatched");
        send(session, virtualTopic("y"), "m1");

        assertEquals(numbered(2), receiveTexts(connect().consumer(consumerQueue("a", "*")), 2));
    }

    @Test
    void aConsumerOfOneTopicsQueueLeavesTheWildcardQueueAlone() throws Exception {
        try (Client client = connect()) {
            client.consumer(consumerQueue("a", ">"));
        }
        send(connect().session(), virtualTopic("x"), "order");

        assertQueueHolds(consumerQueue("a", "x"), List.of());

        assertEquals("order", receiveText(connect().consumer(consumerQueue("a", ">"))));
    }

    @Test
    void theWildcardAlsoReadsTheQueuesOfSingleTopics() throws Exception {
        send(connect().session(), consumerQueue("a", "x"), "direct");

        Message message = receive(connect().consumer(consumerQueue("a", ">")));

        assertEquals(consumerQueue("a", "x"), message.getJMSDestination());
    }

    private Topic virtualTopic(String end) {
        return new ActiveMQTopic("VirtualTopic." + topic.getPhysicalName() + "." + end);
    }

    private Queue consumerQueue(String group, String end) throws JMSException {
        return new ActiveMQQueue("Consumer." + group + "." + virtualTopic(end).getTopicName());
    }
}
