//! `<destinationInterceptors>`: virtual topics, composite destinations and mirrored queues.

use ferrymq_broker::{Keeps, Mirror, RoutingRule, VirtualTopic};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};
use roxmltree::Node;

use super::destinations;
use super::rows;
use crate::destinations::Affix::{Prefix, Suffix};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::routing::{
    CompositeDraft, ForwardDraft, RuleList, RuleSwitches, VirtualTopicDraft, mirror_affix,
};
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{NO_NETWORKS, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::Child::{Once, Repeated};
use crate::xml::reader::{Child, Reader, has_child, spring_id, start_of};

const ONE_WRITE: &str = "all the copies of a message are one atomic write";
const ALWAYS_COPIES: &str = "each destination always has a copy of its own";

struct Interceptors {
    list: RuleList,
    /// The broker decides for every mirror whether it includes temporary queues.
    default_mirror: Mirror,
}

const INTERCEPTORS: &Rules<Child<Interceptors>> = &[
    ("virtualDestinationInterceptor", Applied(Repeated(read_interceptor))),
    ("mirroredQueue", Applied(Repeated(read_mirror))),
    rows::own_class(),
];

const LISTS: &Rules<Child<RuleList>> =
    &[("virtualDestinations", Applied(Once(|r, node, to| r.wrapper(node, DESTINATIONS, to))))];

const DESTINATIONS: &Rules<Child<RuleList>> = &[
    ("virtualTopic", Applied(Repeated(read_virtual_topic))),
    ("compositeQueue", Applied(Repeated(|r, node, to| read_composite(r, node, Anycast, to)))),
    ("compositeTopic", Applied(Repeated(|r, node, to| read_composite(r, node, Multicast, to)))),
    rows::own_class(),
];

const VIRTUAL_TOPIC: &Rules<Apply<VirtualTopicDraft>> = &[
    ("name", Applied(VirtualTopicDraft::topics)),
    ("prefix", Applied(|to, s, _| to.affix(Prefix, s))),
    ("postfix", Applied(|to, s, _| to.affix(Suffix, s))),
    ("selectorAware", Applied(|to, s, _| s.boolean().map(|on| to.rule.is_selector_aware = on))),
    ("setOriginalDestination", Applied(|to, s, _| s.boolean().map(|on| to.rule.renames = on))),
    ("concurrentSend transactedSend", NotNeeded(ONE_WRITE)),
    (
        "dropOnResourceLimit",
        Applied(|to, s, _| s.boolean().map(|on| to.rule.skips_full_queues = on)),
    ),
    ("local", NotNeeded(NO_NETWORKS)),
    spring_id(),
];

const COMPOSITE: &Rules<Apply<CompositeDraft>> = &[
    ("name", Applied(CompositeDraft::names)),
    ("forwardOnly", Applied(forward_only)),
    ("sendWhenNotMatched", Applied(send_when_not_matched)),
    ("concurrentSend", NotNeeded(ONE_WRITE)),
    ("copyMessage", NotNeeded(ALWAYS_COPIES)),
    rows::elements("forwardTo"),
    spring_id(),
];

const COMPOSITE_CHILDREN: &Rules<Child<CompositeDraft>> =
    &[("forwardTo", Applied(Once(|r, node, to| r.wrapper(node, FORWARDS, to))))];

const FORWARDS: &Rules<Child<CompositeDraft>> = &[
    ("queue", Applied(Repeated(|r, node, to| read_forward(r, node, ForwardDraft::queue, to)))),
    ("topic", Applied(Repeated(|r, node, to| read_forward(r, node, ForwardDraft::topic, to)))),
    ("filteredDestination", Applied(Repeated(read_filtered))),
    rows::temporary(),
    rows::own_class(),
];

const FILTERED: &Rules<Apply<ForwardDraft>> = &[
    ("queue", Applied(ForwardDraft::queue)),
    ("topic", Applied(ForwardDraft::topic)),
    ("selector", Applied(ForwardDraft::selector)),
    ("destination", NotYet("use `queue` or `topic`")),
    rows::java("filter"),
    spring_id(),
];

const MIRROR: &Rules<Apply<Mirror>> = &[
    ("prefix", Applied(|to, s, _| mirror_affix(to, Prefix, s))),
    ("postfix", Applied(|to, s, _| mirror_affix(to, Suffix, s))),
    ("copyMessage", NotNeeded(ALWAYS_COPIES)),
    rows::wiring("brokerService"),
    spring_id(),
];

/// The rules of a broker that has no `<destinationInterceptors>`.
pub(super) fn defaults(switches: &RuleSwitches) -> Vec<RoutingRule> {
    let mut rules = Vec::new();
    if switches.virtual_topics.as_ref().is_none_or(|switch| switch.value) {
        rules.push(RoutingRule::VirtualTopic(VirtualTopic::default()));
    }
    if switches.mirrors.as_ref().is_some_and(|switch| switch.value) {
        rules.push(RoutingRule::Mirror(default_mirror(switches)));
    }
    rules
}

fn default_mirror(switches: &RuleSwitches) -> Mirror {
    let includes_temporary = switches.temporary_mirrors.as_ref().is_none_or(|switch| switch.value);
    Mirror { includes_temporary, ..Mirror::default() }
}

/// Gives a notice for each switch that is on and changes nothing.
pub(super) fn check_switches(broker: Node, draft: &Draft, report: &mut Report) {
    let mut notice = |switch: &Option<Placed<bool>>, name: &str, why: &str| {
        if let Some(Placed { value: true, at }) = switch {
            report.notice(*at, format!("`{name}` is not needed: {why}"));
        }
    };
    if has_child(broker, "destinationInterceptors") {
        let why = "as in ActiveMQ, <destinationInterceptors> replaces the rule that it gives";
        notice(&draft.switches.virtual_topics, "useVirtualTopics", why);
        notice(&draft.switches.mirrors, "useMirroredQueues", why);
    }
    if !draft.broker.routing.iter().any(|rule| matches!(rule, RoutingRule::Mirror(_))) {
        notice(&draft.switches.temporary_mirrors, "useTempMirroredQueues", "no queue is mirrored");
    }
}

pub(super) fn read(reader: &mut Reader, element: Node, draft: &mut Draft) {
    let mut interceptors =
        Interceptors { list: RuleList::default(), default_mirror: default_mirror(&draft.switches) };
    reader.wrapper(element, INTERCEPTORS, &mut interceptors);
    draft.broker.routing = interceptors.list.rules;
}

fn read_interceptor(reader: &mut Reader, element: Node, to: &mut Interceptors) {
    reader.attributes(element, &[spring_id()], to);
    reader.children(element, LISTS, &mut to.list);
}

fn read_mirror(reader: &mut Reader, element: Node, to: &mut Interceptors) {
    let mut mirror = to.default_mirror.clone();
    reader.attributes_and_values(element, MIRROR, &mut mirror);
    to.list.add(RoutingRule::Mirror(mirror), start_of(element), reader.report);
}

fn read_virtual_topic(reader: &mut Reader, element: Node, list: &mut RuleList) {
    let mut draft = VirtualTopicDraft { topics: vec![">".to_owned()], ..Default::default() };
    reader.leaf(element, VIRTUAL_TOPIC, &mut draft);
    list.add_virtual_topic(draft, start_of(element), reader.report);
}

fn read_composite(reader: &mut Reader, element: Node, routing: RoutingType, list: &mut RuleList) {
    let (mut draft, at) = (CompositeDraft::new(routing), start_of(element));
    reader.require(element, &["name"], "NAME");
    if !has_child(element, "forwardTo") {
        let kind = element.tag_name().name();
        reader.report.refuse(at, format!("<{kind}> has no <forwardTo>; add one with a <queue>"));
    }
    reader.attributes(element, COMPOSITE, &mut draft);
    reader.children(element, COMPOSITE_CHILDREN, &mut draft);
    list.add_composite(draft, at, reader.report);
}

fn forward_only(draft: &mut CompositeDraft, switch: &Setting, _: &mut Report) -> Outcome {
    switch.boolean().map(|on| draft.keeps = if on { Keeps::Nothing } else { Keeps::Everything })
}

/// As in Classic, it overrides `forwardOnly`.
fn send_when_not_matched(draft: &mut CompositeDraft, switch: &Setting, _: &mut Report) -> Outcome {
    if switch.boolean()? {
        draft.keeps = Keeps::WhatIsNotForwarded;
    }
    Ok(())
}

fn read_forward(
    reader: &mut Reader,
    node: Node,
    aim: Apply<ForwardDraft>,
    to: &mut CompositeDraft,
) {
    let mut forward = ForwardDraft::default();
    destinations::read(reader, node, aim, &mut forward);
    to.add(forward);
}

fn read_filtered(reader: &mut Reader, element: Node, to: &mut CompositeDraft) {
    let mut forward = ForwardDraft::default();
    reader.require(element, &["queue", "topic"], "NAME");
    // Classic would forward nothing, which nobody who leaves it out means.
    reader.require(element, &["selector"], "CONDITION");
    reader.attributes_and_values(element, FILTERED, &mut forward);
    to.add(forward);
}
