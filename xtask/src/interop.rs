//! Runs the Java client tests in `interop/`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::command::Run;
use crate::tools::{self, Tools};
use crate::webassembly;
use crate::workspace::Workspace;

pub const NEEDS: &[&tools::Tool] = &[
    &tools::JDK,
    &tools::MAVEN,
    &tools::SLAPD,
    &tools::POSTGRES,
    &tools::MARIADB,
    #[cfg(target_os = "linux")]
    &tools::STRACE,
];

#[derive(clap::Args)]
pub struct Options {
    /// The broker under test; Classic and Artemis show that the tests expect what ActiveMQ does
    #[arg(long, value_parser = ["ferrymq", "classic", "artemis"], default_value = "ferrymq")]
    broker: String,
    /// A release line of Classic's client, Qpid JMS and the other AMQP clients, or Artemis's client
    #[arg(long, value_parser = ["current", "5", "qpid", "artemis"], default_value = "current")]
    client: String,
    /// Where FerryMQ keeps messages, in the tests that configure it with an activemq.xml
    #[arg(long, value_parser = ["journal", "postgres", "mariadb"], default_value = "journal")]
    store: String,
    /// Run only the matching tests, such as 'Queue*' or 'Class#method'
    #[arg(long, value_name = "PATTERN")]
    test: Option<String>,
    /// Run the long tests at full length
    #[arg(long)]
    full: bool,
    /// Test this FerryMQ binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

/// One run of the tests, with one broker and one client.
pub struct Suite<'a> {
    pub broker: &'a str,
    pub client: &'a str,
    pub store: &'a str,
    pub binary: Option<&'a Path>,
    pub pattern: Option<&'a str>,
    pub full: bool,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let tools = Tools::install(workspace, NEEDS)?;
    let binary = match &options.binary {
        Some(binary) => Some(std::path::absolute(binary)?),
        None if options.broker == "ferrymq" => Some(workspace.build_release()?),
        None => None,
    };
    let suite = Suite {
        broker: &options.broker,
        client: &options.client,
        store: &options.store,
        binary: binary.as_deref(),
        pattern: options.test.as_deref(),
        full: options.full,
    };
    suite.run(workspace, &tools)
}

impl Suite<'_> {
    pub fn run(&self, workspace: &Workspace, tools: &Tools) -> Result<()> {
        let module =
            (self.broker == "ferrymq").then(|| webassembly::build(workspace)).transpose()?;
        tools
            .maven("interop")
            .arg("verify")
            .arg(format!("-Dbroker={}", self.broker))
            .arg(format!("-Dclient={}", self.client))
            .arg(format!("-Dstore={}", self.store))
            .args(self.binary.map(|binary| format!("-Dferrymq.binary={}", binary.display())))
            .args(module.map(|module| format!("-Dferrymq.module={}", module.display())))
            .args(self.pattern.map(|pattern| format!("-Dtest={pattern}")))
            .args(self.full.then_some("-Dfull=true"))
            .run()
    }
}
