//! `<policyEntry>`.

use ferrymq_broker::Scope;
use roxmltree::Node;

use super::dead_letters;
use crate::classic::reader::Child::Once;
use crate::classic::reader::{Child, Reader, spring_id};
use crate::policy::PolicyDraft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::Apply;

const ATTRIBUTES: &Rules<Apply<PolicyDraft>> = &[
    ("queue", Applied(|to, s, _| to.select_names(s, Scope::Queues))),
    ("topic", Applied(|to, s, _| to.select_names(s, Scope::Topics))),
    ("tempQueue", Applied(|to, s, _| to.select_temporary(s, Scope::TemporaryQueues))),
    ("tempTopic", Applied(|to, s, _| to.select_temporary(s, Scope::TemporaryTopics))),
    ("prioritizedMessages", Applied(PolicyDraft::prioritized)),
    ("strictOrderDispatch", Applied(PolicyDraft::strict_order_dispatch)),
    ("allConsumersExclusiveByDefault", Applied(PolicyDraft::all_consumers_exclusive)),
    ("useConsumerPriority", Applied(PolicyDraft::consumer_priority)),
    ("consumersBeforeDispatchStarts", Applied(PolicyDraft::consumers_before_dispatch)),
    ("timeBeforeDispatchStarts", Applied(PolicyDraft::time_before_dispatch)),
    ("expireMessagesPeriod", Applied(PolicyDraft::expiry_period)),
    ("queuePrefetch", Applied(PolicyDraft::queue_prefetch)),
    ("queueBrowserPrefetch", Applied(PolicyDraft::browser_prefetch)),
    ("topicPrefetch", Applied(PolicyDraft::topic_prefetch)),
    ("durableTopicPrefetch", Applied(PolicyDraft::durable_topic_prefetch)),
    (
        "producerFlowControl usePrefetchExtension",
        Applied(|_, s, _| s.require(true, "is not supported yet")),
    ),
    (
        "advisoryForConsumed advisoryForDelivery advisoryForDiscardingMessages
         advisoryForDispatched advisoryForFastProducers advisoryForSlowConsumers advisoryWhenFull
         includeBodyForAdvisory sendAdvisoryIfNoConsumers advancedMessageStatisticsEnabled
         advancedNetworkStatisticsEnabled alwaysRetroactive gcInactiveDestinations
         gcWithNetworkConsumers sendDuplicateFromStoreToDLQ sendFailIfNoSpace",
        Applied(|_, s, _| s.require(false, "is not supported yet")),
    ),
    spring_id(),
    (
        "useCache maxPageSize maxBrowsePageSize maxExpirePageSize cursorMemoryHighWaterMark
         lazyDispatch",
        NotNeeded("it tunes how ActiveMQ pages messages in from its store"),
    ),
    ("optimizedDispatch", NotNeeded("it tunes ActiveMQ's dispatch threads")),
    (
        "minimumMessageSize reduceMemoryFootprint useTopicSubscriptionInflightStats",
        NotNeeded("it tunes how ActiveMQ holds and counts messages in memory"),
    ),
    (
        "doOptimzeMessageStorage optimizeMessageStoreInFlightLimit",
        NotNeeded("it tunes how ActiveMQ writes to its store"),
    ),
    ("blockedProducerWarningInterval", NotNeeded("it tunes ActiveMQ's log")),
    ("memoryLimit", NotYet("remove it; a ferrymq.toml can set one limit for all queues")),
    ("destination", NotYet("use `queue` or `topic`")),
    (
        "deadLetterStrategy dispatchPolicy messageEvictionStrategy pendingMessageLimitStrategy",
        NotYet("write it as an element inside <policyEntry>"),
    ),
    (
        "allowTempDestinationStealing enableAudit inactiveTimeoutBeforeGC inactiveTimoutBeforeGC
         maxAuditDepth maxDestinations maxProducersToAudit maxQueueAuditDepth
         messageGroupMapFactoryType persistJMSRedelivered sendFailIfNoSpaceAfterTimeout
         storeUsageHighWaterMark",
        NotYet(REMOVE_IT),
    ),
];

const CHILDREN: &Rules<Child<PolicyDraft>> = &[
    ("deadLetterStrategy", Applied(Once(dead_letters::read))),
    ("pendingMessageLimitStrategy", Applied(Once(|r, node, to| r.choice(node, LIMITS, to)))),
    ("messageEvictionStrategy", Applied(Once(|r, node, to| r.choice(node, EVICTIONS, to)))),
    ("dispatchPolicy", Applied(Once(|r, node, to| r.choice(node, DISPATCH_POLICIES, to)))),
    ("destination", NotYet("use the attribute `queue` or `topic`")),
    (
        "messageGroupMapFactory messageInterceptorStrategy networkBridgeFilterFactory
         pendingDurableSubscriberPolicy pendingQueuePolicy pendingSubscriberPolicy property
         slowConsumerStrategy subscriptionRecoveryPolicy",
        NotYet(REMOVE_IT),
    ),
];

const LIMITS: &Rules<Child<PolicyDraft>> = &[
    ("constantPendingMessageLimitStrategy", Applied(Once(|r, node, to| r.leaf(node, LIMIT, to)))),
    (
        "prefetchRatePendingMessageLimitStrategy bean ref",
        NotYet("use <constantPendingMessageLimitStrategy>"),
    ),
];

const LIMIT: &Rules<Apply<PolicyDraft>> =
    &[("limit", Applied(PolicyDraft::pending_limit)), spring_id()];

const EVICTIONS: &Rules<Child<PolicyDraft>> = &[
    ("oldestMessageEvictionStrategy", Applied(Once(|r, node, to| r.leaf(node, EVICTION, to)))),
    (
        "oldestMessageWithLowestPriorityEvictionStrategy uniquePropertyMessageEvictionStrategy
         bean ref",
        NotYet("use <oldestMessageEvictionStrategy>"),
    ),
];

const EVICTION: &Rules<Apply<PolicyDraft>> =
    &[spring_id(), ("evictExpiredMessagesHighWatermark expiryCheckEnabled", NotYet(REMOVE_IT))];

// Classic consults a dispatch policy only on topics, and these three give every subscriber every
// message.
const DISPATCH_POLICIES: &Rules<Child<PolicyDraft>> = &[
    (
        "roundRobinDispatchPolicy simpleDispatchPolicy strictOrderDispatchPolicy",
        NotNeeded("a queue's consumers take turns, and a topic's subscribers all see one order"),
    ),
    (
        "clientIdFilterDispatchPolicy priorityDispatchPolicy priorityNetworkDispatchPolicy bean ref",
        NotYet(REMOVE_IT),
    ),
];

pub(super) fn read(reader: &mut Reader, entry: Node, draft: &mut PolicyDraft) {
    reader.attributes(entry, ATTRIBUTES, draft);
    reader.children(entry, CHILDREN, draft);
}
