//! STOMP beside Classic, and MQTT beside Mosquitto: CPU for each message, memory for each connection.

mod load;
mod takeover;
mod wire;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use self::load::Load;
pub use self::takeover::CASE as TAKEOVER_CASE;
use self::wire::{Connection, Mode};
use super::Options;
use super::brokers::Product;
use super::launcher::{Launcher, Profile};
use super::markdown::{number, ratio, table};
use super::options::Schedule;
use super::results::Sample;
use super::server::Server;
use super::usage::{self, CpuTime};
use crate::tools::Tools;

pub const IDLE_CASE: &str = "idle-connections";
const IDLE_CONNECTIONS: usize = 10_000;
const IDLE_TARGET_KIB: f64 = 10.0;

pub struct Case {
    pub name: &'static str,
    title: &'static str,
    mode: Mode,
    /// How many times less CPU than the peer.
    target: f64,
}

pub const CASES: &[Case] = &[
    Case {
        name: "stomp",
        title: "STOMP, non-persistent",
        mode: Mode::Stomp { is_persistent: false },
        target: 5.0,
    },
    Case {
        name: "stomp-persistent",
        title: "STOMP, persistent",
        mode: Mode::Stomp { is_persistent: true },
        target: 5.0,
    },
    Case { name: "mqtt-0", title: "MQTT, QoS 0", mode: Mode::Mqtt { qos: 0 }, target: 1.0 },
    Case { name: "mqtt-1", title: "MQTT, QoS 1", mode: Mode::Mqtt { qos: 1 }, target: 1.0 },
];

/// Gives the report's sections. It needs FerryMQ among the launchers, and for STOMP's peer Classic.
pub fn measure_all(launchers: &[Launcher], tools: &Tools, options: &Options) -> Result<String> {
    let Some(own) = launchers.iter().find(|it| !it.broker.is_peer()) else {
        return Ok(String::new());
    };
    let classic = launchers.iter().find(|it| it.broker.product == Product::Classic);
    let start = |mode: Mode| -> Result<Vec<(&str, Server)>> {
        let profile = if mode.is_stomp() { Profile::Stomp } else { Profile::Mqtt };
        let mut servers = vec![("FerryMQ", Server::start(own, profile)?)];
        if !mode.is_stomp() {
            servers.push(("Mosquitto", start_mosquitto(tools, &own.installation.scratch)?));
        } else if let Some(classic) = classic {
            servers.push(("Classic", Server::start(classic, profile)?));
        }
        Ok(servers)
    };

    let mut rows = Vec::new();
    for case in CASES.iter().filter(|case| options.measures_protocol(case.name)) {
        let servers = start(case.mode)?;
        rows.extend(compare(case, &servers, &options.schedule()).context(case.name)?);
        servers.into_iter().try_for_each(|(_, server)| server.remove())?;
    }
    let columns =
        ["Case", "Broker", "Messages/s", "Broker CPU, µs/message", "Times FerryMQ's CPU", "Target"];
    let mut report = section("STOMP and MQTT", &columns, rows);

    let mut rows = Vec::new();
    let count = if options.smoke { IDLE_CONNECTIONS / 100 } else { IDLE_CONNECTIONS };
    for case in [&CASES[0], &CASES[2]].into_iter().filter(|_| options.measures_protocol(IDLE_CASE))
    {
        let protocol = case.title.split(',').next().unwrap_or_default();
        let profile = if case.mode.is_stomp() { Profile::Stomp } else { Profile::Mqtt };
        let kib = idle_kib(Server::start(own, profile)?, case.mode, count).context(IDLE_CASE)?;
        let target = format!("under {IDLE_TARGET_KIB}: {}", verdict(kib < IDLE_TARGET_KIB));
        rows.push(vec![protocol.to_owned(), number(kib), target]);
    }
    report += &section("Idle connections", &["Protocol", "Resident KiB for each", "Target"], rows);
    if options.measures_protocol(TAKEOVER_CASE) {
        let backlog = if options.smoke { 10 } else { 10_000 };
        report +=
            &takeover::measure(own, options.schedule().rounds, backlog).context(TAKEOVER_CASE)?;
    }
    Ok(report)
}

