//! What the two XML dialects share: the syntax, includes, placeholders, and reading by tables.

mod expressions;
pub(crate) mod includes;
pub(crate) mod launchers;
pub(crate) mod placeholders;
pub(crate) mod reader;
mod syntax;
pub(crate) mod templates;

use std::path::Path;

use includes::{Splicer, is_include};
use placeholders::Placeholders;
use reader::start_of;
use roxmltree::Node;
pub(crate) use syntax::with_root;

use crate::diagnostics::{Report, Source, shorten};
use crate::draft::Draft;
use crate::machine::Machine;
use crate::{Environment, Overrides, artemis, classic};

pub(crate) fn read(
    file: &Path,
    source: &Source,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let read = |root: Node, report: &mut Report| {
        read_dialect(root, file, overrides, environment, machine, report)
    };
    with_includes(file, source, overrides, environment, report, read)
}

/// `read` gets the root of the whole document.
pub(crate) fn with_includes(
    file: &Path,
    source: &Source,
    overrides: &Overrides,
    environment: Environment,
    report: &mut Report,
    read: impl FnOnce(Node, &mut Report) -> Option<Draft>,
) -> Option<Draft> {
    with_root(source, report, |root, report| {
        if !root.descendants().any(is_include) {
            return read(root, report);
        }
        let placeholders = &match is_artemis(root) {
            true => Placeholders::of_artemis(file, overrides, environment),
            false => Placeholders::of_classic(file, overrides, environment),
        };
        // Artemis looks from its working directory, which is the instance.
        let other_base = launchers::artemis_instance(file, overrides, environment);
        let splicer = Splicer { placeholders, other_base, report, chain: vec![], parts: vec![] };
        let whole = splicer.splice(root, file);
        with_root(&whole, report, read)?
    })?
}

pub(crate) fn is_artemis(root: Node) -> bool {
    matches!(root.tag_name().name(), "configuration" | "core")
}

/// The root element decides the dialect.
fn read_dialect(
    root: Node,
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let problem = match root.tag_name().name() {
        "broker" if reader::has_child(root, "server") => {
            return artemis::read_bootstrap(root, file, overrides, environment, machine, report);
        }
        "beans" | "broker" => {
            return classic::read(root, file, overrides, environment, machine, report);
        }
        _ if is_artemis(root) => {
            return artemis::read(root, file, overrides, environment, machine, report);
        }
        other => format!(
            "the root element is <{}>; an activemq.xml has <beans> or <broker>, and a broker.xml \
             has <configuration>",
            shorten(other)
        ),
    };
    report.refuse(start_of(root), problem);
    None
}
