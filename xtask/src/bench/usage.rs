//! Asks the kernel what a process has used.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;

#[derive(Clone, Copy)]
pub struct CpuTime {
    /// User and system time of all threads, ended ones included.
    pub total: Duration,
    /// The part that a JVM's compiler threads took.
    pub compiling: Duration,
}

impl CpuTime {
    pub fn of(pid: Pid) -> Result<Self> {
        // This clock counts nanoseconds, where /proc/PID/stat counts ticks of 10 ms.
        let total = clock_getcpuclockid(pid).and_then(|clock| clock.now());
        let total = total.with_context(|| format!("cannot read the CPU clock of process {pid}"))?;
        let threads = fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
        let compiling = threads.filter_map(|thread| compiler_time(&thread.path())).sum();
        Ok(Self { total: total.into(), compiling })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            total: self.total - earlier.total,
            // A JVM with many cores retires spare compiler threads.
            compiling: self.compiling.saturating_sub(earlier.compiling),
        }
    }
}

fn compiler_time(thread: &Path) -> Option<Duration> {
    // The kernel cuts "C2 CompilerThread0" short.
    fs::read_to_string(thread.join("comm")).ok().filter(|name| name.contains("CompilerThre"))?;
    let statistics = fs::read_to_string(thread.join("schedstat")).ok()?;
    statistics.split(' ').next()?.parse().ok().map(Duration::from_nanos)
}

pub fn resident_mib(pid: Pid) -> Result<f64> {
    mib_in(&format!("/proc/{pid}/status"), "VmRSS")
}

pub fn peak_resident_mib(pid: Pid) -> Result<f64> {
    mib_in(&format!("/proc/{pid}/status"), "VmHWM")
}

/// The disk blocks under a path. A file that is deleted meanwhile counts as none.
pub fn disk_mib(path: &Path) -> f64 {
    let own = path.symlink_metadata().map_or(0.0, |file| file.blocks() as f64 / 2048.0);
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    own + entries.map(|entry| disk_mib(&entry.path())).sum::<f64>()
}

pub fn mib_in(file: &str, name: &str) -> Result<f64> {
    let kib = field_in(file, name).and_then(|value| value.strip_suffix(" kB")?.parse::<f64>().ok());
    Ok(kib.with_context(|| format!("{file} gives no {name}; has the process ended?"))? / 1024.0)
}

/// The value on the first `name: value` line of a file in /proc.
pub fn field_in(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}
