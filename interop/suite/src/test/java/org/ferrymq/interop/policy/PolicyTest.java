package org.ferrymq.interop.policy;

import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.ferrymq.interop.support.InteropTest;
import org.junit.jupiter.api.BeforeEach;

/** The base of the tests that share the broker which has every {@link Policy}. */
abstract class PolicyTest extends InteropTest {
    @BeforeEach
    void useThePolicyBroker() throws Exception {
        useSharedBroker("policies", Policy::config);
    }

    /** Renames this test's queue and topic so that the policy covers them. */
    void apply(Policy policy) {
        queue = new ActiveMQQueue(policy + "." + queue.getPhysicalName());
        topic = new ActiveMQTopic(policy + "." + topic.getPhysicalName());
    }
}
