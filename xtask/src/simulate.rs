//! Runs the broker's fault simulator, optimised, over many seeds.

use anyhow::Result;

use crate::command::Run;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Options {
    /// How many seeds to run
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// The first seed
    #[arg(long, value_name = "SEED", default_value_t = 0)]
    from: u64,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let mut cargo = workspace.cargo();
    cargo.env("FERRYMQ_FIRST_SEED", options.from.to_string());
    cargo.env("FERRYMQ_SEED_COUNT", options.seeds.to_string());
    cargo.args(["test", "--profile", "simulate", "--package", "ferrymq-broker", "--lib", "--"]);
    cargo.args(["--nocapture", "tests::simulation::broker_agrees_with_the_model"]).run()
}
