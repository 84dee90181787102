//! The cases that measure a store under a deep or awkward backlog. Each runs once on each broker.

mod cases;
mod client;
mod dead_letters;
mod outcome;
mod report;
mod rest;
mod scripts;
mod trial;

use std::time::Duration;

use anyhow::{Result, ensure};

pub use self::cases::CASES;
use self::cases::SCENARIOS;
use self::outcome::Outcome;
pub use self::report::render;
use super::launcher::Launcher;
use super::options::Options;

/// How much to send and how long to wait.
pub struct Plan {
    pub scale: f64,
    /// For a case, and again for the check that ends it.
    pub limit: Duration,
    /// The pause before memory is read.
    pub settle: Duration,
    /// How long a broker has to give disk space back.
    pub reclaim: Duration,
}

impl Plan {
    /// At least two, so that there is an order to check.
    fn scaled(&self, count: u32) -> u32 {
        ((f64::from(count) * self.scale).round() as u32).max(2)
    }
}

/// A failure is an outcome like any other, so that it does not cost the hours already spent.
pub fn measure_all(launchers: &[Launcher], options: &Options) -> Vec<Outcome> {
    let plan = options.backlog_plan();
    let mut outcomes = Vec::new();
    for scenario in SCENARIOS {
        for launcher in launchers {
            let figures = scenario.figures.iter();
            let wanted: Vec<_> = figures
                .filter(|it| options.measures_backlog(it.case.name, launcher.broker))
                .filter(|it| !(it.case.needs_rest() && launcher.broker.is_peer()))
                .collect();
            if !wanted.is_empty() {
                outcomes.push(trial::run(launcher, scenario, wanted, &plan));
            }
        }
    }
    outcomes
}

/// Fails unless FerryMQ passed every check. It may have missed targets.
pub fn ensure_correct(outcomes: &[Outcome]) -> Result<()> {
    let own = outcomes.iter().filter(|outcome| !outcome.broker.is_peer());
    let faults: Vec<_> = own.filter_map(Outcome::fault).collect();
    ensure!(faults.is_empty(), "FerryMQ did not pass its checks:\n{}", faults.join("\n"));
    Ok(())
}
