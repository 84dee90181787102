//! An instance in a directory of its own, which is stopped when the test ends.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Pid;
use tempfile::TempDir;

use crate::process::PATIENCE;

pub const FORMATS: [(&str, &str); 3] =
    [("toml", "ferrymq.toml"), ("activemq", "activemq.xml"), ("artemis", "broker.xml")];
/// What a shell, systemd, XML, TOML or our own templates might take for more than text.
pub const AWKWARD: &str = r#"a b'c"d%n$HOME`e`\f&<g>;@HOST@é"#;

pub struct Instance {
    pub root: PathBuf,
    /// Commands are given here.
    pub outside: TempDir,
}

pub fn ferrymq(directory: impl AsRef<Path>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrymq"));
    command.current_dir(directory);
    command
}

/// Returns all that it said, which includes each of `expected`.
#[track_caller]
pub fn check(command: &mut Command, code: i32, expected: &[&str]) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{command:?}: {said}");
    expected.iter().for_each(|it| assert!(said.contains(it), "{command:?} lacks `{it}`: {said}"));
    said
}

pub fn names_in(directory: impl AsRef<Path>) -> Vec<String> {
    let entries = directory.as_ref().read_dir().unwrap().flatten();
    let mut names = Vec::from_iter(entries.map(|it| it.file_name().into_string().unwrap()));
    names.sort();
    names
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < PATIENCE, "it did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Instance {
    pub fn new() -> Self {
        Self::create("orders", "toml")
    }

    /// Its ports are left to the system.
    pub fn create(directory: &str, format: &str) -> Self {
        Self::create_with(directory, format, &["--allow-anonymous"])
    }

    pub fn create_with(directory: &str, format: &str, flags: &[&str]) -> Self {
        let outside = tempfile::tempdir().unwrap();
        check(
            ferrymq(&outside).args(["create", directory, "--format", format]).args(flags),
            0,
            &[],
        );
        let root = outside.path().canonicalize().unwrap().join(directory);
        let instance = Self { root, outside };
        for file in
            names_in(instance.root.join("etc")).iter().filter(|it| *it != "users.properties")
        {
            for port in ["61616", "5672", "61613", "1883", "8161"] {
                instance.edit(file, port, "0");
            }
        }
        instance
    }

    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.root.join("etc").join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.root.join("bin/ferrymq"));
        command.args(arguments).current_dir(&self.outside);
        if ["run", "start", "restart"].contains(&arguments[0]) {
            command.args(["--admin", "127.0.0.1:0"]);
        }
        command
    }

    #[track_caller]
    pub fn check(&self, arguments: &[&str], code: i32, expected: &[&str]) -> String {
        check(&mut self.command(arguments), code, expected)
    }

    pub fn pid(&self) -> Pid {
        let text = fs::read_to_string(self.root.join("tmp/ferrymq.pid")).unwrap();
        Pid::from_raw(text.trim().parse().unwrap()).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.join("log/ferrymq.log")).unwrap_or_default()
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = self.command(&["stop", "--timeout", "0", "--force"]).output();
    }
}
