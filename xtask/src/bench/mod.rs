//! Measures FerryMQ and its peers, in alternating rounds. `docs/performance.md` gives the method.

mod backlog;
mod brokers;
mod cases;
mod java;
mod launcher;
mod load;
mod markdown;
mod measure;
mod options;
mod process;
mod protocols;
mod report;
mod results;
mod server;
mod setup;
mod usage;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::cases::CASES;
use self::java::JavaProject;
use self::launcher::{Installation, Launcher};
use self::measure::Contender;
pub use self::options::Options;
use self::results::Results;
use crate::tools::{self, Tools};
use crate::workspace::Workspace;

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let tools = Tools::install(
        workspace,
        &[&tools::JDK, &tools::MAVEN, &tools::LIBAIO, &tools::MOSQUITTO, &tools::POSTGRES],
    )?;
    let directory = workspace.target.join("bench");
    let _lock = lock(&directory)?;
    let installation = Installation {
        ferrymq: ferrymq_binary(workspace, options)?,
        java: JavaProject::build(workspace, &tools)?,
        libaio: tools.libaio(),
        scratch: directory.join("run"),
        postgres: Default::default(),
    };
    server::make_empty(&installation.scratch)?;
    let launchers = options.brokers().into_iter().map(|it| Launcher::prepare(it, &installation));
    let launchers = launchers.collect::<Result<Vec<_>>>()?;
    let setup =
        setup::describe(&tools, &installation.java, &launchers, &options.schedule(), &directory)?;

    let results = measure_all(&launchers, options)?;
    let backlogs = backlog::measure_all(&launchers, options);
    let report = backlog::render(&backlogs, &options.backlog_plan())
        + &protocols::measure_all(&launchers, &tools, options)?
        + &report::render(&results, &setup);
    // A smoke run's figures mean nothing, and must not replace real ones.
    let file = directory.join(if options.smoke { "smoke.md" } else { "results.md" });
    fs::write(&file, &report).with_context(|| format!("cannot write {}", file.display()))?;
    if !options.smoke {
        println!("\n{report}");
        eprintln!("Saved in {}", file.display());
    }
    backlog::ensure_correct(&backlogs)?;
    if options.smoke {
        println!("Every message arrived once and in order.");
    }
    Ok(())
}

fn measure_all(launchers: &[Launcher], options: &Options) -> Result<Results> {
    let schedule = options.schedule();
    let mut results = Results::default();
    for launcher in launchers.iter().filter(|it| options.measures_start(it.broker)) {
        let label = format!("{}, start", launcher.broker.name);
        eprintln!("{label}");
        results.starts.push((launcher.broker, measure::start(launcher, &schedule).context(label)?));
    }
    for case in CASES {
        let entered: Vec<_> =
            launchers.iter().filter(|it| options.measures(case, it.broker)).collect();
        let contenders = entered.iter().map(|launcher| Contender::warm(launcher, case, &schedule));
        let mut contenders = contenders.collect::<Result<Vec<_>>>()?;
        // In turns, so that a machine whose speed drifts treats all alike.
        for _ in 0..schedule.rounds {
            contenders.iter_mut().try_for_each(|contender| contender.run_round(schedule.round))?;
        }
        let figures = contenders.into_iter().map(Contender::finish).collect::<Result<Vec<_>>>()?;
        let loads: Vec<_> = entered.iter().map(|launcher| launcher.broker).zip(figures).collect();
        if !loads.is_empty() {
            results.loads.push((case, loads));
        }
    }
    Ok(results)
}

fn ferrymq_binary(workspace: &Workspace, options: &Options) -> Result<Option<PathBuf>> {
    match &options.binary {
        Some(binary) => binary.canonicalize().map(Some).with_context(|| {
            format!("cannot use --binary {}; leave it out to build one", binary.display())
        }),
        None if options.brokers().iter().all(|broker| broker.is_peer()) => Ok(None),
        None => workspace.build_release().map(Some),
    }
}

/// Two runs at once would delete each other's data and spoil each other's figures.
fn lock(directory: &Path) -> Result<File> {
    fs::create_dir_all(directory)?;
    let lock = File::create(directory.join("lock"))?;
    lock.try_lock().with_context(|| {
        format!("another benchmark is using {}; wait for it to end", directory.display())
    })?;
    Ok(lock)
}
