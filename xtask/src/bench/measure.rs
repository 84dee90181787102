//! Takes one broker through one case.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::cases::Case;
use super::launcher::Launcher;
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
        let server = Server::start(launcher)?;
        listen_millis.push(server.time_to_listen.as_secs_f64() * 1e3);
        std::thread::sleep(schedule.idle);
        idle_mib.push(usage::resident_mib(server.process.pid())?);
        server.remove()?;
    }
    Ok(StartFigures { listen_millis: Sample::of(listen_millis), idle_mib: Sample::of(idle_mib) })
}

pub fn load(launcher: &Launcher, case: &Case, schedule: &Schedule) -> Result<LoadFigures> {
    let server = Server::start(launcher)?;
    let figures = drive(launcher, &server, case, schedule)
        .map_err(|error| anyhow!("{error:#}\n{}", server.process.log_tail()))?;
    server.remove()?;
    Ok(figures)
}

fn drive(
    launcher: &Launcher,
    server: &Server,
    case: &Case,
    schedule: &Schedule,
) -> Result<LoadFigures> {
    let mut generator = LoadGenerator::connect(launcher, server, &case.workload)?;
    let warmup = warm_up(server, &mut generator, schedule.longest_warmup)?;
    eprintln!(
        "  measuring after {:.0} s of warm-up: broker pid {}, client pid {}",
        warmup.as_secs_f64(),
        server.process.pid(),
        generator.process.pid()
    );

    let mut rounds = Vec::new();
    for number in 1..=schedule.rounds {
        let round = Round::run(server, &mut generator, schedule.round)?;
        eprintln!(
            "  round {number}: {:.0} messages/s, broker {:.1} µs, client {:.1} µs",
            round.rate(),
            round.micros_per_message(round.broker),
            round.micros_per_message(round.client)
        );
        rounds.push(round);
    }
    let peak_mib = usage::peak_resident_mib(server.process.pid())?;
    generator.finish()?;

    let sample = |figure: &dyn Fn(&Round) -> f64| Sample::of(rounds.iter().map(figure).collect());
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
