//! A child process with a log file. It ends when it is dropped, or when xtask does.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::command::signal_when_orphaned;

const STOP_LIMIT: Duration = Duration::from_secs(10);
const LOG_TAIL_LINES: usize = 25;

pub struct Process {
    pub child: Child,
    log: PathBuf,
}

impl Process {
    /// `connect` is handed the log file, to attach to the streams that belong in it.
    pub fn spawn(
        mut command: Command,
        log: PathBuf,
        connect: impl FnOnce(&mut Command, File) -> std::io::Result<()>,
    ) -> Result<Self> {
        connect(&mut command, File::create(&log)?)?;
        signal_when_orphaned(&mut command, Signal::SIGKILL);
        let child = command.spawn();
        let child =
            child.with_context(|| format!("cannot start {}", command.get_program().display()))?;
        Ok(Self { child, log })
    }

    /// Starts a process that reads its standard input. Its lines of output come over the channel.
    pub fn converse(command: Command, log: PathBuf) -> Result<(Self, Receiver<String>)> {
        let mut process = Self::spawn(command, log, |command, log| {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
            Ok(())
        })?;

        // A pipe cannot be read with a time limit, but a channel can.
        let output = BufReader::new(process.child.stdout.take().expect("it is piped"));
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok((process, replies))
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// The end of the log, to go in an error message.
    pub fn log_tail(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        match &lines[lines.len().saturating_sub(LOG_TAIL_LINES)..] {
            [] => format!("{} is empty", self.log.display()),
            tail => format!("{} ends with:\n    {}", self.log.display(), tail.join("\n    ")),
        }
    }

    /// `kill -9`, and waits for the end.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once the process has been waited for, its number may be another's.
        if self.is_running() {
            let _ = kill(self.pid(), Signal::SIGTERM);
        }
        let deadline = Instant::now() + STOP_LIMIT;
        while self.is_running() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.kill();
    }
}
