//! Drives the Java client of the backlog cases, one step at a time.

use std::collections::HashMap;
use std::fmt;
use std::io::Write;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Instant;

use anyhow::{Result, bail};

use crate::bench::launcher::Launcher;
use crate::bench::process::Process;
use crate::bench::server::Server;

const JVM_FLAGS: &[&str] = &["-XX:+UseParallelGC", "-Xms256M", "-Xmx1G"];

pub type Values = HashMap<String, f64>;

/// The error for a step that the time limit cut short.
#[derive(Debug)]
pub struct OutOfTime(pub String);

impl fmt::Display for OutOfTime {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "out of time in the step `{}`", self.0)
    }
}

pub struct Client {
    pub process: Process,
    replies: Receiver<String>,
}

impl Client {
    pub fn start(launcher: &Launcher, server: &Server, name: &str) -> Result<Self> {
        let mut command = launcher.installation.java.java("load")?;
        command.args(JVM_FLAGS).arg("org.ferrymq.bench.backlog.BacklogMain");
        command.arg(format!("client={}", launcher.broker.client));
        command.arg(format!("url=tcp://{}", server.address)).current_dir(&server.directory);
        let log = server.directory.join(format!("{name}.log"));
        let (process, replies) = Process::converse(command, log)?;
        Ok(Self { process, replies })
    }

    pub fn step(&mut self, step: &str, deadline: Instant) -> Result<Values> {
        let mut input = self.process.child.stdin.as_ref().expect("it is piped");
        // If the client has failed, the missing reply reports it with the log.
        let _ = writeln!(input, "{step}");
        let name = step.split(' ').next().unwrap_or(step);
        loop {
            match self.replies.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) if line.starts_with("done") => return Ok(parse_values(&line)),
                // The JVM prints its own warnings here too.
                Ok(_) => {}
                Err(RecvTimeoutError::Timeout) => bail!(OutOfTime(name.to_owned())),
                Err(RecvTimeoutError::Disconnected) => {
                    let log = self.process.log_tail();
                    let reason = log.lines().find_map(|line| line.trim().strip_prefix("FAILED: "));
                    bail!("in the step `{name}`, {}\n{log}", reason.unwrap_or("the client ended"));
                }
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // It may be frozen, and then no gentler signal reaches it.
        self.process.kill();
    }
}

fn parse_values(line: &str) -> Values {
    let fields = line.split(' ').filter_map(|field| field.split_once('='));
    fields.filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?))).collect()
}
