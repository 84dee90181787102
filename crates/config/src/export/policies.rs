//! `[[policy]]` and the tables under it.

use ferrymq_broker::{
    DeadLetterName, DeadLetterPolicy, DeadLetterTarget, Eviction, HistoryLimit, PendingLimit,
    Policy, PolicyRule, Reports, Scope, SlowConsumerPolicy, Slowness, WhenFull,
};

use super::routing::kind_key;
use super::{Document, Value};

pub(super) fn scope(out: &mut Document, scope: &Scope) {
    match scope {
        Scope::Queues(names) => out.key("queue", names),
        Scope::Topics(names) => out.key("topic", names),
        Scope::TemporaryQueues => out.key("temporary_queues", true),
        Scope::TemporaryTopics => out.key("temporary_topics", true),
        Scope::Everything => {}
    }
}

pub(super) fn when_full(out: &mut Document, when_full: Option<WhenFull>) {
    match when_full {
        Some(WhenFull::Wait) => out.key("when_full", "wait"),
        Some(WhenFull::Fail { after_ms }) => {
            out.key("when_full", "fail");
            out.changed("fail_after_ms", after_ms, 0);
        }
        None => {}
    }
}

/// The fields that are left out here are set only by address settings.
pub(super) fn write(out: &mut Document, rule: &PolicyRule) {
    let (it, usual) = (&rule.policy, Policy::default());
    out.list_item("policy");
    scope(out, &rule.scope);
    out.changed("prioritized", it.is_prioritized, usual.is_prioritized);
    out.changed("strict_order_dispatch", it.has_strict_order_dispatch, false);
    out.changed("all_consumers_exclusive", it.are_all_consumers_exclusive, false);
    out.changed("consumer_priority", it.uses_consumer_priority, usual.uses_consumer_priority);
    out.changed("consumers_before_dispatch", it.consumers_before_dispatch, 0);
    out.changed("time_before_dispatch_ms", it.time_before_dispatch_ms, 0);
    out.changed("expiry_period_ms", it.expiry_period_ms, usual.expiry_period_ms);
    out.optional("queue_prefetch", it.queue_prefetch);
    out.optional("browser_prefetch", it.browser_prefetch);
    out.optional("topic_prefetch", it.topic_prefetch);
    out.optional("durable_topic_prefetch", it.durable_topic_prefetch);
    out.optional("memory_limit", it.memory_limit_bytes.map(Value::size));
    out.changed("flow_control", it.has_flow_control, usual.has_flow_control);
    when_full(out, it.when_full);
    out.changed("use_temporary_store", it.spools, usual.spools);
    subscribers(out, it);
    out.optional("inactive_timeout_ms", it.inactive_timeout_ms);
    out.optional("max_delivery_attempts", it.max_delivery_attempts);
    it.slow_consumers.iter().for_each(|policy| slow_consumers(out, policy));
    advisories(out, it.reports);
    dead_letters(out, &it.dead_letters);
}

fn subscribers(out: &mut Document, policy: &Policy) {
    match policy.pending_limit {
        PendingLimit::None => {}
        PendingLimit::Subscribers => out.key("pending_limit", -1),
        PendingLimit::Messages(count) => out.key("pending_limit", count),
        PendingLimit::ThousandthsOfPrefetch(it) => {
            out.key("pending_limit_multiplier", Value::factor(it))
        }
    }
    match &policy.eviction {
        Eviction::Oldest => {}
        Eviction::OldestOfLowestPriority => out.key("evict_lowest_priority", true),
        Eviction::UniqueProperty(name) => out.key("evict_by_property", name),
    }
    match policy.history {
        HistoryLimit::None => {}
        HistoryLimit::Messages(count) => out.key("history_messages", count),
        HistoryLimit::Bytes(bytes) => out.key("history_size", Value::size(bytes)),
        HistoryLimit::AgeMs(ms) => out.key("history_age_ms", ms),
    }
    out.changed("always_retroactive", policy.is_always_retroactive, false);
}

fn slow_consumers(out: &mut Document, policy: &SlowConsumerPolicy) {
    let SlowConsumerPolicy {
        slowness,
        check_period_ms,
        max_duration_ms,
        max_count,
        closes_connection,
    } = *policy;
    out.table("policy.slow_consumers");
    if let Slowness::Silence { limit_ms, spares_idle } = slowness {
        out.key("detect", "silence");
        out.key("silence_ms", limit_ms);
        out.setting("spare_idle", spares_idle, true);
    }
    out.key("check_period_ms", check_period_ms);
    out.key("max_duration_ms", Value::or_none(max_duration_ms));
    out.optional("max_count", max_count);
    out.setting("close_connection", closes_connection, false);
}

fn advisories(out: &mut Document, reports: Reports) {
    let Reports {
        arrived,
        dispatched,
        consumed,
        evicted,
        no_consumers,
        slow_consumers,
        fast_producers,
        full,
        with_bodies,
    } = reports;
    out.table("policy.advisories");
    for (key, is_on) in [
        ("arrived", arrived),
        ("dispatched", dispatched),
        ("consumed", consumed),
        ("evicted", evicted),
        ("no_consumers", no_consumers),
        ("slow_consumers", slow_consumers),
        ("fast_producers", fast_producers),
        ("full", full),
        ("include_body", with_bodies),
    ] {
        out.changed(key, is_on, false);
    }
}

fn dead_letters(out: &mut Document, policy: &DeadLetterPolicy) {
    let DeadLetterPolicy { target, takes_expired, takes_non_persistent, time_to_live_ms } = policy;
    let usual = DeadLetterPolicy::default();
    out.table("policy.dead_letters");
    match target {
        DeadLetterTarget::Shared(to) if *target != usual.target => {
            out.key(kind_key(to.routing), &*to.address);
        }
        DeadLetterTarget::Individual { of_queues, of_topics, is_per_durable_subscriber } => {
            out.key("target", "individual");
            individual(out, "queue", of_queues, DeadLetterTarget::DEFAULT_QUEUE_PREFIX);
            individual(out, "topic", of_topics, DeadLetterTarget::DEFAULT_TOPIC_PREFIX);
            out.changed("per_durable_subscriber", *is_per_durable_subscriber, false);
        }
        DeadLetterTarget::Discard => out.key("target", "discard"),
        DeadLetterTarget::Shared(_) | DeadLetterTarget::Address { .. } => {}
    }
    out.changed("include_expired", *takes_expired, usual.takes_expired);
    out.changed("include_non_persistent", *takes_non_persistent, usual.takes_non_persistent);
    out.changed("time_to_live_ms", *time_to_live_ms, usual.time_to_live_ms);
}

fn individual(out: &mut Document, source: &str, name: &DeadLetterName, usual_prefix: &str) {
    let DeadLetterName { prefix, suffix, routing } = name;
    out.changed(&format!("{source}_prefix"), prefix.as_str(), usual_prefix);
    out.changed(&format!("{source}_suffix"), suffix.as_str(), "");
    out.changed(&format!("from_{source}s_to"), kind_key(*routing), "queue");
}
