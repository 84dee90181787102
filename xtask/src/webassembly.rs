//! The example of a WebAssembly plugin, which is a project of its own, for another target.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::command::{Run, tethered};
use crate::workspace::Workspace;

const TARGET: &str = "wasm32-unknown-unknown";

pub fn lint(workspace: &Workspace) -> Result<()> {
    cargo(workspace)?.args(["fmt", "--check"]).run()?;
    cargo(workspace)?.args(["clippy", "--locked", "--", "-D", "warnings"]).run()
}

/// Returns the path of the module.
pub fn build(workspace: &Workspace) -> Result<PathBuf> {
    cargo(workspace)?.args(["build", "--locked"]).run()?;
    Ok(workspace.target.join(TARGET).join("debug/order_guard.wasm"))
}

/// Where rustup cannot add the target, it is that of a second toolchain, from conda-forge.
fn cargo(workspace: &Workspace) -> Result<Command> {
    let programs = workspace.target.join("tools-wasm/bin");
    let mut cargo = workspace.cargo();
    if !has_target()? && (programs.exists() || !add_target()) {
        install_toolchain(&programs).with_context(|| {
            format!("{TARGET} is missing; install it the way that you installed Rust")
        })?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        cargo = tethered(programs.join("cargo"));
        cargo.env(
            "PATH",
            env::join_paths([programs].into_iter().chain(env::split_paths(&inherited)))?,
        );
        cargo.env("CARGO_TARGET_DIR", &workspace.target).env_remove("LD_LIBRARY_PATH");
        cargo.env_remove("CARGO").env_remove("RUSTC");
    }
    cargo.current_dir(workspace.root.join("examples/order_guard"));
    Ok(cargo)
}

fn has_target() -> Result<bool> {
    let libraries =
        tethered("rustc").args(["--print", "target-libdir", "--target", TARGET]).read()?;
    Ok(Path::new(&libraries).is_dir())
}

fn add_target() -> bool {
    tethered("rustup").args(["target", "add", TARGET]).succeeds()
}

fn install_toolchain(programs: &Path) -> Result<()> {
    let Some(prefix) = programs.parent().filter(|_| !programs.join("cargo").exists()) else {
        return Ok(());
    };
    let mut micromamba = tethered("micromamba");
    micromamba.args(["create", "--yes", "--override-channels", "--channel", "conda-forge"]);
    micromamba.arg("--prefix").arg(prefix).args(["rust", &format!("rust-std-{TARGET}")]).run()
}
