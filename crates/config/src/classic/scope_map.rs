//! The entries of a `<policyMap>` or a `<redeliveryPolicyMap>`, each for some destinations.

use ferrymq_broker::Scope;
use roxmltree::Node;

use super::precedence;
use crate::diagnostics::{Report, quote};
use crate::policy::selection::{RuleCount, Selected, Selection};
use crate::xml::reader::{has_any_attribute, start_of};

pub(super) struct ScopeMap<P> {
    /// What the file calls an entry.
    element: &'static str,
    entries: Vec<(Selection, P)>,
    default_entry: Option<P>,
    count: RuleCount,
}

impl<P: Clone + PartialEq> ScopeMap<P> {
    pub fn new(element: &'static str) -> Self {
        Self { element, entries: Vec::new(), default_entry: None, count: RuleCount::default() }
    }

    pub fn add(&mut self, entry: Node, selected: Selected, policy: P, report: &mut Report) {
        let element = self.element;
        if !has_any_attribute(entry, &["queue", "topic", "tempQueue", "tempTopic"]) {
            let problem = format!(
                "<{element}> names no destination; add queue=\">\" or topic=\">\", or move it into \
                 <defaultEntry>"
            );
            report.refuse(start_of(entry), problem);
        }
        let Some(selection) = selected.0 else { return };
        if !self.count.admits(selection.scopes.len(), selection.at, report) {
            return;
        }
        match self.entries.iter().find(|(other, _)| other.scopes == selection.scopes) {
            None => self.entries.push((selection, policy)),
            Some((_, other)) if *other == policy => {}
            Some(_) => {
                // Classic leaves its choice to the order of a hash set.
                let warning = format!(
                    "this <{element}> is passed over: an earlier one is for the same destinations, \
                     {}, and ActiveMQ too applies only one of them; merge the two",
                    quote(&selection.text)
                );
                report.warn(selection.at, warning);
            }
        }
    }

    pub fn set_default(&mut self, selected: Selected, policy: P, report: &mut Report) {
        if let Some(Selection { at, .. }) = selected.0 {
            let notice = "a destination in <defaultEntry> is not needed: as in ActiveMQ, the entry \
                          is for every queue and topic that has no other";
            report.notice(at, notice);
        }
        self.default_entry = Some(policy);
    }

    /// The first that covers a destination is the one that Classic chooses.
    pub fn into_rules(self, report: &mut Report) -> Vec<(Scope, P)> {
        let mut rules = precedence::sort(&self.entries, self.element, report);
        rules.extend(self.default_entry.map(|policy| (Scope::Everything, policy)));
        rules
    }
}
