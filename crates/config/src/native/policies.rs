//! `[[policy]]` and its `[policy.dead_letters]`.

use ferrymq_broker::{DeadLetterTarget, PolicyRule, Scope};
use ferrymq_message::RoutingType::{Anycast, Multicast};

use super::{Reader, Value, items};
use crate::diagnostics::{Report, quote};
use crate::policy::dead_letters::Affix::{Prefix, Suffix};
use crate::policy::dead_letters::{self, affix};
use crate::policy::{PolicyDraft, RuleCount, patterns, rule};
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::setting::{Apply, Setting};

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Key(Apply<PolicyDraft>),
    DeadLetters,
}
use Entry::{DeadLetters, Key};

pub(super) const POLICY: &Rules<Entry> = &[
    ("queue", Applied(Key(|to, s, _| to.select_names(s, Scope::Queues)))),
    ("topic", Applied(Key(|to, s, _| to.select_names(s, Scope::Topics)))),
    ("temporary_queues", Applied(Key(|to, s, _| to.select_temporary(s, Scope::TemporaryQueues)))),
    ("temporary_topics", Applied(Key(|to, s, _| to.select_temporary(s, Scope::TemporaryTopics)))),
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
    ("pending_limit", Applied(Key(PolicyDraft::pending_limit))),
    ("dead_letters", Applied(DeadLetters)),
];

pub(super) const DEAD_LETTERS: &Rules<Apply<PolicyDraft>> = &[
    // It is read ahead of the keys that depend on it.
    ("target", Applied(|_, _, _| Ok(()))),
    ("queue", Applied(dead_letters::queue)),
    ("queue_prefix", Applied(|to, s, r| affix(to, (Anycast, Prefix), s, r))),
    ("queue_suffix", Applied(|to, s, r| affix(to, (Anycast, Suffix), s, r))),
    ("topic_prefix", Applied(|to, s, r| affix(to, (Multicast, Prefix), s, r))),
    ("topic_suffix", Applied(|to, s, r| affix(to, (Multicast, Suffix), s, r))),
    ("include_expired", Applied(dead_letters::takes_expired)),
    ("include_non_persistent", Applied(dead_letters::takes_non_persistent)),
    ("time_to_live_ms", Applied(dead_letters::time_to_live)),
];

pub(super) fn read(reader: &mut Reader, value: &Value) -> Vec<PolicyRule> {
    let (mut rules, mut count) = (Vec::<PolicyRule>::new(), RuleCount::default());
    for table in items(value) {
        let Some(draft) = read_policy(reader, table) else { continue };
        let (scopes, at) = match draft.selection {
            Some(selection) => (selection.value.scopes, selection.at),
            None => (vec![Scope::Everything], table.span().start),
        };
        if !count.admits(scopes.len(), at, reader.report) {
            continue;
        }
        let is_taken = |scope: &&Scope| rules.iter().any(|it| patterns::includes(&it.scope, scope));
        if let Some(scope) = scopes.iter().find(is_taken) {
            reader.report.refuse(at, never_applies(scope));
        }
        rules.extend(scopes.iter().map(|scope| rule(scope, &draft.policy)));
    }
    rules
}

fn never_applies(scope: &Scope) -> String {
    let to_what = match scope {
        Scope::Queues(name) | Scope::Topics(name) => format!(" to {}", quote(name)),
        _ => String::new(),
    };
    format!(
        "this policy would never apply{to_what}, because an earlier one matches first; move it \
         above that one, or merge the two"
    )
}

/// Gives `None` when it cannot be told which destinations the policy is for.
fn read_policy(reader: &mut Reader, value: &Value) -> Option<PolicyDraft> {
    let Some(table) = value.get_ref().as_table() else {
        let problem = "`policy` is not a table; write [[policy]], and its keys under it";
        reader.report.refuse(value.span().start, problem);
        return None;
    };
    let has = |keys: [&str; 2]| keys.into_iter().any(|key| table.get(key).is_some());
    let is_for_queues = has(["queue", "temporary_queues"]);
    let is_for_topics = has(["topic", "temporary_topics"]);
    let mut draft = PolicyDraft::new(is_for_queues, is_for_topics);
    let mut has_unknown_key = false;
    for (key, value) in table {
        let path = format!("policy.{}", key.get_ref());
        match reader.decide(POLICY, key.get_ref(), &path, key.span().start) {
            Some(Key(apply)) => reader.read_value(&path, value, apply, &mut draft),
            Some(DeadLetters) => read_dead_letters(reader, &path, value, &mut draft),
            None => has_unknown_key = true,
        }
    }
    let is_for_everything = !(is_for_queues || is_for_topics || has_unknown_key);
    (draft.selection.is_some() || is_for_everything).then_some(draft)
}

fn read_dead_letters(reader: &mut Reader, path: &str, table: &Value, draft: &mut PolicyDraft) {
    if let Some(target) = table.get_ref().get("target") {
        reader.read_value(&format!("{path}.target"), target, set_target, draft);
    }
    reader.read_table(path, table, DEAD_LETTERS, draft);
    dead_letters::check(draft, table.span().start, reader.report);
}

fn set_target(draft: &mut PolicyDraft, setting: &Setting, _: &mut Report) -> Result<(), String> {
    draft.policy.dead_letters.target = match setting.text.trim().to_ascii_lowercase().as_str() {
        "shared" => DeadLetterTarget::Shared(DeadLetterTarget::DEFAULT_QUEUE.to_owned()),
        "individual" => dead_letters::individual_target(),
        "discard" => DeadLetterTarget::Discard,
        _ => return Err(setting.invalid("is not a target; write shared, individual or discard")),
    };
    Ok(())
}
