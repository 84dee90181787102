//! An operator searches, groups and retries a deep dead-letter queue.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::client::OutOfTime;
use super::rest::Rest;
use super::scripts::QUEUE;
use super::trial::Trial;
use crate::bench::usage;

const DEAD_LETTERS: &str = "/queues/ActiveMQ.DLQ";
const SAMPLE_INTERVAL: Duration = Duration::from_millis(10);

pub fn run(trial: &mut Trial) -> Result<()> {
    let tenth = trial.plan.scaled(100_000);
    let before = round(trial, tenth)?;
    let after = round(trial, 10 * tenth)?;
    trial.record("tenth_mib", before);
    trial.record("resident_mib", after);
    trial.record("growth", after / before);
    Ok(())
}

/// Returns the most that was resident while the operator worked.
fn round(trial: &mut Trial, count: u32) -> Result<f64> {
    trial.renew_limit();
    trial.step(&format!("fill {QUEUE} count={count}"))?;
    trial.step(&format!("reject {QUEUE} count={count}"))?;
    let operator = Operator { rest: Rest::of(trial.server)?, deadline: trial.deadline };
    while operator.get(DEAD_LETTERS, "")?["messages"] != count {
        std::thread::sleep(SAMPLE_INTERVAL);
    }
    let (pid, is_over) = (trial.server.process.pid(), AtomicBool::new(false));
    let mut most_mib = trial.settled_resident_mib()?;
    let (search_s, retry_s) = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                most_mib = usage::resident_mib(pid).map_or(most_mib, |it| it.max(most_mib));
                std::thread::sleep(SAMPLE_INTERVAL);
            }
        });
        let times = operator.work(count);
        is_over.store(true, Relaxed);
        times
    })?;
    trial.record("search_s", search_s);
    trial.record("retry_s", retry_s);
    trial.check(&format!("drain {QUEUE}"))?;
    Ok(most_mib)
}

struct Operator {
    rest: Rest,
    deadline: Instant,
}

impl Operator {
    /// Returns how many seconds the search and the retry took.
    fn work(&self, count: u32) -> Result<(f64, f64)> {
        let (started, mut after) = (Instant::now(), Some(String::new()));
        while let Some(cursor) = after {
            let page = self.get(DEAD_LETTERS, &format!("/messages?selector=absent%3D1{cursor}"))?;
            ensure!(page["items"][0].is_null(), "the search has found {page}");
            after = page["next"].as_str().map(|it| format!("&after={it}"));
        }
        let search_s = started.elapsed().as_secs_f64();

        let summary = self.await_end(self.get(DEAD_LETTERS, "/dead-letters/summarize")?)?;
        ensure!(summary["groups"][0]["count"] == count, "the summary is {summary}");

        let (started, path) = (Instant::now(), format!("{DEAD_LETTERS}/messages/retry"));
        let retry = self.await_end(self.rest.ask("POST", &path, r#"{"all":true}"#)?)?;
        ensure!(retry["state"] == "done" && retry["affected"] == count, "the retry is {retry}");
        Ok((search_s, started.elapsed().as_secs_f64()))
    }

    fn await_end(&self, mut operation: Value) -> Result<Value> {
        while operation["state"] == "running" {
            operation = self.get("/operations/", &format!("{}?wait_ms=1000", operation["id"]))?;
        }
        Ok(operation)
    }

    fn get(&self, base: &str, rest: &str) -> Result<Value> {
        ensure!(Instant::now() < self.deadline, OutOfTime(format!("GET {base}{rest}")));
        self.rest.ask("GET", &format!("{base}{rest}"), "")
    }
}
