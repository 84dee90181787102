//! `<addresses>`, `<queues>`, `<address-settings>`, `<diverts>` and `<wildcard-addresses>`.

use ferrymq_broker::{Policy, WildcardSyntax};
use ferrymq_message::RoutingType::{self, Anycast, Multicast};
use roxmltree::Node;

use super::File;
use crate::addresses::definitions::{DIVERT, DivertDraft, QUEUE, QueueDraft};
use crate::addresses::settings::{AddressDraft, SETTINGS};
use crate::addresses::{self, Entry, Model, WILDCARDS};
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::setting::Apply;
use crate::xml::reader::Child::Repeated;
use crate::xml::reader::{Child, ReadElement, Reader, has_child, start_of};

const NAME: &Rules<Apply<String>> =
    &[("name", Applied(|to, s, _| addresses::name(s).map(|it| *to = it)))];
const MATCH: &Rules<Apply<Entry>> =
    &[("match", Applied(|to, s, _| addresses::name(s).map(|it| to.pattern = it)))];

/// An `<address>`, and the routing type of the list that is being read.
struct Address {
    name: String,
    routing: RoutingType,
    model: Model,
}

const TYPES: &Rules<Child<Address>> = &[
    ("anycast", Applied(Repeated(|reader, list, to| read_type(reader, list, to, Anycast)))),
    ("multicast", Applied(Repeated(|reader, list, to| read_type(reader, list, to, Multicast)))),
];

fn read_list(
    reader: &mut Reader,
    list: Node,
    (name, read): (&'static str, ReadElement<File>),
    file: &mut File,
) {
    reader.wrapper(list, &[(name, Applied(Repeated(read)))], file);
}

pub(super) fn read_wildcards(reader: &mut Reader, element: Node, file: &mut File) {
    let mut syntax = WildcardSyntax::default();
    reader.attributes_and_values(element, WILDCARDS, &mut syntax);
    file.model.set_wildcards(syntax, start_of(element), reader.report);
}

pub(super) fn read_addresses(reader: &mut Reader, list: Node, file: &mut File) {
    read_list(reader, list, ("address", read_address), file);
}

fn read_address(reader: &mut Reader, element: Node, file: &mut File) {
    let model = std::mem::take(&mut file.model);
    let mut address = Address { name: String::new(), routing: Multicast, model };
    reader.require(element, &["name"], "NAME");
    reader.attributes(element, NAME, &mut address.name);
    address.model.add_address(&address.name, None);
    reader.children(element, TYPES, &mut address);
    file.model = address.model;
}

fn read_type(reader: &mut Reader, list: Node, address: &mut Address, routing: RoutingType) {
    address.routing = routing;
    address.model.add_address(&address.name, Some(routing));
    let read: ReadElement<Address> = |reader, queue, Address { name, routing, model }| {
        read_queue(reader, queue, QueueDraft::new(name, *routing), model);
    };
    reader.wrapper(list, &[("queue", Applied(Repeated(read)))], address);
}

/// The older form, in which a queue names its address.
pub(super) fn read_queues(reader: &mut Reader, list: Node, file: &mut File) {
    let read: ReadElement<File> = |reader, queue, file| {
        if !has_child(queue, "address") {
            reader.report.refuse(start_of(queue), "this <queue> has no <address>; add one");
        }
        read_queue(reader, queue, QueueDraft::new("", Multicast), &mut file.model);
    };
    read_list(reader, list, ("queue", read), file);
}

fn read_queue(reader: &mut Reader, element: Node, mut draft: QueueDraft, model: &mut Model) {
    reader.require(element, &["name"], "NAME");
    reader.attributes_and_values(element, QUEUE, &mut draft);
    model.add_queue(draft, start_of(element), reader.report);
}

pub(super) fn read_settings(reader: &mut Reader, list: Node, file: &mut File) {
    let read: ReadElement<File> = |reader, element, file| {
        let (mut entry, mut draft) = (Entry::default(), AddressDraft::new(Policy::default()));
        reader.require(element, &["match"], "#");
        reader.attributes(element, MATCH, &mut entry);
        reader.values(element, SETTINGS, |it, apply, report| {
            entry.add(it, apply, &mut draft, report)
        });
        file.model.add_entry(entry, start_of(element), reader.report);
    };
    read_list(reader, list, ("address-setting", read), file);
}

pub(super) fn read_diverts(reader: &mut Reader, list: Node, file: &mut File) {
    let read: ReadElement<File> = |reader, element, file| {
        let mut draft = DivertDraft::default();
        reader.attributes_and_values(element, DIVERT, &mut draft);
        file.diverts.add_divert(draft, start_of(element), reader.report);
    };
    read_list(reader, list, ("divert", read), file);
}
