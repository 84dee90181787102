package org.ferrymq.interop.advisories;

import org.ferrymq.interop.broker.XmlConfig;

/** The policy entries that turn advisories on. Each covers the queues and topics whose names start with its own. */
enum AdvisoryPolicy {
    NO_CONSUMERS("sendAdvisoryIfNoConsumers='true'"),
    DELIVERY("advisoryForDelivery='true'"),
    DISPATCHED("advisoryForDispatched='true'"),
    CONSUMED("advisoryForConsumed='true'"),
    WITH_BODY("includeBodyForAdvisory='true' advisoryForDelivery='true' advisoryForDispatched='true'"
        + " advisoryForConsumed='true'"),
    SWEPT("expireMessagesPeriod='100'"),
    SLOW("advisoryForSlowConsumers='true'"),
    DISCARDING("advisoryForDiscardingMessages='true'", AdvisoryPolicy.PENDING_LIMIT),
    DISCARDING_SILENTLY("", AdvisoryPolicy.PENDING_LIMIT);

    private static final String PENDING_LIMIT =
        "<pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit='5'/></pendingMessageLimitStrategy>";

    private final String attributes;
    private final String children;

    AdvisoryPolicy(String attributes) {
        this(attributes, "");
    }

    AdvisoryPolicy(String attributes, String children) {
        this.attributes = attributes;
        this.children = children;
    }

    /** A configuration with every entry, which also announces anonymous producers and each temporary delivery. */
    static XmlConfig config() {
        XmlConfig config = new XmlConfig().attribute("anonymousProducerAdvisorySupport", "true");
        for (AdvisoryPolicy policy : values()) {
            config.policy("queue", policy + ".>", policy.attributes, policy.children);
            config.policy("topic", policy + ".>", policy.attributes, policy.children);
        }
        return config.policy("tempQueue", "true", DELIVERY.attributes, "")
            .policy("tempTopic", "true", DELIVERY.attributes, "");
    }
}
