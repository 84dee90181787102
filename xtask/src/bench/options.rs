//! The benchmark's command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;

use super::brokers::{BROKERS, Broker};
use super::cases::{CASES, Case};

/// The `--case` that measures start-up time and idle memory.
const START_CASE: &str = "start";

#[derive(clap::Args, Default)]
pub struct Options {
    /// Run only this case; may be repeated
    #[arg(long = "case", value_name = "NAME", value_parser = case_names())]
    cases: Vec<String>,
    /// Run only this broker; may be repeated [default: ferrymq, classic, artemis]
    #[arg(long = "broker", value_name = "NAME", value_parser = broker_names())]
    brokers: Vec<String>,
    /// Seconds of sending in each measured round [default: 2]
    #[arg(long, value_parser = seconds)]
    seconds: Option<Duration>,
    /// The most seconds of warm-up; it ends sooner once the JIT compilers rest [default: 25]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    warmup: Option<Duration>,
    /// Measured rounds in each case [default: 7]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// Only check count and order, briefly: FerryMQ on every case, the peers on the first
    #[arg(long)]
    pub smoke: bool,
    /// Measure this FerryMQ binary instead of building one
    #[arg(long, value_name = "PATH")]
    pub binary: Option<PathBuf>,
}

/// How long and how often to measure.
pub struct Schedule {
    pub longest_warmup: Duration,
    pub round: Duration,
    pub rounds: u32,
    pub starts: u32,
    pub idle: Duration,
}

impl Options {
    pub fn smoke(binary: PathBuf) -> Self {
        Self { smoke: true, binary: Some(binary), ..Self::default() }
    }

    pub fn schedule(&self) -> Schedule {
        let millis = |smoke, real| Duration::from_millis(if self.smoke { smoke } else { real });
        Schedule {
            longest_warmup: self.warmup.unwrap_or(millis(0, 25_000)),
            round: self.seconds.unwrap_or(millis(300, 2_000)),
            rounds: self.rounds.unwrap_or(if self.smoke { 1 } else { 7 }),
            starts: if self.smoke { 1 } else { 5 },
            idle: millis(0, 1_000),
        }
    }

    pub fn brokers(&self) -> Vec<&'static Broker> {
        let is_chosen = |broker: &&Broker| match self.brokers.as_slice() {
            [] => broker.runs_by_default,
            names => names.iter().any(|name| name == broker.name),
        };
        BROKERS.iter().filter(is_chosen).collect()
    }

    pub fn measures_start(&self, broker: &Broker) -> bool {
        self.includes(START_CASE, broker)
    }

    pub fn measures(&self, case: &Case, broker: &Broker) -> bool {
        self.includes(case.name, broker)
    }

    fn includes(&self, case_name: &str, broker: &Broker) -> bool {
        match self.cases.as_slice() {
            // Starting a peer takes seconds, and one case shows that it can be driven.
            [] if self.smoke && broker.is_peer() => case_name == CASES[0].name,
            [] => true,
            names => names.iter().any(|name| name == case_name),
        }
    }
}

fn case_names() -> PossibleValuesParser {
    PossibleValuesParser::new(CASES.iter().map(|case| case.name).chain([START_CASE]))
}

fn broker_names() -> PossibleValuesParser {
    PossibleValuesParser::new(BROKERS.iter().map(|broker| broker.name))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0 to 3600")
}
