//! The steps of each scenario. `BacklogMain` in `bench/load` carries them out.

use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, kill};

use super::cases::DISK_RESERVE_MIB;
use super::trial::Trial;

pub const QUEUE: &str = "name=backlog topic=false bytes=1024";
const TOPIC: &str = "name=backlog topic=true bytes=1024";
/// The brokers' configurations have policies for these two.
const PRIORITIZED_QUEUE: &str = "name=prioritized topic=false bytes=1024";
const SMALL_QUEUE: &str = "name=full topic=false bytes=1024";

const RECLAIM_BODY_BYTES: u32 = 10_000;
const DISK_POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Enough to fill the small queue at any scale.
const LEAST_FLOOD: u32 = 1_000;

pub fn deep_queue(trial: &mut Trial) -> Result<()> {
    grow(trial, "fill", 10_000_000)?;
    if trial.wants("first_ms") {
        trial.renew_limit();
        let started = trial.crash_and_restart()?;
        trial.step(&format!("first {QUEUE}"))?;
        trial.record("first_ms", started.elapsed().as_secs_f64() * 1e3);
    }
    trial.check(&format!("drain {QUEUE}"))
}

pub fn selector(trial: &mut Trial) -> Result<()> {
    buried(trial, "select", QUEUE)
}

pub fn priority(trial: &mut Trial) -> Result<()> {
    buried(trial, "overtake", PRIORITIZED_QUEUE)
}

pub fn correlation(trial: &mut Trial) -> Result<()> {
    trial.step(&format!("abandon {QUEUE} count={}", trial.plan.scaled(100_000)))?;
    trial.measure(&format!("correlate {QUEUE} count={}", trial.plan.scaled(1_000)))?;
    trial.check(&format!("drain {QUEUE}"))
}

pub fn reclaim(trial: &mut Trial) -> Result<()> {
    let busy = format!("name=busy topic=false bytes={RECLAIM_BODY_BYTES}");
    let left = format!("name=left topic=false bytes={RECLAIM_BODY_BYTES}");
    // 167 rounds of 30 MB.
    let rounds = trial.plan.scaled(167);
    let count = trial.plan.scaled(167 * 3_000) / rounds;
    for _ in 0..rounds {
        trial.step(&format!("fill {left} count=1"))?;
        trial.step(&format!("fill {busy} count={count}"))?;
        trial.step(&format!("drain {busy}"))?;
    }

    let live_mib = f64::from(rounds * RECLAIM_BODY_BYTES) / f64::from(1 << 20);
    let drained = Instant::now();
    loop {
        let excess = (trial.disk_mib() - 2.0 * live_mib).max(0.0);
        let waited = drained.elapsed();
        if excess <= DISK_RESERVE_MIB || waited + DISK_POLL_INTERVAL > trial.plan.reclaim {
            trial.record("excess_mib", excess);
            trial.record("waited_s", waited.as_secs_f64());
            return trial.check(&format!("drain {left}"));
        }
        std::thread::sleep(DISK_POLL_INTERVAL);
    }
}

pub fn scheduled(trial: &mut Trial) -> Result<()> {
    grow(trial, "postpone", 1_000_000)?;
    trial.measure(&format!("fire {QUEUE} count={}", trial.plan.scaled(20_000)))
}

pub fn many_queues(trial: &mut Trial) -> Result<()> {
    // The client's warm-up made the first.
    let count = trial.plan.scaled(100_000) - 1;
    trial.step(&format!("fill-queues count={count}"))?;
    trial.record_memory()?;
    trial.check(&format!("drain-queues count={count}"))
}

pub fn durable_subscribers(trial: &mut Trial) -> Result<()> {
    let (subscribers, messages) = (trial.plan.scaled(1_000), trial.plan.scaled(100_000));
    trial.step(&format!("register {TOPIC} count={subscribers}"))?;
    let before = trial.step("count-bodies")?["bodies"];
    trial.step(&format!("fill {TOPIC} count={messages}"))?;
    trial.record_memory()?;
    trial.record("disk_mib", trial.disk_mib());
    let after = trial.step("count-bodies")?["bodies"];
    trial.record("copies", (after - before).max(0.0) / f64::from(messages));
    trial.check(&format!("drain-durables {TOPIC} count={subscribers}"))
}

pub fn frozen_subscriber(trial: &mut Trial) -> Result<()> {
    let count = trial.plan.scaled(500_000).max(LEAST_FLOOD);
    let mut subscriber = trial.another_client("subscriber")?;
    subscriber.step(&format!("subscribe {TOPIC}"), trial.deadline)?;
    subscriber.step(&format!("expect {TOPIC} count={count}"), trial.deadline)?;
    kill(subscriber.process.pid(), Signal::SIGSTOP)?;
    probe_around(trial, &format!("flood {TOPIC} count={count}"))?;
    kill(subscriber.process.pid(), Signal::SIGCONT)?;
    trial.renew_limit();
    subscriber.step(&format!("drain {TOPIC}"), trial.deadline).map(drop)
}

pub fn full_queue(trial: &mut Trial) -> Result<()> {
    let count = trial.plan.scaled(100_000).max(LEAST_FLOOD);
    probe_around(trial, &format!("flood {SMALL_QUEUE} count={count}"))?;
    trial.check(&format!("drain {SMALL_QUEUE}"))
}

/// Fills a queue, and compares the memory at the end with that at a tenth.
fn grow(trial: &mut Trial, step: &str, count: u32) -> Result<()> {
    let tenth = trial.plan.scaled(count / 10);
    trial.step(&format!("{step} {QUEUE} count={tenth}"))?;
    let before = trial.settled_resident_mib()?;
    trial.record("tenth_mib", before);
    trial.step(&format!("{step} {QUEUE} count={}", 9 * tenth))?;
    let after = trial.record_memory()?;
    trial.record("growth", after / before);
    Ok(())
}

fn buried(trial: &mut Trial, step: &str, queue: &str) -> Result<()> {
    trial.step(&format!("bury {queue} count={}", trial.plan.scaled(1_000_000)))?;
    trial.measure(&format!("{step} {queue}"))?;
    trial.check(&format!("drain {queue}"))
}

/// Compares another queue's latency before and after the flood.
fn probe_around(trial: &mut Trial, flood: &str) -> Result<()> {
    let probe = format!("probe count={}", trial.plan.scaled(10_000));
    // The first runs warm the JVMs.
    trial.step(&probe)?;
    trial.step(&probe)?;
    let before = trial.step(&probe)?;
    trial.measure(flood)?;
    let after = trial.step(&probe)?;
    trial.record("p99_ms", after["p99_ms"]);
    trial.record("p50_ratio", after["p50_ms"] / before["p50_ms"]);
    trial.record("p99_ratio", after["p99_ms"] / before["p99_ms"]);
    Ok(())
}
