//! Installs packages: with apt-get where there is one, otherwise from conda-forge under `target/`.

use std::process::Command;

use anyhow::{Context, Result, bail};

use super::{Tool, Tools};
use crate::command::Run;

pub fn install(tools: &Tools, missing: &[&Tool]) -> Result<()> {
    let is_root = tools.command("id").arg("-u").read()? == "0";
    if tools.has_program("apt-get") && (is_root || tools.has_program("sudo")) {
        with_apt(tools, missing, is_root)
    } else if tools.has_program("micromamba") {
        with_micromamba(tools, missing)
    } else {
        bail!("this machine has neither apt-get (as root or through sudo) nor micromamba")
    }
}

fn with_apt(tools: &Tools, missing: &[&Tool], is_root: bool) -> Result<()> {
    let apt_get = || -> Command {
        let mut command = tools.command(if is_root { "env" } else { "sudo" });
        command.args((!is_root).then_some("env"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q", "-y"]);
        command.args(["-o", "DPkg::Lock::Timeout=120"]);
        command
    };
    // One unreachable third-party source fails the update, though the lists we need are fresh.
    if let Err(error) = apt_get().arg("update").run() {
        eprintln!("warning: {error:#}");
    }

    let is_offered = |package: &&&str| {
        tools.command("apt-get").args(["install", "--simulate", package]).succeeds()
    };
    let mut install = apt_get();
    install.args(["install", "--no-install-recommends"]);
    for tool in missing {
        let package = tool.apt_packages.iter().find(is_offered);
        install.arg(package.with_context(|| {
            format!("apt-get offers no package named {}", tool.apt_packages.join(" or "))
        })?);
    }
    install.run()
}

fn with_micromamba(tools: &Tools, missing: &[&Tool]) -> Result<()> {
    let package = |tool: &&Tool| {
        tool.conda_package.with_context(|| format!("conda-forge does not have {}", tool.name))
    };
    let packages: Vec<&str> = missing.iter().map(package).collect::<Result<_>>()?;
    let action = if tools.prefix.join("conda-meta").exists() { "install" } else { "create" };
    tools
        .command("micromamba")
        .args([action, "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(&tools.prefix)
        .args(packages)
        .run()
}
