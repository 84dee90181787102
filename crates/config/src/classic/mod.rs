//! ActiveMQ Classic's dialect, `activemq.xml`.
//!
//! Each element has a table for its attributes and one for its children. Names are matched without
//! their namespaces, because real files put `<beans>` and `<broker>` in either one, or in none.

mod beans;
mod broker;
mod broker_uri;
mod connectors;
mod destinations;
mod interceptors;
mod kahadb;
mod placeholders;
mod plugins;
mod policy;
mod precedence;
mod reader;
mod scope_map;
mod system_usage;
mod xml;

use std::path::Path;

pub(crate) use broker_uri::read_uri;
use placeholders::Placeholders;
use reader::{Reader, start_of};

use crate::diagnostics::{Report, shorten};
use crate::draft::Draft;
use crate::machine::Machine;
use crate::{Environment, Overrides};

pub(crate) fn read(
    file: &Path,
    text: &str,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let text = xml::blank_declaration(text);
    let document = xml::parse(&text, report)?;
    let placeholders = Placeholders::new(file, overrides.data.as_deref(), environment);
    let mut reader = Reader { placeholders, report };
    let mut draft = new_draft(machine);

    let root = document.root_element();
    match root.tag_name().name() {
        "beans" => beans::read(&mut reader, root, &mut draft),
        "broker" if !is_artemis(root) => broker::read(&mut reader, root, &mut draft),
        other => {
            let problem = if is_artemis(root) {
                "ActiveMQ Artemis files are not supported yet; write a ferrymq.toml".to_owned()
            } else {
                let root = shorten(other);
                format!("the root element is <{root}>; an activemq.xml has <beans> or <broker>")
            };
            report.refuse(start_of(root), problem);
            return None;
        }
    }
    Some(draft)
}

fn new_draft(machine: Machine) -> Draft {
    // As in Classic, this and every other relative path starts at the working directory.
    let mut draft = Draft::new("activemq-data".into(), machine);
    draft.fitter.switch_name = "adjustUsageLimits";
    draft.journal.archives = Some(false);
    draft.location.classic_layout = true;
    draft.broker.has_scheduler = false;
    draft.undeliverable = Some(ferrymq_amqp::Undeliverable::DeadLetter);
    draft.broker.inactive_check_period_ms = 0;
    draft
}

fn is_artemis(root: roxmltree::Node) -> bool {
    root.children().any(|child| matches!(child.tag_name().name(), "core" | "server"))
        && matches!(root.tag_name().name(), "configuration" | "broker")
}
