//! `[[policy]]` and the tables under it.

use ferrymq_broker::{DeadLetterPolicy, DeadLetterTarget, Scope, SlowConsumerPolicy, Slowness};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};

use super::File;
use super::reader::Entry::{Key, Table};
use super::reader::{Keys, Reader, Value, has_any};
use super::scope_list::{QUEUE_KEYS, TOPIC_KEYS};
use crate::destinations::Affix::{Prefix, Suffix};
use crate::diagnostics::Report;
use crate::limits::when_full;
use crate::policy::dead_letters::{self, affix};
use crate::policy::{PolicyDraft, slow_consumers};
use crate::rules::Fate::Applied;
use crate::setting::{Outcome, Setting};

const POLICY: &Keys<PolicyDraft> = &[
    ("queue", Applied(Key(|to, s, _| to.selected.names(s, Scope::Queues)))),
    ("topic", Applied(Key(|to, s, _| to.selected.names(s, Scope::Topics)))),
    ("temporary_queues", Applied(Key(|to, s, _| to.selected.temporary(s, Scope::TemporaryQueues)))),
    ("temporary_topics", Applied(Key(|to, s, _| to.selected.temporary(s, Scope::TemporaryTopics)))),
    ("prioritized", Applied(Key(PolicyDraft::prioritized))),
    ("strict_order_dispatch", Applied(Key(PolicyDraft::strict_order_dispatch))),
    ("all_consumers_exclusive", Applied(Key(PolicyDraft::all_consumers_exclusive))),
    ("consumer_priority", Applied(Key(PolicyDraft::consumer_priority))),
    ("consumers_before_dispatch", Applied(Key(PolicyDraft::consumers_before_dispatch))),
    ("time_before_dispatch_ms", Applied(Key(PolicyDraft::time_before_dispatch))),
    ("expiry_period_ms", Applied(Key(PolicyDraft::expiry_period))),
    ("queue_prefetch", Applied(Key(PolicyDraft::queue_prefetch))),
    ("browser_prefetch", Applied(Key(PolicyDraft::browser_prefetch))),
    ("topic_prefetch", Applied(Key(PolicyDraft::topic_prefetch))),
    ("durable_topic_prefetch", Applied(Key(PolicyDraft::durable_topic_prefetch))),
    ("memory_limit", Applied(Key(PolicyDraft::memory_limit))),
    ("flow_control", Applied(Key(PolicyDraft::flow_control))),
    ("when_full", Applied(Key(|to, s, _| when_full::choose(&mut to.policy.when_full, s)))),
    ("fail_after_ms", Applied(Key(|to, s, _| when_full::fail_after(&mut to.policy.when_full, s)))),
    ("use_temporary_store", Applied(Key(|to, s, _| s.boolean().map(|on| to.policy.spools = on)))),
    ("pending_limit", Applied(Key(PolicyDraft::pending_limit))),
    ("pending_limit_multiplier", Applied(Key(PolicyDraft::pending_multiplier))),
    ("evict_lowest_priority", Applied(Key(PolicyDraft::evict_lowest_priority))),
    ("evict_by_property", Applied(Key(PolicyDraft::eviction_property))),
    ("history_messages", Applied(Key(PolicyDraft::history_messages))),
    ("history_size", Applied(Key(PolicyDraft::history_size))),
    ("history_age_ms", Applied(Key(PolicyDraft::history_age))),
    ("always_retroactive", Applied(Key(PolicyDraft::always_retroactive))),
    ("inactive_timeout_ms", Applied(Key(inactive_timeout))),
    ("max_delivery_attempts", Applied(Key(PolicyDraft::max_delivery_attempts))),
    ("slow_consumers", Applied(Table(read_slow_consumers))),
    ("advisories", Applied(Table(|r, name, it, to| _ = r.table(name, it, ADVISORIES, to)))),
    ("dead_letters", Applied(Table(read_dead_letters))),
];

/// The keys in each list set the same thing.
const ALTERNATIVES: [&[&str]; 3] = [
    &["pending_limit", "pending_limit_multiplier"],
    &["evict_lowest_priority", "evict_by_property"],
    &["history_messages", "history_size", "history_age_ms"],
];

const SLOW_CONSUMERS: &Keys<SlowConsumerPolicy> = &[
    ("detect", Applied(Key(detect))),
    ("silence_ms", Applied(Key(slow_consumers::silence))),
    ("spare_idle", Applied(Key(slow_consumers::spare_idle))),
    ("check_period_ms", Applied(Key(slow_consumers::check_period))),
    ("max_duration_ms", Applied(Key(slow_consumers::max_duration))),
    ("max_count", Applied(Key(slow_consumers::max_count))),
    ("close_connection", Applied(Key(slow_consumers::close_connection))),
];

