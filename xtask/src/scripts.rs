//! Runs the tests in `interop/scripts`: Python's clients, Mosquitto's tools, and a browser.

use std::path::Path;

use anyhow::Result;

use crate::command::Run;
use crate::tools::{self, Tool, Tools};
use crate::workspace::Workspace;

pub const NEEDS: &[&Tool] =
    &[&tools::PYTHON, &tools::NPM, &tools::CHROMIUM, &tools::MOSQUITTO_CLIENTS];
const DIRECTORY: &str = "interop/scripts";

#[derive(clap::Args)]
pub struct Options {
    /// Run only the tests that match this pytest expression
    #[arg(long, value_name = "EXPRESSION")]
    test: Option<String>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let tools = Tools::install(workspace, NEEDS)?;
    prepare_and_lint(workspace, &tools)?;
    test(workspace, &tools, &workspace.build_release()?, options.test.as_deref())
}

pub fn prepare_and_lint(workspace: &Workspace, tools: &Tools) -> Result<()> {
    tools.command("python3").args(["-m", "venv"]).arg(workspace.target.join("python")).run()?;
    python(workspace, tools, "pip").args(["install", "--quiet", "-r", "requirements.txt"]).run()?;
    python(workspace, tools, "ruff").args(["format", "--check"]).run()?;
    python(workspace, tools, "ruff").arg("check").run()?;

    let directory = workspace.root.join(DIRECTORY);
    tools
        .command("npm")
        .current_dir(&directory)
        .args(["install", "--no-audit", "--no-fund"])
        .run()?;
    tools.command("npm").current_dir(&directory).args(["exec", "--no", "eslint"]).run()
}

pub fn test(
    workspace: &Workspace,
    tools: &Tools,
    binary: &Path,
    pattern: Option<&str>,
) -> Result<()> {
    let selection = pattern.into_iter().flat_map(|pattern| ["-k", pattern]);
    python(workspace, tools, "pytest").env("FERRYMQ_BINARY", binary).args(selection).run()
}

fn python(workspace: &Workspace, tools: &Tools, module: &str) -> std::process::Command {
    let mut python = tools.command(&workspace.target.join("python/bin/python").to_string_lossy());
    python.current_dir(workspace.root.join(DIRECTORY)).args(["-m", module]);
    python
}
