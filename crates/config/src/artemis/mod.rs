//! ActiveMQ Artemis's dialect, `broker.xml`. Most of its settings are elements that hold a text.

mod acceptors;
mod addresses;
mod bootstrap;
mod clusters;
mod console;
mod core;
mod database;
mod jms;
mod journal;
pub(crate) mod plugins;
mod properties;
mod security;
mod shared_store;
mod user_limits;

use std::path::{Path, PathBuf};

use acceptors::Acceptors;
use bootstrap::Bootstrap;
use ferrymq_broker::{Policy, WildcardSyntax};
use roxmltree::Node;

use crate::addresses::{Model, defaults};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::limits::DiskLimit;
use crate::machine::Machine;
use crate::routing::RuleList;
use crate::rules::Fate::Applied;
use crate::rules::Rules;
use crate::xml::placeholders::Placeholders;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, start_of};
use crate::xml::{self, launchers};
use crate::{Environment, Overrides, Watchdog};

/// The draft, and what goes into it once it is complete.
struct File {
    draft: Draft,
    model: Model,
    diverts: RuleList,
    /// For an address that no setting matches.
    defaults: Policy,
    acceptors: Acceptors,
    connectors: clusters::Connectors,
    is_secured: bool,
    /// The one that was named, or else the one beside the `broker.xml`. It says who may log in.
    bootstrap: PathBuf,
}

const CORE_NAMESPACE: &str = "urn:activemq:core";
const DEFAULT_MAX_DISK_USAGE: u8 = 90;

const CONFIGURATION: &Rules<Child<File>> =
    &[("core", Applied(Once(core::read))), ("jms", Applied(Once(jms::read)))];

/// A `broker.xml`, with its neighbours.
pub(crate) fn read(
    root: Node,
    path: &Path,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let draft = read_with_properties(root, (path, None), overrides, environment, machine, report)?;
    let placeholders = Placeholders::of_artemis(path, overrides, environment);
    Some(Bootstrap::beside(path, placeholders, report).into_iter().fold(draft, Bootstrap::apply))
}

/// A `bootstrap.xml`, and the `broker.xml` that it names.
pub(crate) fn read_bootstrap(
    root: Node,
    path: &Path,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let placeholders = Placeholders::of_artemis(path, overrides, environment);
    let mut bootstrap = Bootstrap::read(root, &mut Reader { placeholders, report });
    let server = bootstrap.server.take()?;
    let own = Some(path);
    let path = launchers::artemis_instance(path, overrides, environment).join(&server.value);
    let refuse = |report: &mut Report, cause: &str| {
        report.refuse(server.at, format!("<server> needs {}: {cause}", path.display()));
    };
    let source = report.open(&path).map_err(|cause| refuse(report, &cause)).ok()?;
    let read = |root: Node, report: &mut Report| {
        if !xml::is_artemis(root) {
            refuse(report, "the file is not a broker.xml; name one that has <configuration>");
            return None;
        }
        read_with_properties(root, (&path, own), overrides, environment, machine, report)
    };
    let draft = xml::with_includes(&path, &source, overrides, environment, report, read)?;
    Some(Bootstrap::apply(draft, bootstrap))
}

fn read_with_properties(
    root: Node,
    (path, bootstrap): (&Path, Option<&Path>),
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let instance = launchers::artemis_instance(path, overrides, environment);
    let placeholders = Placeholders::of_artemis(path, overrides, environment);
    let is_core = |it: &Node| it.tag_name().name() == "core";
    let holds_settings = is_core(&root) || root.tag_name().namespace() == Some(CORE_NAMESPACE);
    let Some(core) = root.children().find(is_core).or(holds_settings.then_some(root)) else {
        report.refuse(start_of(root), "<configuration> has no <core>; add one");
        return None;
    };
    let merged = properties::merge(root, core, path, &instance, &placeholders, report);
    let is_bare = core == root;
    let etc = placeholders.system_property(security::ETC).unwrap_or_default();
    let bootstrap = bootstrap.map_or_else(|| Path::new(&etc).join("bootstrap.xml"), Path::to_owned);
    let read = |root: Node, report: &mut Report| {
        read_document(
            root,
            is_bare,
            &instance,
            bootstrap,
            machine,
            &mut Reader { placeholders, report },
        )
    };
    let mut draft = match merged {
        Some(source) => xml::with_root(&source, report, read)?,
        None => read(root, report),
    };
    draft.location.habits = launchers::artemis_habits(path, &instance);
    Some(draft)
}

/// A root that `is_bare` holds the settings itself.
fn read_document(
    root: Node,
    is_bare: bool,
    instance: &Path,
    bootstrap: PathBuf,
    machine: Machine,
    reader: &mut Reader,
) -> Draft {
    let mut file = File {
        draft: Draft::new(instance.join("data"), machine),
        model: Model::default(),
        diverts: RuleList::default(),
        defaults: defaults::of_artemis(),
        acceptors: Acceptors::default(),
        connectors: Vec::new(),
        is_secured: true,
        bootstrap,
    };
    file.model.wildcards = Some(WildcardSyntax::default());
    file.draft.broker.inactive_check_period_ms = 30_000;
    file.draft.journal.limit = DiskLimit::leaving_percent(100 - DEFAULT_MAX_DISK_USAGE);
    file.draft.lifecycle.watchdog = Some(Watchdog::default());
    if is_bare {
        core::read(reader, root, &mut file);
    } else {
        reader.attributes(root, &[], &mut file);
        reader.children_by_row(root, CONFIGURATION, &mut file);
    }

    let mut draft = file.draft;
    draft.setting_names = crate::origins::SettingNames::ARTEMIS;
    file.model.finish(Some(file.defaults), &mut draft);
    draft.broker.routing = file.diverts.rules;
    draft.broker.has_advisories = file.acceptors.has_advisories;
    let archive = &mut draft.journal.archive_directory;
    for named in [&mut draft.location.store, &mut draft.spool.parent, archive].into_iter().flatten()
    {
        named.value = instance.join(&named.value).components().collect();
    }
    draft
}
