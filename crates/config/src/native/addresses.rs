//! `[wildcards]`, `[[address]]`, `[[address_setting]]` and `[[divert]]`. Their keys are the names
//! of `broker.xml`, with `_` or `-` between the words.

use ferrymq_broker::{Policy, WildcardSyntax};
use ferrymq_message::RoutingType::{self, Anycast};

use super::File;
use super::reader::Entry::{Key, List, Tables};
use super::reader::{Keys, Reader, Value};
use crate::addresses::definitions::{DIVERT, DivertDraft, QUEUE, QueueDraft};
use crate::addresses::settings::{AddressDraft, SETTINGS};
use crate::addresses::{self, Entry, Model, WILDCARDS, defaults};
use crate::rules::Fate::Applied;

struct Address {
    name: String,
    types: Vec<RoutingType>,
    model: Model,
}

const ADDRESS: &Keys<Address> = &[
    ("name", Applied(Key(|to, s, _| addresses::name(s).map(|it| to.name = it)))),
    (
        "routing_type",
        Applied(List(|to, s, _| addresses::routing_type(s).map(|it| to.types.push(it)))),
    ),
    ("queue", Applied(Tables(read_queue))),
];

const DEFAULTS: &Keys<Policy> = &[
    (
        "preset",
        Applied(Key(|to, s, _| {
            let presets = [("ferrymq", defaults::own()), ("artemis", defaults::of_artemis())];
            s.one_of(presets).map(|preset| *to = preset)
        })),
    ),
    (
        "expiry_period_ms",
        Applied(Key(|to, s, _| s.milliseconds().map(|ms| to.expiry_period_ms = ms))),
    ),
    (
        "id_cache_size",
        Applied(Key(|to, s, _| s.count().map(|it| to.duplicate_id_count = Some(it)))),
    ),
];

pub(super) fn read_defaults(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    reader.table(name, table, DEFAULTS, file.address_defaults.insert(defaults::own()));
}

pub(super) fn read_wildcards(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut syntax = WildcardSyntax::default();
    reader.values(name, table, WILDCARDS, "", |it, apply, report| {
        it.apply(apply, &mut syntax, report)
    });
    file.model.set_wildcards(syntax, table.span().start, reader.report);
}

pub(super) fn read_address(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let model = std::mem::take(&mut file.model);
    let mut address = Address { name: String::new(), types: Vec::new(), model };
    reader.require(name, table, &["name"], "\"NAME\"");
    reader.require(name, table, &["routing_type", "queue"], "\"anycast\"");
    reader.table(name, table, ADDRESS, &mut address);
    file.model = address.model;
    file.model.add_address(&address.name, None);
    address.types.into_iter().for_each(|it| file.model.add_address(&address.name, Some(it)));
}

fn read_queue(reader: &mut Reader, name: &str, table: &Value, address: &mut Address) {
    let mut draft =
        QueueDraft::new(&address.name, address.types.first().copied().unwrap_or(Anycast));
    reader.require(name, table, &["name"], "\"NAME\"");
    reader.values(name, table, QUEUE, "", |it, apply, report| it.apply(apply, &mut draft, report));
    address.model.add_queue(draft, table.span().start, reader.report);
}

pub(super) fn read_setting(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let (mut entry, mut draft) = (Entry::default(), AddressDraft::new(Policy::default()));
    reader.require(name, table, &["match"], "\"#\"");
    if let Some(pattern) = table.get_ref().get("match") {
        reader.value(
            "match",
            pattern,
            |to, s, _| addresses::name(s).map(|it| *to = it),
            &mut entry.pattern,
        );
    }
    reader.values(name, table, SETTINGS, "match", |it, apply, report| {
        entry.add(it, apply, &mut draft, report)
    });
    file.model.add_entry(entry, table.span().start, reader.report);
}

pub(super) fn read_divert(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let mut draft = DivertDraft::default();
    reader.values(name, table, DIVERT, "", |it, apply, report| it.apply(apply, &mut draft, report));
    file.routing.add_divert(draft, table.span().start, reader.report);
}