const ADVISORIES: &Keys<PolicyDraft> = &[
    ("arrived", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.arrived)))),
    ("dispatched", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.dispatched)))),
    ("consumed", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.consumed)))),
    ("evicted", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.evicted)))),
    ("no_consumers", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.no_consumers)))),
    ("slow_consumers", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.slow_consumers)))),
    ("fast_producers", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.fast_producers)))),
    ("full", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.full)))),
    ("include_body", Applied(Key(|to, s, r| to.advise(s, r, |of| &mut of.with_bodies)))),
];

const DEAD_LETTERS: &Keys<PolicyDraft> = &[
    ("target", Applied(Key(target))),
    ("queue", Applied(Key(dead_letters::queue))),
    ("topic", Applied(Key(dead_letters::topic))),
    ("queue_prefix", Applied(Key(|to, s, r| affix(to, (Anycast, Prefix), s, r)))),
    ("queue_suffix", Applied(Key(|to, s, r| affix(to, (Anycast, Suffix), s, r)))),
    ("topic_prefix", Applied(Key(|to, s, r| affix(to, (Multicast, Prefix), s, r)))),
    ("topic_suffix", Applied(Key(|to, s, r| affix(to, (Multicast, Suffix), s, r)))),
    ("from_queues_to", Applied(Key(|to, s, r| kind(to, Anycast, s, r)))),
    ("from_topics_to", Applied(Key(|to, s, r| kind(to, Multicast, s, r)))),
    ("per_durable_subscriber", Applied(Key(dead_letters::per_durable_subscriber))),
    ("include_expired", Applied(Key(dead_letters::takes_expired))),
    ("include_non_persistent", Applied(Key(dead_letters::takes_non_persistent))),
    ("time_to_live_ms", Applied(Key(dead_letters::time_to_live))),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let (is_for_queues, is_for_topics) = (has_any(table, QUEUE_KEYS), has_any(table, TOPIC_KEYS));
    let mut draft = PolicyDraft::new(is_for_queues, is_for_topics, (&file.draft).into());
    ALTERNATIVES.iter().for_each(|keys| reader.at_most_one(table, keys));
    // An unknown key may be the one that was to select the destinations.
    if reader.table(name, table, POLICY, &mut draft) || draft.selected.0.is_some() {
        draft.check_eviction(table.span().start, reader.report);
        file.policies.add(table, draft.selected, draft.policy, reader.report);
    }
}

fn inactive_timeout(draft: &mut PolicyDraft, setting: &Setting, report: &mut Report) -> Outcome {
    if let Some(timeout_ms) = setting.milliseconds_or_never()? {
        draft.remove_when_inactive(timeout_ms, "inactive_check_period_ms", setting, report);
    }
    Ok(())
}

fn read_slow_consumers(reader: &mut Reader, name: &str, table: &Value, draft: &mut PolicyDraft) {
    let policy = draft.policy.slow_consumers.insert(slow_consumers::defaults(Slowness::Backlog));
    reader.table(name, table, SLOW_CONSUMERS, policy);
    slow_consumers::check(policy, table.span().start, reader.report);
}

fn detect(policy: &mut SlowConsumerPolicy, setting: &Setting, _: &mut Report) -> Outcome {
    let kinds = [("backlog", Slowness::Backlog), ("silence", slow_consumers::SILENCE)];
    setting.one_of(kinds).map(|slowness| policy.slowness = slowness)
}

fn read_dead_letters(reader: &mut Reader, name: &str, table: &Value, draft: &mut PolicyDraft) {
    reader.at_most_one(table, &["queue", "topic"]);
    reader.table(name, table, DEAD_LETTERS, draft);
    dead_letters::check(draft, table.span().start, reader.report);
}

fn target(draft: &mut PolicyDraft, setting: &Setting, _: &mut Report) -> Outcome {
    draft.policy.dead_letters.target = setting.one_of([
        ("shared", DeadLetterPolicy::default().target),
        ("individual", dead_letters::individual_target()),
        ("discard", DeadLetterTarget::Discard),
    ])?;
    Ok(())
}

fn kind(to: &mut PolicyDraft, source: RoutingType, s: &Setting, r: &mut Report) -> Outcome {
    dead_letters::kind(to, (source, s.one_of([("queue", Anycast), ("topic", Multicast)])?), s, r)
}
