//! ActiveMQ Artemis's dialect, `broker.xml`. Most of its settings are elements that hold a text.

mod acceptors;
mod addresses;
mod core;
mod journal;

use std::path::Path;

use acceptors::Acceptors;
use ferrymq_broker::{Policy, WildcardSyntax};
use roxmltree::Node;

use crate::addresses::{Model, defaults};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::machine::Machine;
use crate::routing::RuleList;
use crate::rules::Fate::{Applied, NotYet};
use crate::rules::Rules;
use crate::xml::launchers;
use crate::xml::placeholders::Placeholders;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, has_child, start_of};
use crate::{Environment, Overrides};

/// The draft, and what goes into it once it is complete.
struct File {
    draft: Draft,
    model: Model,
    diverts: RuleList,
    /// For an address that no setting matches.
    defaults: Policy,
    acceptors: Acceptors,
    is_secured: bool,
}

const INCLUDE: &str = "put what it includes into this file";

const CONFIGURATION: &Rules<Child<File>> = &[
    ("core", Applied(Once(core::read))),
    ("jms", NotYet("declare its queues and topics in <addresses>")),
    ("include", NotYet(INCLUDE)),
];

pub(crate) fn read(
    root: Node,
    path: &Path,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Draft {
    let instance = launchers::artemis_instance(path, overrides, environment);
    let mut reader =
        Reader { placeholders: Placeholders::of_artemis(path, overrides, environment), report };
    let mut file = File {
        draft: Draft::new(instance.join("data"), machine),
        model: Model::default(),
        diverts: RuleList::default(),
        defaults: defaults::of_artemis(),
        acceptors: Acceptors::default(),
        is_secured: true,
    };
    file.model.wildcards = Some(WildcardSyntax::default());
    file.draft.broker.inactive_check_period_ms = 30_000;
    if root.tag_name().name() == "core" {
        core::read(&mut reader, root, &mut file);
    } else if has_child(root, "core") || has_child(root, "include") {
        reader.wrapper(root, CONFIGURATION, &mut file);
    } else {
        reader.report.refuse(start_of(root), "<configuration> has no <core>; add one");
    }

    let mut draft = file.draft;
    draft.setting_names = crate::origins::SettingNames::ARTEMIS;
    file.model.finish(Some(file.defaults), &mut draft);
    draft.broker.routing = file.diverts.rules;
    draft.broker.has_advisories = file.acceptors.has_advisories;
    for named in [&mut draft.location.store, &mut draft.spool.parent].into_iter().flatten() {
        named.value = instance.join(&named.value).components().collect();
    }
    draft
}