fn compare(
    case: &Case,
    servers: &[(&str, Server)],
    schedule: &Schedule,
) -> Result<Vec<Vec<String>>> {
    let mut contenders = Vec::new();
    for (name, server) in servers {
        let mut load =
            Load::connect(server.address, case.mode).context(server.process.log_tail())?;
        let (started, limit) = (Instant::now(), schedule.longest_warmup);
        let mut resting_slices = 0;
        while resting_slices < 3 && started.elapsed() < limit {
            let (.., cpu) = run_round(&mut load, server, Duration::from_secs(1))?;
            resting_slices = if cpu.compiling * 50 < cpu.total { resting_slices + 1 } else { 0 };
        }
        eprintln!("{name}, {}: warm; broker pid {}", case.name, server.process.pid());
        contenders.push((load, Vec::new(), Vec::new()));
    }
    for _ in 0..schedule.rounds {
        for ((load, rates, micros), (_, server)) in contenders.iter_mut().zip(servers) {
            let (messages, seconds, cpu) = run_round(load, server, schedule.round)?;
            rates.push(messages / seconds);
            micros.push(cpu.total.as_secs_f64() * 1e6 / messages);
        }
    }
    let medians = contenders
        .into_iter()
        .map(|(_, rates, micros)| [rates, micros].map(|it| Sample::of(it).median));
    let medians: Vec<[f64; 2]> = medians.collect();
    let row = |(index, [rate, micros]): (usize, &[f64; 2])| {
        let advantage = micros / medians[0][1];
        let judged =
            [ratio(advantage), format!("{}×: {}", case.target, verdict(advantage >= case.target))];
        let measured =
            [case.title.to_owned(), servers[index].0.to_owned(), number(*rate), number(*micros)];
        measured.into_iter().chain(if index == 0 { Default::default() } else { judged }).collect()
    };
    Ok(medians.iter().enumerate().map(row).collect())
}

/// The messages, the seconds, and the broker's CPU.
fn run_round(load: &mut Load, server: &Server, duration: Duration) -> Result<(f64, f64, CpuTime)> {
    let (started, before) = (Instant::now(), CpuTime::of(server.process.pid())?);
    let messages = load.run(duration).with_context(|| server.process.log_tail())?;
    let cpu = CpuTime::of(server.process.pid())?.since(before);
    Ok((messages as f64, started.elapsed().as_secs_f64(), cpu))
}

fn idle_kib(server: Server, mode: Mode, count: usize) -> Result<f64> {
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let connect = |number: usize| Connection::open(server.address, mode, &format!("idle-{number}"));
    // What only the first connection makes the broker load is not a connection's cost.
    let _first = connect(count)?;
    let before_mib = usage::resident_mib(server.process.pid())?;
    let connections = (0..count).map(connect).collect::<Result<Vec<_>>>()?;
    let grown_mib = usage::resident_mib(server.process.pid())? - before_mib;
    server.remove()?;
    Ok(grown_mib * 1024.0 / connections.len() as f64)
}

fn start_mosquitto(tools: &Tools, scratch: &Path) -> Result<Server> {
    Server::start_with(scratch.join("mosquitto"), |directory, port| {
        let file = directory.join("mosquitto.conf");
        fs::create_dir_all(directory.join("data"))?;
        // A change of user would let it outlive the benchmark. FerryMQ does not wait for Nagle either.
        let settings = "allow_anonymous true\npersistence false\nuser root\nset_tcp_nodelay true";
        fs::write(&file, format!("listener {port} 127.0.0.1\n{settings}\n"))?;
        let program = tools.mosquitto().context("Mosquitto is not installed")?;
        let mut command = tools.command(&program.to_string_lossy());
        command.arg("-c").arg(file);
        Ok(command)
    })
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

fn section(title: &str, columns: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        String::new()
    } else {
        format!("### {title}\n\n{}\n", table(columns, rows.into_iter()))
    }
}
