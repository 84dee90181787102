//! `<destinationPolicy>`, down to the list of its entries.

mod dead_letters;
mod entry;
mod precedence;

use ferrymq_broker::{Policy, Scope};
use roxmltree::Node;

use super::reader::Child::{Once, Repeated};
use super::reader::{Child, Reader, spring_id, start_of};
use crate::diagnostics::quote;
use crate::draft::Draft;
use crate::policy::{self, PolicyDraft, RuleCount};
use crate::rules::Fate::{Applied, NotYet};
use crate::rules::Rules;
use crate::setting::Placed;
use precedence::Entry;

#[derive(Default)]
struct PolicyMap {
    entries: Vec<Entry>,
    default_entry: Option<Policy>,
    count: RuleCount,
}

const MAPS: &Rules<Child<PolicyMap>> =
    &[("policyMap", Applied(Once(read_map))), ("bean ref", NotYet("use <policyMap>"))];

const MAP_CHILDREN: &Rules<Child<PolicyMap>> = &[
    ("policyEntries", Applied(Repeated(|reader, list, map| reader.wrapper(list, ENTRIES, map)))),
    ("defaultEntry", Applied(Once(|reader, one, map| reader.wrapper(one, DEFAULT_ENTRY, map)))),
    ("entries property", NotYet("use <policyEntries>")),
];

const ENTRIES: &Rules<Child<PolicyMap>> = &[
    ("policyEntry", Applied(Repeated(read_entry))),
    ("bean ref list", NotYet("use <policyEntry>")),
];

const DEFAULT_ENTRY: &Rules<Child<PolicyMap>> = &[
    ("policyEntry", Applied(Once(read_default_entry))),
    ("bean ref", NotYet("use <policyEntry>")),
];

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let mut map = PolicyMap::default();
    reader.wrapper(element, MAPS, &mut map);
    draft.broker.policies = precedence::sort(&map.entries, reader.report);
    let last = map.default_entry.map(|policy| policy::rule(&Scope::Everything, &policy));
    draft.broker.policies.extend(last);
}

fn read_map(reader: &mut Reader, element: Node, map: &mut PolicyMap) {
    reader.attributes(element, &[spring_id()], map);
    reader.children(element, MAP_CHILDREN, map);
}

fn read_entry(reader: &mut Reader, element: Node, map: &mut PolicyMap) {
    let has = |names: [&str; 2]| element.attributes().any(|it| names.contains(&it.name()));
    let (is_for_queues, is_for_topics) = (has(["queue", "tempQueue"]), has(["topic", "tempTopic"]));
    if !is_for_queues && !is_for_topics {
        let problem = "<policyEntry> names no destination; add queue=\">\" or topic=\">\", or move \
                       it into <defaultEntry>";
        reader.report.refuse(start_of(element), problem);
    }
    let mut draft = PolicyDraft::new(is_for_queues, is_for_topics);
    entry::read(reader, element, &mut draft);
    let Some(Placed { value: selection, at }) = draft.selection else { return };
    if !map.count.admits(selection.scopes.len(), at, reader.report) {
        return;
    }
    let entry = Entry { selection, policy: draft.policy, at };
    match map.entries.iter().find(|other| other.selection.scopes == entry.selection.scopes) {
        None => map.entries.push(entry),
        Some(other) if other.policy == entry.policy => {}
        Some(_) => {
            let problem = format!(
                "an earlier <policyEntry> is for the same destinations, {}, and only one can \
                 apply; merge the two",
                quote(&entry.selection.text)
            );
            reader.report.refuse(at, problem);
        }
    }
}

fn read_default_entry(reader: &mut Reader, element: Node, map: &mut PolicyMap) {
    let mut draft = PolicyDraft::new(true, true);
    entry::read(reader, element, &mut draft);
    if let Some(Placed { at, .. }) = draft.selection {
        let notice = "a destination in <defaultEntry> is not needed: as in ActiveMQ, the entry is \
                      for every queue and topic that has no other";
        reader.report.notice(at, notice);
    }
    map.default_entry = Some(draft.policy);
}
