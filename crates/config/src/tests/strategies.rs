//! The policy settings that `activemq.xml` writes as elements.

use ferrymq_broker::{
    DeadLetterName, DeadLetterPolicy, DeadLetterTarget, Eviction, HistoryLimit, PendingLimit,
    Policy, SlowConsumerPolicy, Slowness,
};
use ferrymq_message::Destination;
use ferrymq_message::RoutingType::{Anycast, Multicast};

use super::policies::{default_entry, entries, policy};
use super::*;

const LIMIT: &str = "pendingMessageLimitStrategy";
const EVICTION: &str = "messageEvictionStrategy";
const HISTORY: &str = "subscriptionRecoveryPolicy";
const SLOW: &str = "slowConsumerStrategy";
const DEAD: &str = "deadLetterStrategy";

fn strategy(wrapper: &str, element: &str) -> Case {
    default_entry("", &format!("<{wrapper}>{element}</{wrapper}>"))
}

#[track_caller]
fn both_give(wrapper: &str, element: &str, keys: &str, expected: Policy) {
    for case in [strategy(wrapper, element), policy(keys)] {
        assert_eq!(settings(case).policies[0].policy, expected, "{element}");
    }
}

#[test]
fn pending_limits() {
    use PendingLimit::{Messages, Subscribers, ThousandthsOfPrefetch};
    for (kind, attribute, keys, pending_limit) in [
        ("constant", "limit='9'", "pending_limit = 9", Messages(9)),
        ("constant", "limit='0'", "pending_limit = 0", Messages(0)),
        ("constant", "limit='-1'", "pending_limit = -1", Subscribers),
        ("constant", "", "pending_limit = -1", Subscribers),
        ("prefetchRate", "", "pending_limit_multiplier = 0.5", ThousandthsOfPrefetch(500)),
        (
            "prefetchRate",
            "multiplier='2.5'",
            "pending_limit_multiplier = 2.5",
            ThousandthsOfPrefetch(2500),
        ),
    ] {
        let element = format!("<{kind}PendingMessageLimitStrategy {attribute}/>");
        both_give(LIMIT, &element, keys, Policy { pending_limit, ..Policy::default() });
    }
}

#[test]
fn eviction_orders() {
    for (element, keys, eviction) in [
        ("<oldestMessageEvictionStrategy/>", "evict_lowest_priority = false", Eviction::Oldest),
        (
            "<oldestMessageWithLowestPriorityEvictionStrategy/>",
            "evict_lowest_priority = true",
            Eviction::OldestOfLowestPriority,
        ),
        (
            "<uniquePropertyMessageEvictionStrategy propertyName='stock'/>",
            "evict_by_property = 'stock'",
            Eviction::UniqueProperty("stock".to_owned()),
        ),
    ] {
        both_give(EVICTION, element, keys, Policy { eviction, ..Policy::default() });
    }
    check(policy("evict_by_property = 'a'"), &["policy", "notice … it has no pending limit"]);
}

#[test]
fn histories() {
    use HistoryLimit::{AgeMs, Bytes, Messages};
    for (kind, attribute, keys, history) in [
        ("fixedCount", "", "history_messages = 100", Messages(100)),
        ("fixedCount", "maximumSize='3'", "history_messages = 3", Messages(3)),
        ("fixedCount", "maximumSize='0'", "history_messages = 0", HistoryLimit::None),
        ("fixedSized", "", "history_size = '64kb'", Bytes(65536)),
        ("fixedSized", "maximumSize='900'", "history_size = 900", Bytes(900)),
        ("lastImage", "", "history_messages = 1", Messages(1)),
        ("timed", "", "history_age_ms = 60_000", AgeMs(60_000)),
        ("timed", "recoverDuration='5'", "history_age_ms = 5", AgeMs(5)),
        ("no", "", "", HistoryLimit::None),
    ] {
        let element = format!("<{kind}SubscriptionRecoveryPolicy {attribute}/>");
        let retained = "retainedMessageSubscriptionRecoveryPolicy";
        let wrapped = format!("<{retained}><wrapped>{element}</wrapped></{retained}>");
        for element in [element, wrapped] {
            both_give(HISTORY, &element, keys, Policy { history, ..Policy::default() });
        }
    }
    let for_queues = entries(&format!("<policyEntry queue='a'><{HISTORY}/></policyEntry>"));
    check(for_queues, &["policy … []", "notice … only for topics"]);
}

#[test]
fn slow_consumers() {
    let backlog = SlowConsumerPolicy {
        slowness: Slowness::Backlog,
        check_period_ms: 30_000,
        max_duration_ms: Some(30_000),
        max_count: None,
        closes_connection: false,
    };
    let silence = |limit_ms, spares_idle| SlowConsumerPolicy {
        slowness: Slowness::Silence { limit_ms, spares_idle },
        ..backlog
    };
    for (element, keys, expected) in [
        ("<abortSlowConsumerStrategy/>", "", backlog),
        ("<abortSlowAckConsumerStrategy/>", "detect = 'silence'", silence(30_000, true)),
        (
            "<abortSlowAckConsumerStrategy maxTimeSinceLastAck='3' ignoreIdleConsumers='false'/>",
            "silence_ms = 3, spare_idle = false, detect = 'silence'",
            silence(3, false),
        ),
        (
            "<abortSlowConsumerStrategy checkPeriod='5' maxSlowDuration='-1' maxSlowCount='2' \
             abortConnection='true'/>",
            "check_period_ms = 5, max_duration_ms = -1, max_count = 2, close_connection = true",
            SlowConsumerPolicy {
                slowness: Slowness::Backlog,
                check_period_ms: 5,
                max_duration_ms: None,
                max_count: Some(2),
                closes_connection: true,
            },
        ),
    ] {
        let expected = Policy { slow_consumers: Some(expected), ..Policy::default() };
        both_give(SLOW, element, &format!("slow_consumers = {{{keys}}}"), expected);
    }
    check(policy("slow_consumers.max_duration_ms = 0"), &["policy", "notice … is never closed"]);
}

