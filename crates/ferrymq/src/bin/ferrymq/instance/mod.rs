//! An instance: a directory with one broker's `bin`, `etc`, `data`, `log` and `tmp`.

pub mod control;
pub mod detach;
mod pid_file;
mod presence;
mod status;

use std::fmt;
use std::path::{Path, PathBuf};

use ferrymq_uri::safe_text::escape;

pub use self::presence::Presence;
pub use self::status::{State, Status};
use crate::Outcome;

const CONFIGURATIONS: [&str; 3] = ["ferrymq.toml", "activemq.xml", "broker.xml"];

#[derive(Clone)]
pub struct Instance {
    /// Absolute, and without links.
    root: PathBuf,
}

impl Instance {
    pub fn at(directory: &Path) -> Outcome<Self> {
        let root = directory.canonicalize().map_err(|cause| cause.to_string());
        let root = root.and_then(|root| match root.join("etc").is_dir() {
            true => Ok(root),
            false => Err("it has no etc directory".to_owned()),
        });
        let root = root.map_err(|cause| {
            let directory = escape(&directory.display().to_string());
            format!("{directory} is not an instance: {cause}; make one with `ferrymq create`")
        })?;
        Ok(Self { root })
    }

    /// As opposed to an installation of ActiveMQ.
    pub fn is_one(directory: &Path) -> bool {
        directory.join("bin/ferrymq").is_file() && directory.join("etc").is_dir()
    }

    pub fn required(flag: Option<&Path>) -> Outcome<Self> {
        Self::at(flag.ok_or(
            "this command is for an instance; run its bin/ferrymq, give --instance DIR, or make \
             one with `ferrymq create DIR`",
        )?)
    }

    /// Gives its configuration, and makes it the working directory, where the relative paths of an
    /// `activemq.xml` start. The caller's own `paths` keep their meaning.
    pub fn enter<'a>(&self, paths: impl IntoIterator<Item = &'a mut PathBuf>) -> Outcome<PathBuf> {
        for path in paths {
            *path = std::path::absolute(&path)?;
        }
        std::env::set_current_dir(&self.root)
            .map_err(|cause| format!("cannot enter {self}: {cause}; check its permissions"))?;
        self.configuration()
    }

    /// What ActiveMQ's launchers would define, whichever installation the environment points at.
    pub fn properties(&self) -> Vec<(String, String)> {
        let root = self.root.display();
        let homes = ["activemq.home", "activemq.base", "artemis.instance"];
        let homes = homes.map(|name| (name.to_owned(), root.to_string()));
        [&homes[..], &[("activemq.data".to_owned(), format!("{root}/data"))]].concat()
    }

    pub fn log_directory(&self) -> PathBuf {
        self.root.join("log")
    }

    fn configuration(&self) -> Outcome<PathBuf> {
        let etc = self.root.join("etc");
        // One that cannot be looked at is better explained by the attempt to read it.
        let is_there = |name: &&str| etc.join(name).try_exists().unwrap_or(*name == "ferrymq.toml");
        let problem = match Vec::from_iter(CONFIGURATIONS.into_iter().filter(is_there))[..] {
            [name] => return Ok(etc.join(name)),
            [] => format!("none of {}; put one there", CONFIGURATIONS.join(", ")),
            [first, second, ..] => format!("both {first} and {second}; move one away"),
        };
        Err(format!("{self}/etc has {problem}, or name a file with --config").into())
    }

    fn pid_path(&self) -> PathBuf {
        self.root.join("tmp/ferrymq.pid")
    }

    fn status_path(&self) -> PathBuf {
        self.root.join("tmp/ferrymq.status")
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&escape(&self.root.display().to_string()))
    }
}
