package org.ferrymq.interop.routing;

import static org.ferrymq.interop.client.Messages.receive;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.text;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Queue;
import jakarta.jms.Topic;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A send to a wildcard is not copied to the matching destinations: it goes to one that has the pattern as its name. */
class WildcardSendTest extends InteropTest {
    @ParameterizedTest
    @ValueSource(strings = {".*", ".>"})
    void aWildcardQueueKeepsTheMessageForAConsumerOfTheSamePattern(String wildcard) throws Exception {
        Queue pattern = new ActiveMQQueue(queue.getQueueName() + wildcard);
        Queue matching = new ActiveMQQueue(queue.getQueueName() + ".a");
        MessageConsumer bystander = connect().consumer(matching);

        send(connect().session(), pattern, "order");

        assertNothingMore(bystander, matching);
        Message message = receive(connect().consumer(pattern));
        assertEquals("order", text(message));
        assertEquals(pattern, message.getJMSDestination());
    }

    @ParameterizedTest
    @ValueSource(strings = {".*", ".>"})
    void aWildcardTopicReachesASubscriberOfTheSamePattern(String wildcard) throws Exception {
        Topic pattern = new ActiveMQTopic(topic.getTopicName() + wildcard);
        Topic matching = new ActiveMQTopic(topic.getTopicName() + ".a");
        MessageConsumer bystander = connect().consumer(matching);
        MessageConsumer subscriber = connect().consumer(pattern);

        send(connect().session(), pattern, "news");

        Message message = receive(subscriber);
        assertEquals("news", text(message));
        assertEquals(pattern, message.getJMSDestination());
        assertNothingMore(bystander, matching);
        assertNothingMore(subscriber, matching);
    }
}
