//! The example of a WebAssembly plugin, which is a project of its own, for another target.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::{Run, tethered};
use crate::workspace::Workspace;

const TARGET: &str = "wasm32-unknown-unknown";

pub fn lint(workspace: &Workspace) -> Result<()> {
    install_target()?;
    cargo(workspace).args(["fmt", "--check"]).run()?;
    cargo(workspace).args(["clippy", "--locked", "--", "-D", "warnings"]).run()
}

/// Returns the path of the module.
pub fn build(workspace: &Workspace) -> Result<PathBuf> {
    install_target()?;
    cargo(workspace).args(["build", "--locked"]).run()?;
    Ok(workspace.target.join(TARGET).join("debug/order_guard.wasm"))
}

fn cargo(workspace: &Workspace) -> Command {
    let mut cargo = workspace.cargo();
    cargo.current_dir(workspace.root.join("examples/order_guard"));
    cargo
}

fn install_target() -> Result<()> {
    let libraries =
        tethered("rustc").args(["--print", "target-libdir", "--target", TARGET]).read()?;
    if Path::new(libraries.trim()).is_dir() {
        return Ok(());
    }
    let added = tethered("rustup").args(["target", "add", TARGET]).run();
    added
        .with_context(|| format!("{TARGET} is missing; install it the way that you installed Rust"))
}