#[test]
fn dead_letter_targets() {
    use DeadLetterTarget::{Discard, Individual, Shared};
    let name = |prefix: &str, suffix: &str, routing| DeadLetterName {
        prefix: prefix.to_owned(),
        suffix: suffix.to_owned(),
        routing,
    };
    let individual = |queues_to, topics_to, is_per_durable_subscriber| Individual {
        of_queues: name("ActiveMQ.DLQ.Queue.", "", queues_to),
        of_topics: name("ActiveMQ.DLQ.Topic.", "", topics_to),
        is_per_durable_subscriber,
    };
    let (queue, topic) = (Shared(Destination::anycast("d")), Shared(Destination::multicast("d")));
    for (element, keys, target) in [
        ("<sharedDeadLetterStrategy/>", "target = 'shared'", DeadLetterPolicy::default().target),
        ("<discarding/>", "target = 'discard'", Discard),
        ("<sharedDeadLetterStrategy deadLetterQueue='d'/>", "queue = 'd'", queue.clone()),
        ("<sharedDeadLetterStrategy deadLetterQueue='topic://d'/>", "topic = 'd'", topic.clone()),
        (
            "<sharedDeadLetterStrategy><deadLetterQueue><queue physicalName='d'/>\
             </deadLetterQueue></sharedDeadLetterStrategy>",
            "queue = 'd'",
            queue,
        ),
        (
            "<sharedDeadLetterStrategy><deadLetterQueue><topic physicalName='d'/>\
             </deadLetterQueue></sharedDeadLetterStrategy>",
            "topic = 'd'",
            topic,
        ),
        (
            "<individualDeadLetterStrategy useQueueForQueueMessages='false'/>",
            "target = 'individual', from_queues_to = 'topic'",
            individual(Multicast, Anycast, false),
        ),
        (
            "<individualDeadLetterStrategy useQueueForTopicMessages='false' enableAudit='false' \
             destinationPerDurableSubscriber='true'/>",
            "target = 'individual', from_topics_to = 'topic', per_durable_subscriber = true",
            individual(Anycast, Multicast, true),
        ),
        (
            "<individualDeadLetterStrategy queuePrefix='' queueSuffix='.q' topicPrefix='t.' \
             topicSuffix='.t'/>",
            "queue_prefix='', queue_suffix='.q', topic_prefix='t.', topic_suffix='.t', \
             target='individual'",
            Individual {
                of_queues: name("", ".q", Anycast),
                of_topics: name("t.", ".t", Anycast),
                is_per_durable_subscriber: false,
            },
        ),
    ] {
        let dead_letters = DeadLetterPolicy { target, ..Default::default() };
        let keys = format!("dead_letters = {{{keys}}}");
        both_give(DEAD, element, &keys, Policy { dead_letters, ..Policy::default() });
    }
}

#[test]
fn dead_letter_options() {
    let dead_letters = DeadLetterPolicy {
        takes_expired: false,
        takes_non_persistent: true,
        time_to_live_ms: 5,
        ..Default::default()
    };
    both_give(
        DEAD,
        "<sharedDeadLetterStrategy processExpired='no' processNonPersistent='yes' expiration='5'/>",
        "dead_letters = {include_expired=false, include_non_persistent=true, time_to_live_ms=5}",
        Policy { dead_letters, ..Policy::default() },
    );
}

#[test]
fn wrong_strategies_are_refused() {
    for (case, expected) in [
        (strategy(LIMIT, "<prefetchRatePendingMessageLimitStrategy multiplier='2,5'/>"), "factor"),
        (strategy(EVICTION, "<uniquePropertyMessageEvictionStrategy/>"), "has no `propertyName`"),
        (strategy(EVICTION, "<oldestMessageEvictionStrategy expiryCheckEnabled='no'/>"), "yet"),
        (strategy(HISTORY, "<queryBasedSubscriptionRecoveryPolicy/>"), "keeps messages"),
        (strategy(SLOW, ""), "is empty; remove it, or put in a <abortSlowConsumerStrategy>"),
        (strategy(SLOW, "<abortSlowConsumerStrategy checkPeriod='0'/>"), "from 1 to"),
        (strategy(SLOW, "<abortSlowConsumerStrategy maxTimeSinceLastAck='1'/>"), "is not known"),
        (policy("slow_consumers.silence_ms = 1"), "needs detect = \"silence\""),
        (policy("slow_consumers.detect = 'acks'"), "write backlog or silence"),
        (policy("pending_limit_multiplier = 1\npending_limit = 1"), "keep one"),
        (policy("evict_by_property = 'a'\nevict_lowest_priority = true"), "keep one"),
        (policy("history_age_ms = 1\nhistory_size = 1"), "together with `history_size`"),
    ] {
        check(case, &[&format!("refused … :2: … {expected}")]);
    }
}
