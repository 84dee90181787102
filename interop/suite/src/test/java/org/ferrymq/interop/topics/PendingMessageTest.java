package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.numbered;
import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import java.util.List;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;

/** The base of the tests in which messages pile up for a subscriber that reads nothing until they are all sent. */
abstract class PendingMessageTest extends InteropTest {
    static final String PREFETCH_TWO = "jms.prefetchPolicy.topicPrefetch=2";

    /** Its sends return only once the broker has dealt with them. */
    Session sender;

    private static XmlConfig config() {
        return new XmlConfig()
            .policy("topic", "rate.>", "", limit("<prefetchRatePendingMessageLimitStrategy multiplier='2.5'/>"))
            .policy("topic", "half.>", "", limit("<prefetchRatePendingMessageLimitStrategy/>"))
            .policy("topic", "three.>", "", constant(3))
            .policy("topic", "priority.>", "",
                constant(3) + eviction("<oldestMessageWithLowestPriorityEvictionStrategy/>"))
            .policy("topic", "unique.>", "",
                constant(3) + eviction("<uniquePropertyMessageEvictionStrategy propertyName='stock'/>"))
            .policy("topic", "watermark.>", "expireMessagesPeriod='0'", constant(100)
                + eviction("<oldestMessageEvictionStrategy evictExpiredMessagesHighWatermark='2'/>")
                + "<deadLetterStrategy><individualDeadLetterStrategy/></deadLetterStrategy>");
    }

    private static String limit(String strategy) {
        return "<pendingMessageLimitStrategy>" + strategy + "</pendingMessageLimitStrategy>";
    }

    private static String constant(int count) {
        return limit("<constantPendingMessageLimitStrategy limit='" + count + "'/>");
    }

    private static String eviction(String strategy) {
        return "<messageEvictionStrategy>" + strategy + "</messageEvictionStrategy>";
    }

    @BeforeEach
    void useThePendingMessageBroker() throws Exception {
        useSharedBroker("pending-messages", PendingMessageTest::config);
        sender = connect("jms.alwaysSyncSend=true").session();
    }

    /** Renames this test's topic so that the policy covers it. No entry covers "default". */
    void apply(String policy) {
        topic = new ActiveMQTopic(policy + "." + topic.getPhysicalName());
    }

    /** Checks that the subscriber gets what it had prefetched, then what was left waiting, and no more. */
    void assertGets(MessageConsumer subscriber, int prefetch, List<String> waiting) throws Exception {
        assertEquals(numbered(prefetch), receiveTexts(subscriber, prefetch));
        assertEquals(waiting, receiveTexts(subscriber, waiting.size()));
        assertNothingMore(subscriber, topic);
    }
}
