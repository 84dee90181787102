//! Policies in the order of the file, of which the first to cover a destination applies.

use ferrymq_broker::Scope;

use super::reader::{Value, has_any};
use crate::diagnostics::{Report, quote};
use crate::policy::patterns;
use crate::policy::selection::{RuleCount, Selected};

pub(super) const QUEUE_KEYS: &[&str] = &["queue", "temporary_queues"];
pub(super) const TOPIC_KEYS: &[&str] = &["topic", "temporary_topics"];

#[derive(Default)]
pub(super) struct ScopeList<P> {
    pub rules: Vec<(Scope, P)>,
    count: RuleCount,
}

impl<P: Clone> ScopeList<P> {
    pub fn add(&mut self, table: &Value, selected: Selected, policy: P, report: &mut Report) {
        let (scopes, at) = match selected.0 {
            Some(selection) => (selection.scopes, selection.at),
            // The selection has been refused.
            None if has_any(table, QUEUE_KEYS) || has_any(table, TOPIC_KEYS) => return,
            None => (vec![Scope::Everything], table.span().start),
        };
        if !self.count.admits(scopes.len(), at, report) {
            return;
        }
        let is_taken = |it: &&Scope| self.rules.iter().any(|rule| patterns::includes(&rule.0, it));
        if let Some(scope) = scopes.iter().find(is_taken) {
            report.refuse(at, never_applies(scope));
        }
        self.rules.extend(scopes.into_iter().map(|scope| (scope, policy.clone())));
    }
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
