//! Where the sources and the build output are, as Cargo sees them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::command::{Run, tethered};

pub struct Workspace {
    pub root: PathBuf,
    /// Follows `CARGO_TARGET_DIR` and Cargo's configuration.
    pub target: PathBuf,
}

impl Workspace {
    pub fn locate() -> Result<Self> {
        let metadata = metadata(cargo().args(["metadata", "--no-deps"]))?;
        let path = |key: &str| {
            let path = metadata[key].as_str().map(PathBuf::from);
            path.with_context(|| format!("`cargo metadata` gave no {key}"))
        };
        Ok(Self { root: path("workspace_root")?, target: path("target_directory")? })
    }

    pub fn cargo(&self) -> Command {
        let mut command = cargo();
        // A relative CARGO_TARGET_DIR would otherwise move with the working directory.
        command.current_dir(&self.root).env("CARGO_TARGET_DIR", &self.target);
        command
    }

    /// Every package that the workspace uses with all features on, and what each depends on.
    pub fn dependency_metadata(&self) -> Result<Value> {
        metadata(self.cargo().args(["metadata", "--all-features"]))
    }

    /// Builds the broker and returns the path of its binary.
    pub fn build_release(&self) -> Result<PathBuf> {
        self.cargo().args(["build", "--release"]).run()?;
        Ok(self.binary("release"))
    }

    pub fn binary(&self, profile: &str) -> PathBuf {
        self.target.join(profile).join(format!("ferrymq{}", std::env::consts::EXE_SUFFIX))
    }
}

fn cargo() -> Command {
    let mut command = tethered(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes xtask's package in these. Build scripts that watch them would run again
    // whenever a build from the shell follows one from here.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

fn metadata(command: &mut Command) -> Result<Value> {
    let json = command.arg("--format-version=1").read()?;
    serde_json::from_str(&json).context("`cargo metadata` did not print JSON")
}
