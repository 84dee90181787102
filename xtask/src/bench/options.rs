//! The benchmark's command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;

use super::backlog::{self, Plan};
use super::brokers::{BROKERS, Broker};
use super::cases::{CASES, Case, Protocol};
use super::protocols;

/// The `--case` that measures start-up time and idle memory.
const START_CASE: &str = "start";
/// The `--case` that stands for all the backlog cases.
const BACKLOG_GROUP: &str = "backlog";
const SMOKE_SCALE: f64 = 0.0005;

#[derive(clap::Args, Default)]
pub struct Options {
    /// Run only this case; may be repeated. `amqp` and `core` are all that begin so. `backlog` is the nine after it, which take hours and run only when named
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
    /// Shrink the counts of the backlog cases to this fraction, for a trial [default: 1]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    scale: Option<f64>,
    /// Seconds after which a broker is unfinished in a backlog case [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    limit: Option<Duration>,
    /// Only check count and order, briefly: FerryMQ on every case, the peers on each protocol's first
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

    pub fn backlog_plan(&self) -> Plan {
        let seconds = |smoke, real| Duration::from_secs(if self.smoke { smoke } else { real });
        Plan {
            scale: self.scale.unwrap_or(if self.smoke { SMOKE_SCALE } else { 1.0 }),
            limit: self.limit.unwrap_or(seconds(60, 600)),
            settle: seconds(0, 2),
            reclaim: seconds(0, 60),
        }
    }

    pub fn brokers(&self) -> Vec<&'static Broker> {
        let is_chosen = |broker: &&Broker| match self.brokers.as_slice() {
            [] => broker.runs_by_default,
            names => names.iter().any(|name| name == broker.name),
        };
        let groups = || CASES.iter().filter_map(|case| case.protocol.group());
        let is_grouped = |name: &String| groups().any(|group| name.starts_with(group));
        let needs_classic = self.cases.is_empty() || !self.cases.iter().all(is_grouped);
        let has_work = |broker: &&Broker| needs_classic || Protocol::Amqp.is_measured_on(broker);
        BROKERS.iter().filter(is_chosen).filter(has_work).collect()
    }

    pub fn measures_start(&self, broker: &Broker) -> bool {
        self.includes(&[START_CASE], broker, false)
    }

    pub fn measures(&self, case: &Case, broker: &Broker) -> bool {
        let first = CASES.iter().find(|other| other.protocol == case.protocol);
        let is_first =
            case.protocol != Protocol::Sql && first.is_some_and(|it| it.name == case.name);
        let names = &[case.name, case.protocol.group().unwrap_or(case.name)];
        case.protocol.is_measured_on(broker) && self.includes(names, broker, is_first)
    }

    pub fn measures_protocol(&self, case_name: &str) -> bool {
        self.cases.is_empty() || self.cases.iter().any(|name| name == case_name)
    }

    pub fn measures_backlog(&self, case_name: &str, broker: &Broker) -> bool {
        let is_named = self.cases.iter().any(|name| name == case_name || name == BACKLOG_GROUP);
        if self.smoke { !broker.is_peer() && (is_named || self.cases.is_empty()) } else { is_named }
    }

    fn includes(&self, case_names: &[&str], broker: &Broker, is_first: bool) -> bool {
        match self.cases.as_slice() {
            // Starting a peer takes seconds, and one case shows that it can be driven.
            [] if self.smoke && broker.is_peer() => is_first,
            [] => true,
            names => names.iter().any(|name| case_names.contains(&name.as_str())),
        }
    }
}

fn case_names() -> PossibleValuesParser {
    let names =
        CASES.iter().map(|case| case.name).chain(protocols::CASES.iter().map(|case| case.name));
    let names =
        names.chain([protocols::IDLE_CASE, protocols::TAKEOVER_CASE, START_CASE, BACKLOG_GROUP]);
    let names =
        names.chain([Protocol::Amqp, Protocol::Core].into_iter().filter_map(Protocol::group));
    PossibleValuesParser::new(names.chain(backlog::CASES.iter().map(|case| case.name)))
}

fn broker_names() -> PossibleValuesParser {
    PossibleValuesParser::new(BROKERS.iter().map(|broker| broker.name))
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let fraction = text.parse().ok().filter(|fraction| *fraction > 0.0 && *fraction <= 1.0);
    fraction.ok_or("give a fraction above 0 and up to 1, such as 0.01")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0 to 3600")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amqp_cases_run_alone_on_ferrymq_and_artemis() {
        let options = Options { cases: vec!["amqp".into()], ..Options::default() };
        let brokers: Vec<_> = options.brokers().iter().map(|broker| broker.name).collect();
        assert_eq!(brokers, ["ferrymq", "artemis"]);
        for case in CASES {
            assert_eq!(options.measures(case, &BROKERS[0]), case.name.starts_with("amqp-"));
        }
    }

    #[test]
    fn backlog_cases_run_when_named_or_on_ferrymq_in_a_smoke_run() {
        let runs = |cases: &[&str], smoke| {
            let cases = cases.iter().map(|name| name.to_string()).collect();
            let options = Options { cases, smoke, ..Options::default() };
            [&BROKERS[0], &BROKERS[1]].map(|broker| options.measures_backlog("reclaim", broker))
        };
        assert_eq!(runs(&[], false), [false, false]);
        assert_eq!(runs(&["scheduled"], false), [false, false]);
        assert_eq!(runs(&["reclaim"], false), [true, true]);
        assert_eq!(runs(&["backlog"], false), [true, true]);
        assert_eq!(runs(&[], true), [true, false]);
    }
}
