//! Builds and lints the clients in other languages, and has pytest in `interop/scripts` run them all.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::client::BROKERS;
use crate::command::Run;
use crate::peer::{self, Peer, Setup};
use crate::tools::{self, Tool, Tools};
use crate::workspace::Workspace;

pub const NEEDS: &[&Tool] = &[
    &tools::PYTHON,
    &tools::PYTHON_HEADERS,
    &tools::NPM,
    &tools::CHROMIUM,
    &tools::MOSQUITTO_CLIENTS,
    &tools::GO,
    &tools::CXX,
    &tools::CLANG_FORMAT,
    &tools::PROTON_C,
    &tools::PROTON_CPP,
];
const DIRECTORY: &str = "interop/scripts";
const JAVA_PEER: &str = "interop/scripts/java";
const CLASSIC_LIBRARIES: &str = "interop/classic-broker";

#[derive(clap::Args)]
pub struct Options {
    /// The broker under test; a real one runs the tests that are marked with its name
    #[arg(long, value_parser = BROKERS, default_value = "ferrymq")]
    broker: String,
    /// Run only the tests that match this pytest expression
    #[arg(long, value_name = "EXPRESSION")]
    test: Option<String>,
    /// Test this FerryMQ binary instead of building one
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    tools::install_rust_linters(workspace)?;
    let tools = Tools::install(workspace, &[NEEDS, &[&tools::JDK, &tools::MAVEN]].concat())?;
    prepare_and_lint(workspace, &tools)?;
    let binary = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None if options.broker == "ferrymq" => workspace.build_release()?,
        None => PathBuf::new(),
    };
    test(workspace, &tools, &options.broker, &binary, options.test.as_deref())
}

pub fn prepare_and_lint(workspace: &Workspace, tools: &Tools) -> Result<()> {
    std::fs::create_dir_all(programs(workspace))?;
    prepare_python(workspace, tools)?;
    prepare_javascript(workspace, tools)?;
    prepare_go(workspace, tools)?;
    prepare_cpp(workspace, tools)?;
    prepare_rust(workspace)?;
    // Checkstyle runs in this phase.
    tools.maven(JAVA_PEER).args(["--quiet", "test"]).run()
}

/// `binary` is used only if `broker` is FerryMQ.
pub fn test(
    workspace: &Workspace,
    tools: &Tools,
    broker: &str,
    binary: &Path,
    pattern: Option<&str>,
) -> Result<()> {
    let mut pytest = python(workspace, tools, "pytest");
    pytest
        .env("FERRYMQ_TEST_CLASSPATH", peer::classpath(workspace, JAVA_PEER, &[JAVA_PEER])?)
        .env("FERRYMQ_TEST_PROGRAMS", programs(workspace))
        .args(pattern.into_iter().flat_map(|pattern| ["-k", pattern]));
    if broker == "ferrymq" {
        return pytest.env("FERRYMQ_BINARY", binary).run();
    }
    let (peer, websocket_port) = start_peer(workspace, tools, broker)?;
    pytest.env("FERRYMQ_TEST_PEER", format!("{}:{websocket_port}", peer.port));
    pytest.args(["-m", broker]).run()
}

