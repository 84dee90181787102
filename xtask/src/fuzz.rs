//! Builds `fuzz/` with coverage counters, and runs its targets under libFuzzer.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::command::{Run, tethered};
use crate::tools::{self, Tools};
use crate::workspace::Workspace;

const INSTRUMENTATION: &str = "--cfg fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=3 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";
/// An input that needs more than this is a finding.
const LIMITS: [&str; 4] =
    ["-max_len=16384", "-timeout=20", "-rss_limit_mb=2048", "-malloc_limit_mb=512"];

#[derive(clap::Args)]
pub struct Options {
    /// The targets to run; all of them by default
    targets: Vec<String>,
    /// How long each one runs
    #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

impl Options {
    pub fn brief() -> Self {
        Self { targets: Vec::new(), seconds: 5 }
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let fuzzer = build(workspace)?;
    let listed = tethered(&fuzzer).env_remove("FERRYMQ_FUZZ_TARGET").read()?;
    let known = Vec::from_iter(listed.lines());
    for name in &options.targets {
        ensure!(known.contains(&&**name), "`{name}` is no target; use {}", known.join(", "));
    }
    let is_asked = |name: &str| options.targets.iter().any(|it| it == name);
    let mut failed = Vec::new();
    for name in known.into_iter().filter(|it| options.targets.is_empty() || is_asked(it)) {
        let directory = workspace.target.join("fuzzing").join(name);
        if !fuzz(&fuzzer, name, &directory, options.seconds)? {
            failed.push(name);
        }
    }
    ensure!(
        failed.is_empty(),
        "findings in {}; fix each, and make its input a test of the crate",
        failed.join(", ")
    );
    Ok(())
}

fn build(workspace: &Workspace) -> Result<PathBuf> {
    let tools = Tools::install(workspace, &[&tools::CXX])?;
    // With a named platform, the flags stay away from build scripts and macros.
    let platform = tethered("rustc").args(["--print", "host-tuple"]).read()?;
    let mut cargo = workspace.cargo();
    cargo.env("PATH", tools.path()).env("RUSTFLAGS", INSTRUMENTATION);
    cargo.args(["build", "--package", "ferrymq-fuzz", "--features", "libfuzzer"]);
    cargo.args(["--profile", "fuzz", "--target", &platform]).run()?;
    Ok(workspace.target.join(platform).join("fuzz/ferrymq-fuzz"))
}

/// The corpus, the log and the inputs of findings stay in `directory`. Returns whether it passed.
fn fuzz(fuzzer: &Path, name: &str, directory: &Path, seconds: u32) -> Result<bool> {
    let (corpus, log) = (directory.join("corpus"), directory.join("log"));
    fs::create_dir_all(&corpus).with_context(|| format!("cannot create {}", corpus.display()))?;
    let mut command = tethered(fuzzer);
    command.current_dir(directory).env("FERRYMQ_FUZZ_TARGET", name).args(LIMITS);
    // Weighing the inputs would take longer than running them.
    command.arg("-entropic=0").arg(format!("-max_total_time={seconds}")).arg(corpus);
    let has_passed = command.stderr(File::create(&log)?).status()?.success();

    let text = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
    let lines = Vec::from_iter(text.lines());
    let last_count = lines.iter().rposition(|it| it.contains(" cov: ")).unwrap_or(0);
    let shown = lines.iter().skip(last_count).take(if has_passed { 1 } else { 40 });
    shown.for_each(|line| println!("{name}: {line}"));
    if !has_passed {
        println!("{name}: the input and the whole log are in {}", directory.display());
    }
    Ok(has_passed)
}
