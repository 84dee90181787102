//! ActiveMQ Classic's dialect, `activemq.xml`.
//!
//! `spring` first rewrites the file into one spelling. Each element then has a table for its attributes and one for its children. Names are matched without
//! their namespaces, because real files put `<beans>` and `<broker>` in either one, or in none.

mod beans;
mod broker;
mod broker_uri;
mod configurers;
mod connectors;
mod destinations;
mod encryptors;
mod interceptors;
mod jdbc;
mod jetty;
pub(crate) mod jetty_https;
pub(crate) mod jetty_security;
mod kahadb;
mod lockers;
mod multi_kahadb;
mod older_stores;
mod plugins;
mod policy;
mod precedence;
mod rows;
mod scope_map;
mod services;
mod spring;
pub(crate) mod ssl;
mod system_usage;

use std::path::Path;

pub(crate) use broker_uri::read_uri;
use roxmltree::Node;

use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::machine::Machine;
use crate::xml::placeholders::Placeholders;
use crate::xml::reader::Reader;
use crate::xml::with_root;
use crate::{Environment, Overrides};

pub(crate) fn read(
    root: Node,
    file: &Path,
    overrides: &Overrides,
    environment: Environment,
    machine: Machine,
    report: &mut Report,
) -> Option<Draft> {
    let placeholders = Placeholders::of_classic(file, overrides, environment);
    let mut reader = Reader { placeholders, report };
    let plain = spring::rewrite(&mut reader, root, beans::has_row)?;
    let Reader { placeholders, report } = reader;
    with_root(&plain, report, |beans, report| {
        let mut draft = new_draft(machine);
        draft.location.habits = crate::xml::launchers::classic_habits(file, overrides, environment);
        let audit = placeholders.system_property("org.apache.activemq.audit").unwrap_or_default();
        draft.log.audits = ["true", "entry", "exit", "all"].contains(&&*audit.to_ascii_lowercase());
        beans::read(&mut Reader { placeholders, report }, beans, &mut draft);
        draft
    })
}

fn new_draft(machine: Machine) -> Draft {
    // As in Classic, this and every other relative path starts at the working directory.
    let mut draft = Draft::new("activemq-data".into(), machine);
    draft.setting_names = crate::origins::SettingNames::CLASSIC;
    draft.fitter.switch_name = "adjustUsageLimits";
    draft.journal.archives = Some(false);
    draft.location.classic_layout = true;
    draft.broker.has_scheduler = false;
    draft.undeliverable = Some(ferrymq_amqp::Undeliverable::DeadLetter);
    draft.broker.inactive_check_period_ms = 0;
    draft
}
