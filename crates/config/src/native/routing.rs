//! `[[virtual_topic]]`, `[[composite]]` and `[[mirror]]`.

use ferrymq_broker::{Keeps, Mirror, RoutingRule, VirtualTopic};
use ferrymq_message::RoutingType::{Anycast, Multicast};

use super::File;
use super::reader::Entry::{Key, Tables};
use super::reader::{Keys, Reader, Value, has_any};
use crate::destinations::Affix::{Prefix, Suffix};
use crate::diagnostics::Report;
use crate::routing::{CompositeDraft, ForwardDraft, VirtualTopicDraft, mirror_affix};
use crate::rules::Fate::Applied;
use crate::setting::{Outcome, Setting};

const VIRTUAL_TOPIC: &Keys<VirtualTopicDraft> = &[
    ("topic", Applied(Key(VirtualTopicDraft::topics))),
    ("prefix", Applied(Key(|to, s, _| to.affix(Prefix, s)))),
    ("suffix", Applied(Key(|to, s, _| to.affix(Suffix, s)))),
    (
        "selector_aware",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.rule.is_selector_aware = on))),
    ),
    ("rename_destination", Applied(Key(|to, s, _| s.boolean().map(|on| to.rule.renames = on)))),
    (
        "skip_full_queues",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.rule.skips_full_queues = on))),
    ),
];

const COMPOSITE: &Keys<CompositeDraft> = &[
    ("queue topic", Applied(Key(CompositeDraft::names))),
    ("keep", Applied(Key(keep))),
    ("forward", Applied(Tables(read_forward))),
];

const FORWARD: &Keys<ForwardDraft> = &[
    ("queue", Applied(Key(ForwardDraft::queue))),
    ("topic", Applied(Key(ForwardDraft::topic))),
    ("selector", Applied(Key(ForwardDraft::selector))),
];

const MIRROR: &Keys<Mirror> = &[
    ("prefix", Applied(Key(|to, s, _| mirror_affix(to, Prefix, s)))),
    ("suffix", Applied(Key(|to, s, _| mirror_affix(to, Suffix, s)))),
    (
        "include_temporary",
        Applied(Key(|to, s, _| s.boolean().map(|on| to.includes_temporary = on))),
    ),
];

/// A file's own virtual topics replace the default one, unless it asks for that too.
pub(super) fn add_default(file: &mut File) {
    let rules = &mut file.routing.rules;
    let has_own = rules.iter().any(|rule| matches!(rule, RoutingRule::VirtualTopic(_)));
    let is_wanted = file.draft.switches.virtual_topics.as_ref().map_or(!has_own, |it| it.value);
    let default = RoutingRule::VirtualTopic(VirtualTopic::default());
    if is_wanted && !rules.contains(&default) {
        rules.insert(0, default);
    }
}

pub(super) fn read_virtual_topic(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut draft = VirtualTopicDraft::default();
    draft.topics.push(draft.rule.topics.clone());
    reader.table(name, table, VIRTUAL_TOPIC, &mut draft);
    file.routing.add_virtual_topic(draft, table.span().start, reader.report);
}

pub(super) fn read_composite(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let routing = if has_any(table, &["topic"]) { Multicast } else { Anycast };
    let mut draft = CompositeDraft::new(routing);
    reader.require(name, table, &["queue", "topic"], "\"NAME\"");
    reader.require(name, table, &["forward"], "[{ queue = \"NAME\" }]");
    reader.table(name, table, COMPOSITE, &mut draft);
    file.routing.add_composite(draft, table.span().start, reader.report);
}

fn keep(draft: &mut CompositeDraft, setting: &Setting, _: &mut Report) -> Outcome {
    draft.keeps = setting.one_of([
        ("nothing", Keeps::Nothing),
        ("everything", Keeps::Everything),
        ("unforwarded", Keeps::WhatIsNotForwarded),
    ])?;
    Ok(())
}

fn read_forward(reader: &mut Reader, name: &str, table: &Value, to: &mut CompositeDraft) {
    let mut forward = ForwardDraft::default();
    reader.require(name, table, &["queue", "topic"], "\"NAME\"");
    reader.table(name, table, FORWARD, &mut forward);
    to.add(forward);
}

pub(super) fn read_mirror(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut mirror = Mirror::default();
    reader.table(name, table, MIRROR, &mut mirror);
    file.routing.add(RoutingRule::Mirror(mirror), table.span().start, reader.report);
}
