//! `ferrymq start`: runs the same command line again, detached, and waits to hear how that went.
//!
//! The child's standard output is a pipe, on which it writes one line of JSON.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::control::{POLL_INTERVAL, Process, say};
use super::{Instance, State};
use crate::Outcome;

/// As the first argument, it marks the child. It is no part of the command line's interface.
pub const MARK: &str = "--detached";
/// What the runtime prints when it aborts goes here. A start empties it once it is this large.
const CRASH_FILE: &str = "stderr.log";
const MAX_CRASH_FILE_BYTES: u64 = 1 << 20;

/// `directory` is where this command was given.
pub fn start(instance: &Instance, directory: Option<&Path>) -> Outcome {
    while let Some(process) = Process::of(instance)? {
        if matches!(process.status().state, State::Running | State::Standby) {
            say(format_args!("already started: {}", process.describe()?));
            return Ok(());
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(MARK).args(std::env::args_os().skip(1)).env_remove("NOTIFY_SOCKET");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(crash_file(instance));
    directory.map(|directory| command.current_dir(directory));
    let mut child = command.spawn().map_err(|cause| {
        format!("cannot start the broker's process: {cause}; check the limit on processes")
    })?;

    let line = child.stdout.take().and_then(|pipe| BufReader::new(pipe).lines().next()?.ok());
    let news: Value = serde_json::from_str(&line.unwrap_or_default()).unwrap_or_default();
    let Some(warnings) = news["warnings"].as_array() else {
        let exit = child.wait()?;
        let silent =
            || format!("the broker ended before it was ready ({exit}); see {instance}/log");
        return Err(news["error"].as_str().map_or_else(silent, str::to_owned).into());
    };
    warnings.iter().filter_map(Value::as_str).for_each(crate::warn);
    say(Process::required(instance)?.describe()?);
    Ok(())
}

/// Leaves the terminal's session, so that neither Ctrl-C nor a log-out reaches the broker.
pub fn leave_session() {
    let _ = rustix::process::setsid();
}

pub fn report_ready(warnings: &[String]) {
    say(json!({ "warnings": warnings }));
}

pub fn report_failure(error: &str) {
    say(json!({ "error": error }));
}

fn crash_file(instance: &Instance) -> Stdio {
    let path = instance.log_directory().join(CRASH_FILE);
    if fs::metadata(&path).is_ok_and(|it| it.len() > MAX_CRASH_FILE_BYTES) {
        let _ = fs::remove_file(&path);
    }
    File::options().append(true).create(true).open(path).map_or_else(|_| Stdio::null(), Stdio::from)
}
