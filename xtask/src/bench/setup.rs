//! Describes the conditions of a run: software, hardware and schedule.

use std::path::Path;

use anyhow::Result;

use super::java::JavaProject;
use super::launcher::Launcher;
use super::options::Schedule;
use super::usage::{field_in, mib_in};
use crate::command::Run;
use crate::tools::Tools;

pub fn describe(
    tools: &Tools,
    project: &JavaProject,
    launchers: &[Launcher],
    schedule: &Schedule,
    data_directory: &Path,
) -> Result<Vec<(String, String)>> {
    let java = tools.command("java").arg("--version").read()?;
    let file_system = tools.command("df").arg("--output=fstype").arg(data_directory).read()?;
    let machine = format!(
        "{} cores of {}, {:.0} GiB, {}, data on {}",
        std::thread::available_parallelism()?,
        field_in("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into()),
        mib_in("/proc/meminfo", "MemTotal")? / 1024.0,
        tools.command("uname").arg("-sr").read()?,
        file_system.lines().last().unwrap_or_default(),
    );
    let figures = format!(
        "median (lowest–highest) of {} × {:?} after at most {:?} of warm-up; starts: {}",
        schedule.rounds, schedule.round, schedule.longest_warmup, schedule.starts
    );

    let brokers = launchers.iter().map(|each| (each.broker.title, each.description.clone()));
    let rest = [
        (
            "Client in the AMQP cases",
            format!("Qpid JMS {}", project.version("load", "qpid-jms-client")?),
        ),
        (
            "Client in the Core cases",
            format!("Artemis {}", project.version("load", "artemis-jakarta-client")?),
        ),
        ("Java", java.lines().next().unwrap_or_default().to_owned()),
        ("Machine", machine),
        ("Figures", figures),
    ];
    Ok(brokers.chain(rest).map(|(name, value)| (name.to_owned(), value)).collect())
}
