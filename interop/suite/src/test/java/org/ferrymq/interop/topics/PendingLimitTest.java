package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.ferrymq.interop.client.Messages.sendAll;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.DeliveryMode;
import jakarta.jms.MessageConsumer;
import org.apache.activemq.command.ActiveMQTopic;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How many messages may wait for a subscriber beyond its prefetch. */
class PendingLimitTest extends PendingMessageTest {
    private static final int SENT = 20;

    @ParameterizedTest(name = "{0} with prefetch {1} keeps {2}")
    @CsvSource({"rate, 2, 5", "rate, 3, 7", "half, 4, 2"})
    void thePrefetchRateLimitIsAMultipleOfThePrefetchRoundedDown(String policy, int prefetch, int kept)
            throws Exception {
        apply(policy);
        MessageConsumer slow = connect("jms.prefetchPolicy.topicPrefetch=" + prefetch).consumer(topic);

        sendAll(sender, topic, DeliveryMode.NON_PERSISTENT, numbered(SENT));

        assertGets(slow, prefetch, numbered(SENT - kept, SENT));
    }

    @ParameterizedTest(name = "{0} with an own limit of {1} keeps {2}")
    @CsvSource({"three, 2, 2", "three, 10, 3", "default, 2, 18"})
    void aConsumersOwnLimitCanOnlyLowerThatOfAPolicy(String policy, int own, int kept) throws Exception {
        apply(policy);
        MessageConsumer slow = connect(PREFETCH_TWO, "jms.prefetchPolicy.maximumPendingMessageLimit=" + own)
            .consumer(topic);

        sendAll(sender, topic, DeliveryMode.NON_PERSISTENT, numbered(SENT));

        assertGets(slow, 2, numbered(SENT - kept, SENT));
    }

    @Test
    void persistentMessagesAreDroppedTooButOnlyForTheSlowSubscriber() throws Exception {
        apply("three");
        MessageConsumer roomy = connect().consumer(topic);
        MessageConsumer slow = connect().consumer(
            new ActiveMQTopic(topic.getTopicName() + "?consumer.prefetchSize=2&consumer.maximumPendingMessageLimit=1"));

        sendAll(sender, topic, numbered(SENT));

        assertEquals(numbered(SENT), receiveTexts(roomy, SENT));
        assertGets(slow, 2, numbered(SENT - 1, SENT));
    }

    @Test
    void aDurableSubscriberLosesNothing() throws Exception {
        apply("three");
        MessageConsumer slow = connectWithClientId("jms.prefetchPolicy.durableTopicPrefetch=2")
            .durableSubscriber(topic, "news", null);

        sendAll(sender, topic, numbered(SENT));

        assertGets(slow, 2, numbered(2, SENT));
    }
}
