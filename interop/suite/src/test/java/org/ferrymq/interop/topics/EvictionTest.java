package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.awaitPrefetched;
import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.send;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.ferrymq.interop.client.Messages.sendWith;

import jakarta.jms.DeliveryMode;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.MessageProducer;
import java.util.List;
import org.apache.activemq.command.ActiveMQQueue;
import org.ferrymq.interop.support.Await;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which waiting messages a slow subscriber loses. Unless a test says otherwise, three may wait. */
class EvictionTest extends PendingMessageTest {
    @Test
    void theOldestOfTheLowestPriorityGoesFirstEvenIfItIsTheNewest() throws Exception {
        MessageConsumer slow = fullSubscriber("priority");
        MessageProducer producer = sender.createProducer(topic);

        for (String text : List.of("a7", "b2", "c2", "d9", "e1")) {
            producer.send(sender.createTextMessage(text), DeliveryMode.NON_PERSISTENT, text.charAt(1) - '0', 0);
        }

        assertGets(slow, 2, List.of("a7", "c2", "d9"));
    }

    @ParameterizedTest(name = "{0} leaves {1}")
    @CsvSource({
        "a1 a2 a3, a1 a2 a3",
        "a1 b1 b2 b3, a1 b3",
        "a1 b1 a2 b2 c1, a2 b2 c1",
        "a1 b1 c1 d1, b1 c1 d1"})
    void beyondTheLimitOnlyTheNewestOfEachValueStaysOrElseTheOldestGoes(String sent, String left) throws Exception {
        MessageConsumer slow = fullSubscriber("unique");

        for (String text : sent.split(" ")) {
            sendWith(sender, topic, text, "stock", text.substring(0, 1));
            // The newest is told by its timestamp, so no two may share one.
            awaitTheClockPassing(System.currentTimeMillis());
        }

        assertGets(slow, 2, List.of(left.split(" ")));
    }

    @Test
    void anExpiredMessageGoesBeforeAnOlderLiveOne() throws Exception {
        MessageConsumer slow = fullSubscriber("three");
        send(sender, topic, "oldest");
        sendAndLetExpire();

        send(sender, topic, "newer", "newest");

        assertGets(slow, 2, List.of("oldest", "newer", "newest"));
    }

    @Test
    void beyondTheHighWatermarkAnExpiredMessageGoesLongBeforeTheLimit() throws Exception {
        MessageConsumer slow = fullSubscriber("watermark");
        sendAndLetExpire();

        send(sender, topic, "newer", "newest");

        assertQueueHolds(new ActiveMQQueue("ActiveMQ.DLQ.Topic." + topic.getTopicName()), List.of("expired"));
        assertGets(slow, 2, List.of("newer", "newest"));
    }

    private MessageConsumer fullSubscriber(String policy) throws Exception {
        apply(policy);
        MessageConsumer subscriber = connect(PREFETCH_TWO).consumer(topic);
        sendAll(sender, topic, numbered(2));
        awaitPrefetched(subscriber, 2);
        return subscriber;
    }

    private void sendAndLetExpire() throws Exception {
        Message message = sender.createTextMessage("expired");
        sender.createProducer(topic).send(message, DeliveryMode.PERSISTENT, Message.DEFAULT_PRIORITY, 300);
        awaitTheClockPassing(message.getJMSExpiration());
    }

    private static void awaitTheClockPassing(long millis) throws Exception {
        Await.until("the clock passes " + millis, () -> System.currentTimeMillis() > millis);
    }
}
