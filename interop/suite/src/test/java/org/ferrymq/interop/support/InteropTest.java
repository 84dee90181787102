package org.ferrymq.interop.support;

import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;

/** The base of the tests that need Classic's client, or settings that only Classic has. */
@ClassicClientOnly
public abstract class InteropTest extends BrokerTest<ActiveMQQueue, ActiveMQTopic> {
    @Override
    protected ActiveMQQueue queueNamed(String queueName) {
        return new ActiveMQQueue(queueName);
    }

    @Override
    protected ActiveMQTopic topicNamed(String topicName) {
        return new ActiveMQTopic(topicName);
    }

    /** This test's queue, with options in its name such as "consumer.exclusive=true". */
    protected ActiveMQQueue queueWith(String options) {
        return queueNamed(queue.getPhysicalName() + "?" + options);
    }
}
