//! Finds the programs that tests and benchmarks need, and installs those that are missing.

mod install;
mod jdk;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::command::{Run, tethered};
use crate::workspace::Workspace;

pub struct Tool {
    name: &'static str,
    /// Its Debian package, under each name that some release gives it.
    apt_packages: &'static [&'static str],
    conda_package: Option<&'static str>,
    is_present: fn(&Tools) -> bool,
}

pub const JDK: Tool = Tool {
    name: "a JDK (17 or later)",
    apt_packages: &["openjdk-17-jdk-headless", "default-jdk-headless"],
    conda_package: Some("openjdk=17"),
    is_present: |tools| tools.java_home.is_some(),
};

pub const MAVEN: Tool = Tool {
    name: "Maven",
    apt_packages: &["maven"],
    conda_package: Some("maven"),
    is_present: |tools| tools.has_program("mvn"),
};

pub const GIT: Tool = Tool {
    name: "Git",
    apt_packages: &["git"],
    conda_package: Some("git"),
    is_present: |tools| tools.has_program("git"),
};

pub const PYTHON: Tool = Tool {
    name: "Python (3.10 or later) with venv",
    apt_packages: &["python3-venv"],
    conda_package: Some("python"),
    is_present: |tools| {
        let check = "import ensurepip, sys; assert sys.version_info >= (3, 10)";
        tools.command("python3").args(["-c", check]).succeeds()
    },
};

pub const PYTHON_HEADERS: Tool = Tool {
    name: "Python's C headers",
    apt_packages: &["python3-dev"],
    conda_package: Some("python"),
    is_present: |tools| {
        let check = "import os, sysconfig; os.stat(sysconfig.get_path('include') + '/Python.h')";
        tools.command("python3").args(["-c", check]).succeeds()
    },
};

pub const GO: Tool = Tool {
    name: "Go",
    apt_packages: &["golang-go"],
    conda_package: Some("go-nocgo"),
    is_present: |tools| tools.has_program("go") && tools.has_program("gofmt"),
};

pub const CXX: Tool = Tool {
    name: "g++",
    apt_packages: &["g++"],
    conda_package: Some("gxx"),
    is_present: |tools| tools.has_program("g++"),
};

pub const CLANG_FORMAT: Tool = Tool {
    name: "clang-format",
    apt_packages: &["clang-format"],
    conda_package: Some("clang-format"),
    is_present: |tools| tools.has_program("clang-format"),
};

pub const PROTON_CPP: Tool = Tool {
    name: "Qpid Proton for C++",
    apt_packages: &["libqpid-proton-cpp12-dev"],
    conda_package: None,
    is_present: |tools| tools.has_header("proton/container.hpp"),
};

pub const PROTON_C: Tool = Tool {
    name: "Qpid Proton for C",
    apt_packages: &["libqpid-proton11-dev"],
    conda_package: None,
    is_present: |tools| tools.has_header("proton/types.h"),
};

pub const NPM: Tool = Tool {
    name: "npm",
    apt_packages: &["npm"],
    conda_package: Some("nodejs"),
    is_present: |tools| tools.has_program("npm"),
};

pub const CHROMIUM: Tool = Tool {
    name: "Chromium",
    apt_packages: &["chromium", "chromium-browser"],
    conda_package: None,
    is_present: |tools| tools.has_program("chromium") || tools.has_program("chromium-browser"),
};

pub const MOSQUITTO_CLIENTS: Tool = Tool {
    name: "mosquitto_pub and mosquitto_sub",
    apt_packages: &["mosquitto-clients"],
    conda_package: Some("mosquitto"),
    is_present: |tools| tools.has_program("mosquitto_sub"),
};

/// The tests start their own, with a directory of their own.
pub const SLAPD: Tool = Tool {
    name: "OpenLDAP's slapd",
    apt_packages: &["slapd"],
    conda_package: None,
    is_present: |_| PathBuf::from("/usr/sbin/slapd").is_file(),
};

/// Likewise, with `interop/databases/database.sh`.
pub const POSTGRES: Tool = Tool {
    name: "PostgreSQL",
    apt_packages: &["postgresql"],
    conda_package: None,
    is_present: |_| {
        let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten();
        versions.flatten().any(|version| version.path().join("bin/initdb").is_file())
    },
};

pub const MARIADB: Tool = Tool {
    name: "MariaDB",
    apt_packages: &["mariadb-server"],
    conda_package: None,
    is_present: |tools| tools.has_program("mariadb-install-db") && tools.has_program("mariadb"),
};

pub const PROMETHEUS: Tool = Tool {
    name: "Prometheus and promtool",
    apt_packages: &["prometheus"],
    conda_package: Some("prometheus"),
    is_present: |tools| tools.has_program("prometheus") && tools.has_program("promtool"),
};

