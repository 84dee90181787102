//! The `<jms>` section of Artemis 1. As in Artemis 2, each name is taken as it is, with no prefix.

use ferrymq_message::RoutingType::{Anycast, Multicast};
use roxmltree::Node;

use super::File;
use crate::addresses::definitions::{QUEUE, QueueDraft};
use crate::addresses::name;
use crate::diagnostics::{Report, quote};
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::{self, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::{Once, Repeated, Text};
use crate::xml::reader::{Child, Reader, start_of};

const JMS: &Rules<Child<File>> = &[
    ("queue", Applied(Repeated(read_queue))),
    ("topic", Applied(Repeated(read_topic))),
    ("jmx-domain", NotNeeded("it is for the JVM and its management")),
];

const TOPIC: &Rules<Apply<File>> =
    &[("name", Applied(|to, s, _| name(s).map(|it| to.model.add_address(&it, Some(Multicast)))))];

const QUEUE_NAME: &Rules<Apply<QueueDraft>> =
    &[("name", Applied(|to, s, _| name(s).map(|it| *to = named(&it))))];
const QUEUE_CHILDREN: &Rules<Child<QueueDraft>> = &[
    ("selector", Applied(Once(|reader, it, to| reader.leaf(it, SELECTOR, to)))),
    ("durable", Applied(Text(|to, s, r| as_in_core("durable", to, s, r)))),
];
const SELECTOR: &Rules<Apply<QueueDraft>> =
    &[("string", Applied(|to, s, r| as_in_core("filter", to, s, r)))];

pub(super) fn read(reader: &mut Reader, section: Node, file: &mut File) {
    reader.wrapper(section, JMS, file);
}

fn read_topic(reader: &mut Reader, topic: Node, file: &mut File) {
    reader.require(topic, &["name"], "NAME");
    reader.leaf(topic, TOPIC, file);
}

fn read_queue(reader: &mut Reader, queue: Node, file: &mut File) {
    let mut draft = named("");
    reader.require(queue, &["name"], "NAME");
    reader.attributes(queue, QUEUE_NAME, &mut draft);
    reader.children(queue, QUEUE_CHILDREN, &mut draft);
    if file.model.has_queue(&draft.0.name) {
        let notice =
            format!("the queue {} is not needed: it is declared twice", quote(&draft.0.name));
        reader.report.notice(start_of(queue), notice);
    } else {
        file.model.add_queue(draft, start_of(queue), reader.report);
    }
}

fn named(name: &str) -> QueueDraft {
    let mut draft = QueueDraft::new(name, Anycast);
    name.clone_into(&mut draft.0.name);
    draft
}

fn as_in_core(name: &str, queue: &mut QueueDraft, value: &Setting, report: &mut Report) -> Outcome {
    let apply = rules::decide(QUEUE, name, value.name, value.at, report);
    apply.map_or(Ok(()), |apply| apply(queue, value, report))
}
