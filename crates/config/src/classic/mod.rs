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
mod plugins;
mod policy;
mod precedence;
mod scope_map;
mod system_usage;

use std::path::Path;

pub(crate) use broker_uri::read_uri;
use roxmltree::Node;

use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::machine::Machine;
use crate::xml::placeholders::Placeholders;
use crate::xml::reader::Reader;
use crate::{Environment, Overrides};

pub(crate) fn read(
    root: Node,
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Draft {
    let placeholders = Placeholders::of_classic(file, overrides, environment);
    let mut reader = Reader { placeholders, report };
    let mut draft = new_draft(machine);
    match root.tag_name().name() {
        "beans" => beans::read(&mut reader, root, &mut draft),
        _ => broker::read(&mut reader, root, &mut draft),
    }
    draft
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