pub const SHELLCHECK: Tool = Tool {
    name: "ShellCheck",
    apt_packages: &["shellcheck"],
    conda_package: Some("shellcheck"),
    is_present: |tools| tools.has_program("shellcheck"),
};

#[cfg(target_os = "linux")]
pub const STRACE: Tool = Tool {
    name: "strace",
    apt_packages: &["strace"],
    conda_package: Some("strace"),
    is_present: |tools| tools.has_program("strace"),
};

#[cfg(target_os = "linux")]
pub const LIBAIO: Tool = Tool {
    name: "libaio",
    apt_packages: &["libaio1t64", "libaio1"],
    conda_package: Some("libaio"),
    is_present: |tools| tools.libaio().is_some(),
};

#[cfg(target_os = "linux")]
pub const MOSQUITTO: Tool = Tool {
    name: "Mosquitto",
    apt_packages: &["mosquitto"],
    conda_package: Some("mosquitto"),
    is_present: |tools| tools.mosquitto().is_some(),
};

pub struct Tools {
    root: PathBuf,
    /// Where programs from conda-forge go.
    prefix: PathBuf,
    java_home: Option<PathBuf>,
}

impl Tools {
    pub fn install(workspace: &Workspace, needs: &[&Tool]) -> Result<Self> {
        let tools = Self::find(workspace);
        let missing = tools.missing(needs);
        if missing.is_empty() {
            return Ok(tools);
        }
        eprintln!("Installing {}", names(&missing));
        install::install(&tools, &missing).with_context(|| {
            format!("cannot install {}; install by hand and run again", names(&missing))
        })?;

        let tools = Self::find(workspace);
        let missing = tools.missing(needs);
        ensure!(
            missing.is_empty(),
            "{} still cannot be found after installing; install by hand and check PATH and JAVA_HOME",
            names(&missing)
        );
        Ok(tools)
    }

    /// A command that runs in the workspace's root and sees the JDK and everything installed here.
    pub fn command(&self, program: &str) -> Command {
        let mut command = tethered(program);
        command.current_dir(&self.root).env("PATH", self.path());
        command.envs(self.java_home.as_ref().map(|home| ("JAVA_HOME", home)));
        command
    }

    pub fn maven(&self, project: &str) -> Command {
        let mut command = self.command("mvn");
        command.args(["-B", "--no-transfer-progress", "-f", &format!("{project}/pom.xml")]);
        command
    }

    pub fn path(&self) -> OsString {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let jdk = self.java_home.iter().map(|home| home.join("bin"));
        let all = jdk.chain(env::split_paths(&inherited)).chain([self.prefix.join("bin")]);
        env::join_paths(all).unwrap_or(inherited)
    }

    /// The library behind Artemis's ASYNCIO journal. Newer Debian releases add `t64` to its name.
    #[cfg(target_os = "linux")]
    pub fn libaio(&self) -> Option<PathBuf> {
        let multiarch = format!("/usr/lib/{}-linux-gnu", env::consts::ARCH);
        [multiarch.into(), "/usr/lib64".into(), "/usr/lib".into(), self.prefix.join("lib")]
            .iter()
            .flat_map(|directory| {
                ["libaio.so.1", "libaio.so.1t64"].map(|name| directory.join(name))
            })
            .find(|library| library.exists())
    }

    /// It is a server, so it may not be on an ordinary user's path.
    #[cfg(target_os = "linux")]
    pub fn mosquitto(&self) -> Option<PathBuf> {
        let directories = ["/usr/sbin".into(), self.prefix.join("sbin")];
        let directories = env::split_paths(&self.path()).chain(directories).collect::<Vec<_>>();
        directories.iter().map(|it| it.join("mosquitto")).find(|program| program.is_file())
    }

    fn find(workspace: &Workspace) -> Self {
        let prefix = workspace.target.join("tools");
        Self { root: workspace.root.clone(), java_home: jdk::find_home(&prefix), prefix }
    }

    fn missing<'a>(&self, needs: &[&'a Tool]) -> Vec<&'a Tool> {
        needs.iter().copied().filter(|tool| !(tool.is_present)(self)).collect()
    }

    fn has_header(&self, name: &str) -> bool {
        self.command("g++").args(["-M", "-x", "c++", "-include", name, "/dev/null"]).succeeds()
    }

    fn has_program(&self, name: &str) -> bool {
        env::split_paths(&self.path()).any(|directory| directory.join(name).is_file())
    }
}

pub fn install_rust_linters(workspace: &Workspace) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if !workspace.cargo().args([subcommand, "--version"]).succeeds() {
            tethered("rustup").args(["component", "add", component]).run().with_context(|| {
                format!("{component} is missing; install it the way that you installed Rust")
            })?;
        }
    }
    Ok(())
}

fn names(tools: &[&Tool]) -> String {
    tools.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ")
}
