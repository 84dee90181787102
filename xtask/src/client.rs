//! Runs the Rust client's tests in `interop/rust`.

use anyhow::Result;

use crate::command::Run;
use crate::peer::{self, Peer, Setup};
use crate::tools::{self, Tools};
use crate::workspace::Workspace;

pub const BROKERS: [&str; 3] = ["ferrymq", "classic", "artemis"];
const JAVA_PEERS: &str = "interop/rust/java";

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
    peer::build_launchers(tools)?;
    // Checkstyle runs in this phase.
    tools.maven(JAVA_PEERS).args(["--quiet", "test"]).run()
}

pub fn test(
    workspace: &Workspace,
    tools: &Tools,
    broker: &str,
    pattern: Option<&str>,
) -> Result<()> {
    let setup = Setup {
        broker,
        suite: "client",
        libraries: &[if broker == "classic" { "bench/classic" } else { JAVA_PEERS }],
        changes: &[("protocols=CORE", "protocols=OPENWIRE,AMQP")],
    };
    let peer = (broker != "ferrymq").then(|| Peer::start(workspace, tools, &setup)).transpose()?;
    workspace
        .cargo()
        .env("PATH", tools.path())
        .env("FERRYMQ_TEST_CLASSPATH", peer::classpath(workspace, JAVA_PEERS, &[JAVA_PEERS])?)
        .envs(peer.as_ref().map(|peer| ("FERRYMQ_TEST_PEER", format!("{broker}:{}", peer.port))))
        // With the whole workspace's features, so that nothing is built a second time.
        .args(["test", "--workspace", "--test", "suite", "--test", "java", "--no-fail-fast"])
        // This Classic has no AMQP module.
        .args((broker != "classic").then_some("--test=dialling"))
        .arg("--")
        // The tests mostly wait.
        .args(["--test-threads", "4"])
        .args(pattern)
        .run()
}
