//! Runs other programs, and on Linux sees to it that none outlives this one.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A command whose process is told to stop when xtask ends, even by `kill -9`.
///
/// Start it from the main thread: the kernel sends the signal when the starting thread ends.
pub fn tethered(program: impl AsRef<OsStr>) -> Command {
    #[allow(unused_mut)]
    let mut command = Command::new(program);
    #[cfg(target_os = "linux")]
    signal_when_orphaned(&mut command, nix::sys::signal::Signal::SIGTERM);
    command
}

/// Chooses the signal that the process gets when xtask ends. The last call wins.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub fn signal_when_orphaned(command: &mut Command, signal: nix::sys::signal::Signal) {
    use std::os::unix::process::CommandExt;
    // SAFETY: the closure makes one system call and allocates nothing, which is allowed after fork.
    unsafe { command.pre_exec(move || Ok(nix::sys::prctl::set_pdeathsig(signal)?)) };
}

pub trait Run {
    /// Runs to the end with the output shown, and fails unless the program succeeds.
    fn run(&mut self) -> Result<()>;
    /// Like `run`, but returns the standard output.
    fn read(&mut self) -> Result<String>;
    /// Whether the program exists and succeeds. Its output is dropped.
    fn succeeds(&mut self) -> bool;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start `{}`", line(self)))?;
        ensure!(status.success(), "`{}` failed ({status}); its output is above", line(self));
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot start `{}`", line(self)))?;
        let status = output.status;
        ensure!(status.success(), "`{}` failed ({status}); its output is above", line(self));
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn succeeds(&mut self) -> bool {
        self.output().is_ok_and(|output| output.status.success())
    }
}

fn line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ")
}