/// It has one port for every protocol. The second result is its port for WebSocket.
fn start_peer(workspace: &Workspace, tools: &Tools, broker: &str) -> Result<(Peer, u16)> {
    peer::build_launchers(tools)?;
    let start = |libraries: &[&str], changes: &[(&str, &str)]| {
        Peer::start(workspace, tools, &Setup { broker, suite: "scripts", libraries, changes })
    };
    if broker == "classic" {
        tools.maven(CLASSIC_LIBRARIES).args(["--quiet", "-Dbroker=classic", "compile"]).run()?;
        // Connectors start in order, so this one listens once the other does.
        let port = peer::free_port()?;
        let first =
            format!(r#"<transportConnectors><transportConnector uri="ws://127.0.0.1:{port}"/>"#);
        let changes = [
            ("<transportConnectors>", &*first),
            ("@connector@", "auto://127.0.0.1:@port@?wireFormat.amqp.transformer=jms"),
        ];
        return Ok((start(&[CLASSIC_LIBRARIES, JAVA_PEER], &changes)?, port));
    }
    // Like FerryMQ, it is to take a plain address for a queue.
    let anycast = "<default-address-routing-type>ANYCAST</default-address-routing-type>\
                   <default-queue-routing-type>ANYCAST</default-queue-routing-type></address-setting>";
    let acceptor = "protocols=AMQP;anycastPrefix=queue://;multicastPrefix=topic://;\
                    webSocketMaxFramePayloadLength=10000000";
    let peer = start(
        &["bench/artemis"],
        &[("</address-setting>", anycast), ("protocols=CORE", acceptor)],
    )?;
    let port = peer.port;
    Ok((peer, port))
}

fn prepare_python(workspace: &Workspace, tools: &Tools) -> Result<()> {
    tools.command("python3").args(["-m", "venv"]).arg(workspace.target.join("python")).run()?;
    python(workspace, tools, "pip")
        // Proton comes as C source, and optimizing it takes longer than its tests.
        .env("CFLAGS", "-O0 -g0")
        .args(["install", "--quiet", "-r", "requirements.txt"])
        .run()?;
    python(workspace, tools, "ruff").args(["format", "--check"]).run()?;
    python(workspace, tools, "ruff").arg("check").run()
}

fn prepare_javascript(workspace: &Workspace, tools: &Tools) -> Result<()> {
    let npm = || command_in(workspace, tools, DIRECTORY, "npm");
    npm().args(["install", "--no-audit", "--no-fund"]).run()?;
    for check in ["console:format", "console:lint", "console:types"] {
        npm().args(["run", "--silent", check]).run()?;
    }
    npm().args(["exec", "--no", "eslint"]).run()
}

fn prepare_go(workspace: &Workspace, tools: &Tools) -> Result<()> {
    let command = |program| {
        let mut command = command_in(workspace, tools, "interop/go", program);
        command.env("CGO_ENABLED", "0");
        command
    };
    let unformatted = command("gofmt").args(["-l", "."]).read()?;
    ensure!(unformatted.is_empty(), "run `gofmt -w` on these files in interop/go:\n{unformatted}");
    command("go").arg("vet").run()?;
    command("go").args(["test", "-c", "-o"]).arg(programs(workspace).join("go-amqp")).run()
}

fn prepare_cpp(workspace: &Workspace, tools: &Tools) -> Result<()> {
    let command = |program| command_in(workspace, tools, "interop/proton-cpp", program);
    command("clang-format").args(["--dry-run", "--Werror", "client.hpp", "tests.cpp"]).run()?;
    command("g++")
        .args(["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "tests.cpp"])
        .args(["-pthread", "-lqpid-proton-cpp", "-o"])
        .arg(programs(workspace).join("proton-cpp"))
        .run()
}

fn prepare_rust(workspace: &Workspace) -> Result<()> {
    let cargo = |arguments: &[&str]| {
        let mut cargo = workspace.cargo();
        cargo.current_dir(workspace.root.join("interop/fe2o3")).args(arguments);
        cargo
    };
    cargo(&["fmt", "--check"]).run()?;
    cargo(&["clippy", "--quiet", "--locked", "--tests", "--", "-D", "warnings"]).run()?;
    let messages = cargo(&["test", "--quiet", "--no-run", "--message-format=json"]).read()?;
    let executable = messages.lines().rev().find_map(|line| {
        let message: serde_json::Value = serde_json::from_str(line).ok()?;
        message["executable"].as_str().map(PathBuf::from)
    });
    let executable = executable.context("Cargo built no tests in interop/fe2o3")?;
    std::fs::copy(executable, programs(workspace).join("fe2o3-amqp"))?;
    Ok(())
}

/// Holds the compiled test programs.
fn programs(workspace: &Workspace) -> PathBuf {
    workspace.target.join("scripts/bin")
}

fn python(workspace: &Workspace, tools: &Tools, module: &str) -> Command {
    let program = workspace.target.join("python/bin/python");
    let mut python = command_in(workspace, tools, DIRECTORY, &program.to_string_lossy());
    python.args(["-m", module]);
    python
}

fn command_in(workspace: &Workspace, tools: &Tools, directory: &str, program: &str) -> Command {
    let mut command = tools.command(program);
    command.current_dir(workspace.root.join(directory));
    command
}
