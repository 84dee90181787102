//! Runs the Rust client's tests in `interop/rust`, and starts the real broker that they are to use.
//!
//! Classic and Artemis are started with the benchmark's main classes and configuration files.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::command::Run;
use crate::tools::{self, Tools};
use crate::workspace::Workspace;

pub const BROKERS: [&str; 3] = ["ferrymq", "classic", "artemis"];
const JAVA_PEERS: &str = "interop/rust/java";
const START_LIMIT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Options {
    /// The broker under the client
    #[arg(long, value_parser = BROKERS, default_value = "ferrymq")]
    broker: String,
    /// Run only the tests that have this in their names
    #[arg(long, value_name = "PATTERN")]
    test: Option<String>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let tools = Tools::install(workspace, &[&tools::JDK, &tools::MAVEN])?;
    build_peers(&tools)?;
    test(workspace, &tools, &options.broker, options.test.as_deref())
}

pub fn build_peers(tools: &Tools) -> Result<()> {
    tools.maven("bench").args(["--quiet", "compile", "--projects", "classic,artemis"]).run()?;
    // Checkstyle runs in this phase.
    tools.maven(JAVA_PEERS).args(["--quiet", "test"]).run()
}

pub fn test(
    workspace: &Workspace,
    tools: &Tools,
    broker: &str,
    pattern: Option<&str>,
) -> Result<()> {
    let peer = (broker != "ferrymq").then(|| Peer::start(workspace, tools, broker)).transpose()?;
    workspace
        .cargo()
        .env("PATH", tools.path())
        .env("FERRYMQ_TEST_CLASSPATH", classpath(workspace, JAVA_PEERS, JAVA_PEERS)?)
        .envs(peer.as_ref().map(|peer| ("FERRYMQ_TEST_PEER", format!("{broker}:{}", peer.port))))
        // With the whole workspace's features, so that nothing is built a second time.
        .args(["test", "--workspace", "--test", "suite", "--test", "java", "--no-fail-fast", "--"])
        // The tests mostly wait.
        .args(["--test-threads", "4"])
        .args(pattern)
        .run()
}

/// The classes of one Maven module, with the libraries of another.
fn classpath(workspace: &Workspace, classes: &str, libraries: &str) -> Result<OsString> {
    let jars = read(&workspace.root.join(libraries).join("target/classpath.txt"))?;
    let classes = workspace.root.join(classes).join("target/classes");
    Ok(std::env::join_paths([classes].into_iter().chain(std::env::split_paths(jars.trim())))?)
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

/// A running Classic or Artemis, which ends with this.
struct Peer {
    process: Child,
    port: u16,
}

impl Peer {
    fn start(workspace: &Workspace, tools: &Tools, broker: &str) -> Result<Self> {
        let (template, libraries, main) = match broker {
            "classic" => ("activemq.xml", "bench/classic", "org.ferrymq.bench.classic.ClassicMain"),
            _ => ("broker.xml", JAVA_PEERS, "org.ferrymq.bench.artemis.ArtemisMain"),
        };
        let (module, directory) =
            (format!("bench/{broker}"), workspace.target.join("client").join(broker));
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fs::create_dir_all(&directory)?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let additions = read(&workspace.root.join(format!("interop/rust/{broker}.xml")))?;
        let configuration = read(&workspace.root.join(&module).join(template))?
            .replace("<!-- @additions@ -->", &additions)
            .replace("@port@", &port.to_string())
            .replace("@data@", &directory.join("data").to_string_lossy().replace('&', "&amp;"))
            .replace("@connector@", &format!("tcp://127.0.0.1:{port}"))
            .replace("@persistent@", "true")
            .replace("@scheduler@", "true")
            .replace("@journal-type@", "NIO")
            .replace("@journal-buffer-timeout@", "0")
            .replace("protocols=CORE", "protocols=OPENWIRE");
        fs::write(directory.join(template), configuration)?;

        let log_file = directory.join("broker.log");
        let log = File::create(&log_file)?;
        let mut java = tools.command("java");
        java.env("CLASSPATH", classpath(workspace, &module, libraries)?)
            .args(["-Xmx1G", "-XX:TieredStopAtLevel=1", main])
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
