//! Starts a real Classic or Artemis for tests, with the benchmark's main classes and configurations.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::command::Run;
use crate::tools::Tools;
use crate::workspace::Workspace;

const START_LIMIT: Duration = Duration::from_secs(120);

pub fn build_launchers(tools: &Tools) -> Result<()> {
    tools.maven("bench").args(["--quiet", "compile", "--projects", "classic,artemis"]).run()
}

/// The classes of one Maven module, with the libraries of others.
pub fn classpath(workspace: &Workspace, classes: &str, libraries: &[&str]) -> Result<OsString> {
    let mut paths = vec![workspace.root.join(classes).join("target/classes")];
    for module in libraries {
        let jars = read(&workspace.root.join(module).join("target/classpath.txt"))?;
        paths.extend(std::env::split_paths(jars.trim()));
    }
    Ok(std::env::join_paths(paths)?)
}

pub fn free_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

pub struct Setup<'a> {
    /// `classic` or `artemis`.
    pub broker: &'a str,
    /// Names the directory under `target/` for its data and log.
    pub suite: &'a str,
    /// The Maven modules whose libraries it runs with.
    pub libraries: &'a [&'a str],
    /// Replacements in its configuration, made before the rest is filled in.
    pub changes: &'a [(&'a str, &'a str)],
}

/// A running Classic or Artemis, which ends with this.
pub struct Peer {
    process: Child,
    pub port: u16,
}

impl Peer {
    pub fn start(workspace: &Workspace, tools: &Tools, setup: &Setup) -> Result<Self> {
        let broker = setup.broker;
        let (template, main) = match broker {
            "classic" => ("activemq.xml", "org.ferrymq.bench.classic.ClassicMain"),
            _ => ("broker.xml", "org.ferrymq.bench.artemis.ArtemisMain"),
        };
        let (module, directory) =
            (format!("bench/{broker}"), workspace.target.join(setup.suite).join(broker));
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir_all(&directory)?;
        let port = free_port()?;
        let additions = read(&workspace.root.join(format!("interop/rust/{broker}.xml")))?;
        let configuration = read(&workspace.root.join(&module).join(template))?
            .replace("<!-- @additions@ -->", &additions);
        let configuration = (setup.changes.iter())
            .fold(configuration, |text, (old, new)| text.replace(old, new))
            .replace("@connector@", "tcp://127.0.0.1:@port@")
            .replace("@port@", &port.to_string())
            .replace("@data@", &directory.join("data").to_string_lossy().replace('&', "&amp;"))
            .replace("@persistent@", "true")
            .replace("@scheduler@", "true")
            .replace("@journal-type@", "NIO")
            .replace("@journal-buffer-timeout@", "0");
        fs::write(directory.join(template), configuration)?;

        let log_file = directory.join("broker.log");
        let log = File::create(&log_file)?;
        let mut java = tools.command("java");
        java.env("CLASSPATH", classpath(workspace, &module, setup.libraries)?)
            .args(["-Xmx1G", "-XX:TieredStopAtLevel=1"])
            .args(["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", main])
            .arg(directory.join(template))
            .args((broker == "artemis").then_some("NIO"))
            .current_dir(&directory)
            .stdout(log.try_clone()?)
            .stderr(log);
        let mut peer = Self { process: java.spawn().context("cannot start `java`")?, port };
        peer.wait_until_listening().with_context(|| format!("see {}", log_file.display()))?;
        Ok(peer)
    }

    fn wait_until_listening(&mut self) -> Result<()> {
        let deadline = Instant::now() + START_LIMIT;
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_err() {
            if let Some(status) = self.process.try_wait()? {
                bail!("the broker ended as it started ({status})");
            } else if Instant::now() > deadline {
                bail!("the broker did not listen within {} s", START_LIMIT.as_secs());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Its data is not kept, so it need not stop cleanly.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
