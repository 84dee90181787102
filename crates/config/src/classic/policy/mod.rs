//! `<destinationPolicy>`, down to the list of its entries.

mod cursors;
mod dead_letters;
mod entry;
mod slow_consumers;
mod subscribers;

use ferrymq_broker::Policy;
use roxmltree::Node;

use super::scope_map::ScopeMap;
use crate::classic::rows;
use crate::draft::Draft;
use crate::policy::{self, BrokerFacts, PolicyDraft};
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, has_any_attribute, spring_id};

struct PolicyMap {
    broker: BrokerFacts,
    policies: ScopeMap<Policy>,
}

const MAPS: &Rules<Child<PolicyMap>> = &[("policyMap", Applied(Once(read_map))), rows::own_class()];

const MAP_CHILDREN: &Rules<Child<PolicyMap>> = &[
    (
        "policyEntries entries",
        Applied(Repeated(|reader, list, map| reader.wrapper(list, ENTRIES, map))),
    ),
    ("defaultEntry", Applied(Once(|reader, one, map| reader.wrapper(one, DEFAULT_ENTRY, map)))),
    ("policyEntry", Applied(Repeated(read_entry))),
];

const ENTRIES: &Rules<Child<PolicyMap>> =
    &[("policyEntry", Applied(Repeated(read_entry))), rows::own_class()];

const DEFAULT_ENTRY: &Rules<Child<PolicyMap>> =
    &[("policyEntry", Applied(Once(read_default_entry))), rows::own_class()];

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let mut map = PolicyMap { broker: (&*draft).into(), policies: ScopeMap::new("policyEntry") };
    reader.wrapper(element, MAPS, &mut map);
    draft.broker.policies = policy::rules(map.policies.into_rules(reader.report));
}

fn read_map(reader: &mut Reader, element: Node, map: &mut PolicyMap) {
    reader.attributes(element, &[spring_id(), rows::elements("defaultEntry")], map);
    reader.children(element, MAP_CHILDREN, map);
}

fn read_entry(reader: &mut Reader, element: Node, map: &mut PolicyMap) {
    let is_for_queues = has_any_attribute(element, &["queue", "tempQueue"]);
    let is_for_topics = has_any_attribute(element, &["topic", "tempTopic"]);
    let mut draft = PolicyDraft::new(is_for_queues, is_for_topics, map.broker);
    entry::read(reader, element, &mut draft);
    map.policies.add(element, draft.selected, draft.policy, reader.report);
}

fn read_default_entry(reader: &mut Reader, element: Node, map: &mut PolicyMap) {
    let mut draft = PolicyDraft::new(true, true, map.broker);
    entry::read(reader, element, &mut draft);
    map.policies.set_default(draft.selected, draft.policy, reader.report);
}
