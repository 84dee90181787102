//! FerryMQ's development commands, run as `cargo xtask COMMAND`.

#[cfg(target_os = "linux")]
mod bench;
mod client;
mod command;
mod fuzz;
mod interop;
mod layering;
mod outside;
mod peer;
mod scripts;
mod simulate;
mod test;
mod tools;
mod webassembly;
mod workspace;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::workspace::Workspace;

/// FerryMQ's development commands. Each installs the programs that it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run every lint and test, as CI does
    Test(test::Options),
    /// Run the broker through power cuts and disk faults, on a simulated disk and clock
    Simulate(simulate::Options),
    /// Run each parser's fuzz target, for ten minutes by default
    Fuzz(fuzz::Options),
    /// Run the Java client tests against FerryMQ or ActiveMQ Classic
    Interop(interop::Options),
    /// Build and run the examples in a project outside the checkout
    Examples,
    /// Run the Rust client's tests against FerryMQ, ActiveMQ Classic or Artemis
    Client(client::Options),
    /// Run the AMQP, STOMP and MQTT tests with clients in Python, JavaScript, Go, C++ and Rust
    Scripts(scripts::Options),
    /// Measure FerryMQ beside ActiveMQ Classic and Artemis
    #[cfg(target_os = "linux")]
    Bench(bench::Options),
}

fn main() -> ExitCode {
    match run(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    let workspace = Workspace::locate()?;
    match task {
        Task::Test(options) => test::run(&workspace, &options),
        Task::Simulate(options) => simulate::run(&workspace, &options),
        Task::Fuzz(options) => fuzz::run(&workspace, &options),
        Task::Examples => outside::run(&workspace),
        Task::Interop(options) => interop::run(&workspace, &options),
        Task::Scripts(options) => scripts::run(&workspace, &options),
        Task::Client(options) => client::run(&workspace, &options),
        #[cfg(target_os = "linux")]
        Task::Bench(options) => bench::run(&workspace, &options),
    }
}
