//! What was measured, and how FerryMQ compares.

use super::brokers::Broker;
use super::cases::{Case, IDLE_MEMORY_TARGET, Protocol, START_TARGET};

/// Repeated measurements of one figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub lowest: f64,
    pub median: f64,
    pub highest: f64,
}

impl Sample {
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let median = values[last / 2].midpoint(values[last.div_ceil(2)]);
        Self { lowest: values[0], median, highest: values[last] }
    }
}

pub struct StartFigures {
    pub listen_millis: Sample,
    pub idle_mib: Sample,
}

/// CPU is per published message. A bare number is the median of the rounds.
pub struct LoadFigures {
    pub rate: Sample,
    pub broker_micros: Sample,
    pub client_micros: f64,
    /// How much of the broker's CPU went to JIT compilation.
    pub compiler_share: f64,
    pub latency_millis: [f64; 3],
    pub peak_mib: f64,
}

pub type ByBroker<Figures> = Vec<(&'static Broker, Figures)>;

#[derive(Default)]
pub struct Results {
    pub starts: ByBroker<StartFigures>,
    pub loads: Vec<(&'static Case, ByBroker<LoadFigures>)>,
}

/// How many times better FerryMQ did than each peer in one figure. Below 1, it did worse.
pub struct Comparison {
    pub protocol: Protocol,
    pub case: &'static str,
    pub figure: &'static str,
    pub advantages: ByBroker<f64>,
    /// The advantage to be reached over the protocol's baseline.
    pub target: f64,
}

impl Results {
    /// Leaves out what was not measured on both FerryMQ and a peer.
    pub fn comparisons(&self) -> Vec<Comparison> {
        let mut all = Vec::new();
        let mut add = |protocol, case, figure, target, advantages: ByBroker<f64>| {
            if !advantages.is_empty() {
                all.push(Comparison { protocol, case, figure, advantages, target });
            }
        };
        for (case, loads) in &self.loads {
            if let Some(target) = case.cpu_target {
                let cpu = advantages(loads, |load| load.broker_micros.median);
                add(case.protocol, case.title, "CPU per message", target, cpu);
            }
            let rate = advantages(loads, |load| load.rate.median.recip());
            add(case.protocol, case.title, "Rate", case.rate_target, rate);
        }
        let listen = advantages(&self.starts, |start| start.listen_millis.median);
        add(Protocol::Native, "Start", "Time to listen", START_TARGET, listen);
        let memory = advantages(&self.starts, |start| start.idle_mib.median);
        add(Protocol::Native, "Start", "Idle memory", IDLE_MEMORY_TARGET, memory);
        all
    }
}

/// Each peer's cost divided by FerryMQ's.
fn advantages<Figures>(all: &ByBroker<Figures>, cost: fn(&Figures) -> f64) -> ByBroker<f64> {
    let Some((_, own)) = all.iter().find(|(broker, _)| !broker.is_peer()) else {
        return Vec::new();
    };
    let peers = all.iter().filter(|(broker, _)| broker.is_peer());
    peers.map(|(peer, figures)| (*peer, cost(figures) / cost(own))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_ignores_an_outlier() {
        let sample = Sample::of(vec![90.0, 1.0, 2.0]);
        assert_eq!(sample, Sample { lowest: 1.0, median: 2.0, highest: 90.0 });
    }

    #[test]
    fn median_of_an_even_count_lies_between_the_middle_two() {
        assert_eq!(Sample::of(vec![4.0, 1.0, 2.0, 9.0]).median, 3.0);
    }
}
