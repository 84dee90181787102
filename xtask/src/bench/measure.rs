//! Takes one broker through one case.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::cases::Case;
use super::launcher::{Launcher, Profile};
use super::load::{LoadGenerator, Traffic};
use super::options::Schedule;
use super::results::{LoadFigures, Sample, StartFigures};
use super::server::Server;
use super::usage::{self, CpuTime};

const WARMUP_SLICE: Duration = Duration::from_secs(1);
/// A process is warm once its compilers take less than this share of its CPU, some slices running.
const RESTING_COMPILER_SHARE: f64 = 0.02;
const RESTING_SLICES: u32 = 3;

struct Round {
    traffic: Traffic,
    broker: CpuTime,
    client: CpuTime,
}

pub fn start(launcher: &Launcher, schedule: &Schedule) -> Result<StartFigures> {
    let mut listen_millis = Vec::new();
    let mut idle_mib = Vec::new();
    for _ in 0..schedule.starts {
        let server = Server::start(launcher, Profile::Throughput)?;
        listen_millis.push(server.time_to_listen.as_secs_f64() * 1e3);
        std::thread::sleep(schedule.idle);
        idle_mib.push(usage::resident_mib(server.process.pid())?);
        server.remove()?;
    }
    Ok(StartFigures { listen_millis: Sample::of(listen_millis), idle_mib: Sample::of(idle_mib) })
}

/// A warm broker with its load generator. Both are idle between rounds.
pub struct Contender {
    label: String,
    generator: LoadGenerator,
    server: Server,
    rounds: Vec<Round>,
}

impl Contender {
    pub fn warm(launcher: &Launcher, case: &Case, schedule: &Schedule) -> Result<Self> {
        let label = format!("{}, {}", launcher.broker.name, case.name);
        let server = Server::start(launcher, case.protocol.profile()).context(label.clone())?;
        let warmed = LoadGenerator::connect(launcher, &server, case)
            .and_then(|mut it| Ok((warm_up(&server, &mut it, schedule.longest_warmup)?, it)));
        let (warmup, generator) = explain(warmed, &label, &server)?;
        eprintln!(
            "{label}: warm after {:.0} s; broker pid {}, client pid {}",
            warmup.as_secs_f64(),
            server.process.pid(),
            generator.process.pid()
        );
        Ok(Self { label, generator, server, rounds: Vec::new() })
    }

    pub fn run_round(&mut self, duration: Duration) -> Result<()> {
        let round = Round::run(&self.server, &mut self.generator, duration);
        let round = explain(round, &self.label, &self.server)?;
        eprintln!(
            "{}: round {}: {:.0} messages/s, broker {:.1} µs, client {:.1} µs",
            self.label,
            self.rounds.len() + 1,
            round.rate(),
            round.micros_per_message(round.broker),
            round.micros_per_message(round.client)
        );
        self.rounds.push(round);
        Ok(())
    }

    pub fn finish(self) -> Result<LoadFigures> {
        let Self { label, generator, server, rounds } = self;
        let peak_mib = usage::peak_resident_mib(server.process.pid())?;
        explain(generator.finish(), &label, &server)?;
        server.remove()?;

        let sample =
            |figure: &dyn Fn(&Round) -> f64| Sample::of(rounds.iter().map(figure).collect());
        Ok(LoadFigures {
            rate: sample(&Round::rate),
            broker_micros: sample(&|round| round.micros_per_message(round.broker)),
            client_micros: sample(&|round| round.micros_per_message(round.client)).median,
            compiler_share: sample(&|round| compiler_share(round.broker)).median,
            latency_millis: std::array::from_fn(|index| {
                sample(&|round| round.traffic.latencies[index].as_secs_f64() * 1e3).median
            }),
            peak_mib,
        })
    }
}

fn explain<T>(result: Result<T>, label: &str, server: &Server) -> Result<T> {
    result.map_err(|error| anyhow!("{label}: {error:#}\n{}", server.process.log_tail()))
}

/// Short rounds also warm the code that begins and ends a round.
fn warm_up(server: &Server, generator: &mut LoadGenerator, limit: Duration) -> Result<Duration> {
    let started = Instant::now();
    let mut resting_slices = 0;
    while resting_slices < RESTING_SLICES && started.elapsed() < limit {
        let round = Round::run(server, generator, WARMUP_SLICE.min(limit))?;
        let busiest = compiler_share(round.broker).max(compiler_share(round.client));
        resting_slices = if busiest < RESTING_COMPILER_SHARE { resting_slices + 1 } else { 0 };
    }
    Ok(started.elapsed())
}

fn compiler_share(cpu: CpuTime) -> f64 {
    cpu.compiling.div_duration_f64(cpu.total)
}

impl Round {
    fn run(server: &Server, generator: &mut LoadGenerator, duration: Duration) -> Result<Self> {
        let (broker, client) = (server.process.pid(), generator.process.pid());
        let (broker_before, client_before) = (CpuTime::of(broker)?, CpuTime::of(client)?);
        let traffic = generator.run(duration)?;
        Ok(Self {
            traffic,
            broker: CpuTime::of(broker)?.since(broker_before),
            client: CpuTime::of(client)?.since(client_before),
        })
    }

    fn rate(&self) -> f64 {
        self.traffic.messages as f64 / self.traffic.elapsed.as_secs_f64()
    }

    fn micros_per_message(&self, cpu: CpuTime) -> f64 {
        cpu.total.as_secs_f64() * 1e6 / self.traffic.messages as f64
    }
}
