//! A broker process in a directory of its own, on ports that the system picks.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// The tests' client waits to be greeted, which a port that also speaks Core does only after a while.
pub const LISTENER: &str = "[[listener]]\nuri = 'tcp://127.0.0.1:0?protocols=OPENWIRE'\n";
pub const ADMIN_PASSWORD: &str = "only for tests";
pub const SMALL_QUEUES: &str =
    "[[policy]]\nqueue = '>'\nmemory_limit = '16 KiB'\nuse_temporary_store = false\n";

pub struct Broker {
    child: Child,
    lines: Receiver<String>,
    log: Vec<String>,
    pub directory: TempDir,
}

impl Broker {
    /// Waits until it is ready.
    pub fn start(toml: &str) -> Self {
        let mut broker = Self::spawn("ferrymq.toml", toml, &["--admin", "127.0.0.1:0"]);
        broker.line_with("is ready");
        broker
    }

    pub fn start_without_password(toml: &str) -> Self {
        let (ulimit, flags) =
            ("-Sn 256 && unset FERRYMQ_ADMIN_PASSWORD", ["--admin", "127.0.0.1:0"]);
        let mut broker = Self::spawn_under(ulimit, "ferrymq.toml", toml, &flags);
        broker.line_with("is ready");
        broker
    }

    /// It starts with a soft limit of 256 open files.
    pub fn spawn(file: &str, content: &str, flags: &[&str]) -> Self {
        Self::spawn_under("-Sn 256", file, content, flags)
    }

    pub fn spawn_under(ulimit: &str, file: &str, content: &str, flags: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join(file), content).unwrap();
        let mut child = Command::new("sh")
            .args(["-c", &format!(r#"ulimit {ulimit} && exec "$@" 2>&1"#), "sh"])
            .args([env!("CARGO_BIN_EXE_ferrymq"), "run", "--config", file])
            .args(flags)
            .env("FERRYMQ_ADMIN_PASSWORD", ADMIN_PASSWORD)
            .current_dir(&directory)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            BufReader::new(output).split(b'\n').try_for_each(|line| {
                sender.send(String::from_utf8_lossy(&line.unwrap()).into_owned())
            })
        });
        Self { child, lines, log: Vec::new(), directory }
    }

    /// Waits for the first such line.
    pub fn line_with(&mut self, text: &str) -> String {
        loop {
            if let Some(line) = self.log.iter().find(|line| line.contains(text)) {
                return line.clone();
            }
            assert!(self.read_line(), "it exited without saying `{text}`: {:#?}", self.log);
        }
    }

    /// The address that follows `prefix` in the log.
    pub fn address(&mut self, prefix: &str) -> SocketAddr {
        let line = self.line_with(prefix);
        line.split_once(prefix).unwrap().1.split([' ', '/']).next().unwrap().parse().unwrap()
    }

    /// The address of the first.
    pub fn listener(&mut self) -> SocketAddr {
        let line = self.line_with("listening on ");
        self.address(&line[..line.find("://").unwrap() + 3])
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The words that follow `key` in a file of `/proc`.
    pub fn fact(&self, file: &str, key: &str) -> Vec<String> {
        let text = std::fs::read_to_string(format!("/proc/{}/{file}", self.id())).unwrap();
        let rest = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        rest.split_whitespace().map(str::to_owned).collect()
    }

    /// Returns the whole log, once the process has exited with 0.
    pub fn stop(&mut self, signal: Signal) -> Vec<String> {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        assert_eq!(self.exit_code(), Some(0), "{:#?}", self.log);
        self.log.clone()
    }

    /// Returns what it said, once the process has failed to start.
    pub fn refusal(&mut self) -> String {
        assert_eq!(self.exit_code(), Some(1), "{:#?}", self.log);
        self.log.join("\n")
    }

    fn exit_code(&mut self) -> Option<i32> {
        while self.read_line() {}
        self.child.wait().unwrap().code()
    }

    fn read_line(&mut self) -> bool {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(RecvTimeoutError::Timeout), "it fell silent: {:#?}", self.log);
        line.map(|line| self.log.push(line)).is_ok()
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
