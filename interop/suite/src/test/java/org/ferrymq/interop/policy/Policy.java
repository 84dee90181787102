package org.ferrymq.interop.policy;

import org.ferrymq.interop.broker.XmlConfig;

/** The policy entries under test. Each covers the queues and topics whose names start with its own. */
enum Policy {
    PRIORITIZED("prioritizedMessages='true'"),
    PRIORITY_RECIPE("prioritizedMessages='true' useCache='false' expireMessagesPeriod='0' queuePrefetch='1'"),
    STRICT_ORDER("strictOrderDispatch='true'"),
    ALL_EXCLUSIVE("allConsumersExclusiveByDefault='true'"),
    NO_CONSUMER_PRIORITY("useConsumerPriority='false'"),
    AWAIT_TWO_CONSUMERS("consumersBeforeDispatchStarts='2' timeBeforeDispatchStarts='60000'"),
    AWAIT_TWO_BRIEFLY("consumersBeforeDispatchStarts='2' timeBeforeDispatchStarts='500'"),
    AWAIT_TIME("timeBeforeDispatchStarts='500'"),
    SMALL_PREFETCH("queuePrefetch='2' topicPrefetch='3' durableTopicPrefetch='4' queueBrowserPrefetch='5'"),
    NO_PREFETCH("queuePrefetch='0'"),
    PENDING_LIMIT("", "<pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit='5'/>"
        + "</pendingMessageLimitStrategy>"),
    SWEPT("expireMessagesPeriod='100'", deadLetters("<individualDeadLetterStrategy/>")),
    NEVER_SWEPT("expireMessagesPeriod='0'", deadLetters("<individualDeadLetterStrategy/>")),
    SHARED("", deadLetters("<sharedDeadLetterStrategy><deadLetterQueue><queue physicalName='dead.shared'/>"
        + "</deadLetterQueue></sharedDeadLetterStrategy>")),
    INDIVIDUAL("", deadLetters("<individualDeadLetterStrategy/>")),
    RENAMED("", deadLetters(
        "<individualDeadLetterStrategy queuePrefix='dead.' queueSuffix='.end' useQueueForQueueMessages='true'/>")),
    RENAMED_FOR_TOPICS("", deadLetters("<individualDeadLetterStrategy topicPrefix='lost.' topicSuffix='.end'/>")),
    DISCARDING("", deadLetters("<discarding/>")),
    NOT_EXPIRED("", deadLetters("<individualDeadLetterStrategy processExpired='false'/>")),
    NON_PERSISTENT_TOO("", deadLetters("<individualDeadLetterStrategy processNonPersistent='true'/>")),
    EXPIRING("", deadLetters("<individualDeadLetterStrategy expiration='3600000'/>"));

    private final String attributes;
    private final String children;

    Policy(String attributes) {
        this(attributes, "");
    }

    Policy(String attributes, String children) {
        this.attributes = attributes;
        this.children = children;
    }

    /** A configuration with every entry. */
    static XmlConfig config() {
        XmlConfig config = new XmlConfig();
        for (Policy policy : values()) {
            config.policy("queue", policy + ".>", policy.attributes, policy.children);
            config.policy("topic", policy + ".>", policy.attributes, policy.children);
        }
        return config;
    }

    private static String deadLetters(String strategy) {
        return "<deadLetterStrategy>" + strategy + "</deadLetterStrategy>";
    }
}
