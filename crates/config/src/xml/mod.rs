//! What the two XML dialects share: the syntax, placeholders, and reading by tables.

pub(crate) mod placeholders;
pub(crate) mod reader;
mod syntax;

use std::path::Path;

use reader::start_of;

use crate::diagnostics::{Report, shorten};
use crate::draft::Draft;
use crate::machine::Machine;
use crate::{Environment, Overrides, artemis, classic};

/// The root element decides the dialect.
pub(crate) fn read(
    file: &Path,
    text: &str,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let text = syntax::blank_declaration(text);
    let document = syntax::parse(&text, report)?;
    let root = document.root_element();
    let problem = match root.tag_name().name() {
        "broker" if reader::has_child(root, "server") => {
            "this is the bootstrap.xml of Artemis; name the broker.xml beside it".to_owned()
        }
        "beans" | "broker" => {
            return Some(classic::read(root, file, overrides, environment, machine, report));
        }
        "configuration" | "core" => {
            return Some(artemis::read(root, file, environment, machine, report));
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
