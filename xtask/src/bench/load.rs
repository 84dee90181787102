//! Drives the Java load generator, one round at a time, over its standard input and output.

use std::io::Write;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::cases::{Case, Protocol};
use super::launcher::Launcher;
use super::process::Process;
use super::server::Server;

/// The same for every broker. This collector costs least CPU, which the broker has to share.
const JVM_FLAGS: &[&str] = &["-XX:+UseParallelGC", "-Xms1G", "-Xmx1G"];
/// Longer than the generator's own limits, whose messages say more.
const REPLY_LIMIT: Duration = Duration::from_secs(75);

pub struct LoadGenerator {
    pub process: Process,
    replies: Receiver<String>,
}

/// One round as the client saw it. Count and order have been checked.
#[derive(Debug, PartialEq)]
pub struct Traffic {
    pub messages: u64,
    pub elapsed: Duration,
    /// At the 50th, 99th and 99.9th percentiles.
    pub latencies: [Duration; 3],
}

impl LoadGenerator {
    pub fn connect(launcher: &Launcher, server: &Server, case: &Case) -> Result<Self> {
        let workload = &case.workload;
        let (client, scheme) = match case.protocol {
            Protocol::Native | Protocol::Sql => (launcher.broker.client, "tcp"),
            Protocol::Core => ("artemis", "tcp"),
            Protocol::Amqp => ("qpid", "amqp"),
        };
        let mut command = launcher.installation.java.java("load")?;
        command.args(JVM_FLAGS).arg("org.ferrymq.bench.load.LoadMain").args([
            format!("client={client}"),
            format!("url={scheme}://{}", server.address),
            format!("topic={}", workload.topic),
            format!("persistent={}", workload.persistent),
            format!("producers={}", workload.producers),
            format!("consumers={}", workload.consumers),
            format!("commitEvery={}", workload.commit_every.unwrap_or(0)),
            format!("bodyBytes={}", workload.body_bytes),
        ]);
        let (process, replies) = Process::converse(command, server.directory.join("client.log"))?;
        let generator = Self { process, replies };
        generator.await_reply("ready", Duration::ZERO)?;
        Ok(generator)
    }

    pub fn run(&mut self, duration: Duration) -> Result<Traffic> {
        let mut input = self.process.child.stdin.as_ref().expect("it is open until `finish`");
        // If the generator has failed, the missing reply reports it with the log.
        let _ = writeln!(input, "{}", duration.as_millis());
        let reply = self.await_reply("round", duration)?;
        parse_round(&reply).with_context(|| {
            format!("the round gave no figures ('{reply}'); make it longer with --seconds")
        })
    }

    /// Closes the connections, after a last look for duplicates.
    pub fn finish(mut self) -> Result<()> {
        drop(self.process.child.stdin.take());
        self.await_reply("done", Duration::ZERO).map(drop)
    }

    fn await_reply(&self, word: &str, expected_after: Duration) -> Result<String> {
        loop {
            let problem = match self.replies.recv_timeout(expected_after + REPLY_LIMIT) {
                Ok(line) if line.starts_with(word) => return Ok(line),
                // The JVM prints its own warnings here too.
                Ok(_) => continue,
                Err(RecvTimeoutError::Timeout) => "hangs",
                Err(RecvTimeoutError::Disconnected) => "failed",
            };
            bail!("the load generator {problem}; {}", self.process.log_tail());
        }
    }
}

fn parse_round(line: &str) -> Option<Traffic> {
    let number = |name: &str| -> Option<u64> {
        line.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('='))?.parse().ok()
    };
    let nanos = |name| number(name).map(Duration::from_nanos);
    Some(Traffic {
        messages: number("messages").filter(|messages| *messages > 0)?,
        elapsed: nanos("elapsed_ns")?,
        latencies: [nanos("p50_ns")?, nanos("p99_ns")?, nanos("p999_ns")?],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_is_read_by_field_name() {
        let traffic = parse_round("round messages=7 elapsed_ns=9 p999_ns=3 p50_ns=1 p99_ns=2");
        let latencies = [1, 2, 3].map(Duration::from_nanos);
        assert_eq!(
            traffic,
            Some(Traffic { messages: 7, elapsed: Duration::from_nanos(9), latencies })
        );
    }

    #[test]
    fn round_without_messages_has_no_figures() {
        assert_eq!(parse_round("round messages=0 elapsed_ns=0 p50_ns=0 p99_ns=0 p999_ns=0"), None);
    }
}
