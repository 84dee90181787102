//! `ferrymq status` and `ferrymq stop`: what another process learns of an instance, and does to it.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Signal, kill_process};

use super::pid_file::{Holder, PidFile};
use super::{Instance, State, Status};
use crate::Outcome;
use crate::connecting::duration;

pub const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// A process that is killed still has to leave the system call that it is in.
const KILL_LIMIT: Duration = Duration::from_secs(10);

/// The Linux Standard Base's codes for `status`.
const DEAD: u8 = 1;
const NOT_RUNNING: u8 = 3;
const UNKNOWN: u8 = 4;

#[derive(clap::Args)]
pub struct Stop {
    /// How long to wait for the broker to stop.
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    timeout: Duration,

    /// Kills a broker that has not stopped by then. No confirmed persistent message is lost.
    #[arg(long)]
    force: bool,
}

/// The process that runs an instance.
pub struct Process<'a> {
    instance: &'a Instance,
    pid_file: PidFile,
}

impl<'a> Process<'a> {
    pub fn of(instance: &'a Instance) -> Outcome<Option<Self>> {
        let opened = PidFile::open(&instance.pid_path()).map_err(unreadable(instance))?;
        let Some(process) = opened.map(|pid_file| Self { instance, pid_file }) else {
            return Ok(None);
        };
        Ok(process.is_alive()?.then_some(process))
    }

    pub fn required(instance: &'a Instance) -> Outcome<Self> {
        Ok(Self::of(instance)?.ok_or_else(|| format!("{instance} is not running; start it"))?)
    }

    pub fn status(&self) -> Status {
        Status::read(&self.instance.status_path())
    }

    pub fn describe(&self) -> Outcome<String> {
        let Status { state, reason, ports, .. } = self.status();
        let who = match self.holder()? {
            Holder::Process(pid) => format!(" as process {pid}"),
            Holder::OutOfReach => " in another container or on another machine".to_owned(),
            Holder::Nobody => String::new(),
        };
        let ports: String = ports.iter().map(|it| format!("\n  listening on {it}")).collect();
        let reason = reason.map(|it| format!(": {it}")).unwrap_or_default();
        Ok(format!("{} is {}{who}{reason}{ports}", self.instance, state.word()))
    }

    fn holder(&self) -> Outcome<Holder> {
        Ok(self.pid_file.holder().map_err(unreadable(self.instance))?)
    }

    fn is_alive(&self) -> Outcome<bool> {
        Ok(!matches!(self.holder()?, Holder::Nobody))
    }

    fn signal(&self, signal: Signal) -> Outcome {
        let problem = match self.holder()? {
            Holder::Nobody => return Ok(()),
            Holder::OutOfReach => {
                "it runs in another container or on another machine; run this command there".into()
            }
            Holder::Process(pid) => match kill_process(pid, signal) {
                Ok(()) | Err(Errno::SRCH) => return Ok(()),
                Err(cause) => format!("{cause}; run this command as the user of process {pid}"),
            },
        };
        Err(format!("cannot signal {}: {problem}", self.instance).into())
    }

    fn ends_within(&self, limit: Duration) -> Outcome<bool> {
        let started = Instant::now();
        while self.is_alive()? {
            if started.elapsed() >= limit {
                return Ok(false);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(true)
    }
}

fn unreadable(instance: &Instance) -> impl Fn(io::Error) -> String {
    move |cause| {
        format!("cannot read {instance}/tmp/ferrymq.pid: {cause}; run this as the instance's user")
    }
}

/// The exit code tells as much, so an output that is closed is no failure.
pub fn say(text: impl std::fmt::Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

pub fn status(instance: Option<&Path>) -> ExitCode {
    let found = Instance::required(instance).and_then(|instance| {
        Ok(match Process::of(&instance)? {
            Some(process) => (0, process.describe()?),
            None if instance.pid_path().exists() => {
                (DEAD, format!("{instance} is not running: it was killed, or it crashed"))
            }
            None => (NOT_RUNNING, format!("{instance} is not running")),
        })
    });
    match found {
        Ok((code, text)) => {
            say(text);
            code.into()
        }
        Err(error) => crate::fail(&error, UNKNOWN),
    }
}

pub fn stop(instance: &Instance, Stop { timeout, force }: &Stop) -> Outcome {
    let Some(process) = Process::of(instance)? else {
        forget_the_dead(instance);
        say(format_args!("{instance} is not running"));
        return Ok(());
    };
    process.signal(Signal::TERM)?;
    if process.ends_within(*timeout)? {
        say(format_args!("{instance} has stopped"));
        return Ok(());
    }
    let late = format!("{instance} has not stopped within {timeout:?}");
    if !force {
        let fix = "see its log, wait with a longer --timeout, or kill it with --force";
        return Err(format!("{late}; {fix}").into());
    }
    process.signal(Signal::KILL)?;
    if !process.ends_within(KILL_LIMIT)? {
        return Err(format!("{late}, nor after a kill; check its disk").into());
    }
    forget_the_dead(instance);
    say(format_args!("{late}, and was killed"));
    Ok(())
}

/// Deletes the marks of a broker that could not, unless another has started since.
fn forget_the_dead(instance: &Instance) {
    let paths = [instance.status_path(), instance.pid_path()];
    if paths[1].exists()
        && let Ok(Ok(_lock)) = PidFile::lock(&paths[1])
    {
        paths.iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}

/// Where the commands that are clients find the instance's broker.
pub fn client_url(instance: &Instance) -> Outcome<String> {
    let Status { state, url, .. } = Process::required(instance)?.status();
    Ok(url.ok_or_else(|| match state {
        State::Running => format!("{instance} names no listener for OpenWire; give --url"),
        State::Standby => format!("{instance} is a standby; name the active broker with --url"),
        state => format!("{instance} is {}; wait until it runs", state.word()),
    })?)
}

/// Its URL, and the file of a password that has been generated for it.
pub fn admin_port(instance: &Instance) -> Outcome<(String, Option<std::path::PathBuf>)> {
    let Status { state, admin_url, password_file, .. } = Process::required(instance)?.status();
    let state = state.word();
    let url = admin_url.ok_or_else(|| format!("{instance} is {state}, and has no admin port open"));
    Ok((url?, password_file))
}
