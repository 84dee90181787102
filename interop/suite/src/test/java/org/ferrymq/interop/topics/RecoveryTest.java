package org.ferrymq.interop.topics;

import static org.ferrymq.interop.client.Messages.receiveTexts;
import static org.junit.jupiter.api.Assertions.assertEquals;

import jakarta.jms.MessageConsumer;
import jakarta.jms.Topic;
import java.util.List;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.broker.XmlConfig;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;

/** The base of the tests that share the broker which has every subscription recovery policy. */
abstract class RecoveryTest extends InteropTest {
    private static final String LAST_THREE = "<fixedCountSubscriptionRecoveryPolicy maximumSize='3'/>";

    private static XmlConfig config() {
        return new XmlConfig()
            .policy("topic", "count.>", "", recovery(LAST_THREE))
            .policy("topic", "always.>", "alwaysRetroactive='true'", recovery(LAST_THREE))
            .policy("topic", "sized.>", "", recovery("<fixedSizedSubscriptionRecoveryPolicy maximumSize='250000'/>"))
            .policy("topic", "last.>", "", recovery("<lastImageSubscriptionRecoveryPolicy/>"))
            .policy("topic", "long.>", "", recovery("<timedSubscriptionRecoveryPolicy recoverDuration='600000'/>"))
            .policy("topic", "brief.>", "", recovery("<timedSubscriptionRecoveryPolicy recoverDuration='100'/>"))
            .policy("topic", "none.>", "", recovery("<noSubscriptionRecoveryPolicy/>"))
            .policy("topic", "wrapped.>", "", recovery("<retainedMessageSubscriptionRecoveryPolicy><wrapped>"
                + LAST_THREE + "</wrapped></retainedMessageSubscriptionRecoveryPolicy>"));
    }

    private static String recovery(String policy) {
        return "<subscriptionRecoveryPolicy>" + policy + "</subscriptionRecoveryPolicy>";
    }

    @BeforeEach
    void useTheRecoveryBroker() throws Exception {
        useSharedBroker("recovery", RecoveryTest::config);
    }

    /** Renames this test's topic so that the policy covers it. No entry covers "default". */
    void apply(String policy) {
        topic = new ActiveMQTopic(policy + "." + topic.getPhysicalName());
    }

    Topic retroactive() {
        return new ActiveMQTopic(topic.getPhysicalName() + "?consumer.retroactive=true");
    }

    /** Checks that the consumer gets these texts, and next what is published now. */
    void assertRecovers(List<String> expected, MessageConsumer consumer) throws Exception {
        assertEquals(expected, receiveTexts(consumer, expected.size()));
        assertNothingMore(consumer, topic);
    }
}
