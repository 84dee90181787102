//! `<policyEntry>`.

use ferrymq_broker::{BrokerSettings, Scope};
use roxmltree::Node;

use super::{cursors, dead_letters, slow_consumers, subscribers};
use crate::classic::rows;
use crate::diagnostics::Report;
use crate::policy::PolicyDraft;
use crate::quantities::MAX_MEMORY_BYTES;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{NO_NETWORKS, REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Setting, display_size};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const DEFAULT_INACTIVE_TIMEOUT_MS: u64 = 60_000;

const ATTRIBUTES: &Rules<Apply<PolicyDraft>> = &[
    ("queue", Applied(|to, s, _| to.selected.names(s, Scope::Queues))),
    ("topic", Applied(|to, s, _| to.selected.names(s, Scope::Topics))),
    ("tempQueue", Applied(|to, s, _| to.selected.temporary(s, Scope::TemporaryQueues))),
    ("tempTopic", Applied(|to, s, _| to.selected.temporary(s, Scope::TemporaryTopics))),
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
    ("memoryLimit", Applied(memory_limit)),
    ("producerFlowControl", Applied(PolicyDraft::flow_control)),
    ("sendFailIfNoSpace", Applied(PolicyDraft::fail_at_once)),
    ("sendFailIfNoSpaceAfterTimeout", Applied(PolicyDraft::fail_after_timeout)),
    ("alwaysRetroactive", Applied(PolicyDraft::always_retroactive)),
    ("gcInactiveDestinations", Applied(remove_inactive)),
    // The current spelling comes last, so that it wins.
    ("inactiveTimoutBeforeGC", Applied(inactive_timeout)),
    ("inactiveTimeoutBeforeGC", Applied(inactive_timeout)),
    ("advisoryForDelivery", Applied(|to, s, r| to.advise(s, r, |of| &mut of.arrived))),
    ("advisoryForDispatched", Applied(|to, s, r| to.advise(s, r, |of| &mut of.dispatched))),
    ("advisoryForConsumed", Applied(|to, s, r| to.advise(s, r, |of| &mut of.consumed))),
    ("advisoryForDiscardingMessages", Applied(|to, s, r| to.advise(s, r, |of| &mut of.evicted))),
    ("sendAdvisoryIfNoConsumers", Applied(|to, s, r| to.advise(s, r, |of| &mut of.no_consumers))),
    ("advisoryForSlowConsumers", Applied(|to, s, r| to.advise(s, r, |of| &mut of.slow_consumers))),
    ("advisoryForFastProducers", Applied(|to, s, r| to.advise(s, r, |of| &mut of.fast_producers))),
    ("advisoryWhenFull", Applied(|to, s, r| to.advise(s, r, |of| &mut of.full))),
    ("includeBodyForAdvisory", Applied(|to, s, r| to.advise(s, r, |of| &mut of.with_bodies))),
    (
        "enableAudit usePrefetchExtension",
        Applied(|_, s, _| s.require(true, "is not supported yet")),
    ),
    (
        "advancedMessageStatisticsEnabled advancedNetworkStatisticsEnabled persistJMSRedelivered
         sendDuplicateFromStoreToDLQ allowTempDestinationStealing",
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
    (
        "maxAuditDepth maxProducersToAudit maxQueueAuditDepth",
        NotNeeded("it sizes ActiveMQ's search for duplicates"),
    ),
    ("messageGroupMapFactoryType", NotNeeded(TUNES_GROUPS)),
    ("gcWithNetworkConsumers", NotNeeded(NO_NETWORKS)),
    ("maxDestinations", Applied(|_, s, _| rows::only(s, "-1"))),
    ("storeUsageHighWaterMark", Applied(|_, s, _| rows::only(s, "100"))),
    rows::elements(
        "deadLetterStrategy destination dispatchPolicy messageEvictionStrategy
         messageGroupMapFactory messageInterceptorStrategy networkBridgeFilterFactory
         pendingDurableSubscriberPolicy pendingMessageLimitStrategy pendingQueuePolicy
         pendingSubscriberPolicy slowConsumerStrategy subscriptionRecoveryPolicy",
    ),
];

const CHILDREN: &Rules<Child<PolicyDraft>> = &[
    ("deadLetterStrategy", Applied(Once(dead_letters::read))),
    ("pendingMessageLimitStrategy", Applied(Once(subscribers::read_limit))),
    ("messageEvictionStrategy", Applied(Once(subscribers::read_eviction))),
    ("subscriptionRecoveryPolicy", Applied(Once(subscribers::read_history))),
    ("slowConsumerStrategy", Applied(Once(slow_consumers::read))),
    ("messageGroupMapFactory", Applied(Once(|r, node, to| r.choice(node, GROUP_MAPS, to)))),
    (
        "pendingQueuePolicy pendingSubscriberPolicy pendingDurableSubscriberPolicy",
        Applied(Once(cursors::read)),
    ),
    ("dispatchPolicy", Applied(Once(|r, node, to| r.choice(node, DISPATCH_POLICIES, to)))),
    ("destination", NotYet("give it one <queue> or <topic> with only a `physicalName`")),
    ("networkBridgeFilterFactory", NotNeeded(NO_NETWORKS)),
    ("messageInterceptorStrategy", NotYet("use <timeStampingBrokerPlugin>, or remove it")),
];

const TUNES_GROUPS: &str = "it tunes how ActiveMQ remembers message groups";

const GROUP_MAPS: &Rules<Child<PolicyDraft>> = &[
    (
        "cachedMessageGroupMapFactory messageGroupHashBucketFactory simpleMessageGroupMapFactory",
        NotNeeded(TUNES_GROUPS),
    ),
    rows::own_class(),
];

// Classic consults a dispatch policy only on topics, and these three give every subscriber every
// message.
const DISPATCH_POLICIES: &Rules<Child<PolicyDraft>> = &[
    (
        "roundRobinDispatchPolicy simpleDispatchPolicy strictOrderDispatchPolicy",
        NotNeeded("a queue's consumers take turns, and a topic's subscribers all see one order"),
    ),
    (
        "clientIdFilterDispatchPolicy priorityDispatchPolicy priorityNetworkDispatchPolicy",
        NotYet(REMOVE_IT),
    ),
    rows::own_class(),
];

pub(super) fn read(reader: &mut Reader, entry: Node, draft: &mut PolicyDraft) {
    reader.attributes(entry, ATTRIBUTES, draft);
    reader.children(entry, CHILDREN, draft);
    draft.check_eviction(start_of(entry), reader.report);
}

/// Classic takes a limit however small, and one of 0 or less as none.
fn memory_limit(draft: &mut PolicyDraft, setting: &Setting, report: &mut Report) -> Outcome {
    let least = BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES;
    let bytes = if setting.is_negative() { 0 } else { setting.size(0..=MAX_MEMORY_BYTES)? };
    if bytes >= least {
        return draft.memory_limit(setting, report);
    }
    if bytes > 0 {
        let notice = format!("`memoryLimit` is raised to the least, {}", display_size(least));
        report.notice(setting.at, notice);
        draft.policy.memory_limit_bytes = Some(least);
    }
    Ok(())
}

fn remove_inactive(draft: &mut PolicyDraft, switch: &Setting, report: &mut Report) -> Outcome {
    if switch.boolean()? {
        let period_name = "schedulePeriodForDestinationPurge";
        draft.remove_when_inactive(DEFAULT_INACTIVE_TIMEOUT_MS, period_name, switch, report);
    }
    Ok(())
}

fn inactive_timeout(draft: &mut PolicyDraft, setting: &Setting, report: &mut Report) -> Outcome {
    let given_ms = setting.milliseconds()?;
    match &mut draft.policy.inactive_timeout_ms {
        Some(timeout_ms) => *timeout_ms = given_ms,
        None => setting.not_needed("`gcInactiveDestinations` is false", report),
    }
    Ok(())
}
