//! Builds and runs the examples as a user would: in a project outside the checkout, which gets
//! the two public crates through a git URL.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};

use crate::command::{Run, tethered};
use crate::tools::{self, Tools};
use crate::workspace::Workspace;

const MANIFEST: &str = r#"
[package]
name = "outside"
version = "0.0.0"
edition = "2024"

[dependencies]
ferrymq = { git = @url@, default-features = false, optional = true }
ferrymq-client = { git = @url@ }
tempfile = "3"
tokio = { version = "1", features = ["macros", "rt"] }

[profile.dev]
debug = "line-tables-only"

[workspace]
"#;
const BROKER_CRATES: [&str; 5] =
    ["ferrymq", "ferrymq-broker", "ferrymq-store", "ferrymq-config", "ferrymq-admin"];

pub fn run(workspace: &Workspace) -> Result<()> {
    check(workspace, &Tools::install(workspace, &[&tools::GIT])?, &workspace.build_release()?, true)
}

/// Those that embed a broker build all of it again, so they run only if `embeds`.
pub fn check(workspace: &Workspace, tools: &Tools, binary: &Path, embeds: bool) -> Result<()> {
    let project = tempfile::tempdir()?;
    create(workspace, project.path(), &publish(workspace, tools)?)?;
    let cargo = |arguments: &[&str]| {
        let mut cargo = workspace.cargo();
        cargo.current_dir(project.path()).args(arguments);
        cargo
    };

    let tree = cargo(&["tree", "--prefix", "none", "--edges", "normal"]).read()?;
    let used: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    ensure!(used.contains(&"ferrymq-openwire"), "`cargo tree` does not list the codec:\n{tree}");
    let unwanted: Vec<_> = BROKER_CRATES.iter().filter(|name| used.contains(name)).collect();
    ensure!(unwanted.is_empty(), "the client alone pulls in {unwanted:?}; remove the dependency");

    let (_broker, url) = Broker::start(binary, project.path())?;
    let run = |arguments: &[&str], expected: &str| {
        let printed = cargo(&["run", "--quiet"]).args(arguments).read()?;
        ensure!(printed.ends_with(expected), "{arguments:?} printed:\n{printed}");
        Ok(())
    };
    run(&["--bin", "hello_world", "--", &url], "Hello, world")?;
    if !embeds {
        return Ok(());
    }
    for (arguments, expected) in [
        (&["--features", "ferrymq", "--bin", "request_reply"], "AHOY"),
        (&["--features", "ferrymq", "--bin", "plugin"], "1 done, 1 refused"),
        (
            &["--features", "ferrymq", "--bin", "embedded"],
            "orders has 1 stored message(s)\nreceived two anchors",
        ),
    ] {
        run(arguments, expected)?;
    }
    cargo(&["test", "--quiet", "--features", "ferrymq", "--test", "test_fixture"]).run()
}

/// Commits the working tree to a repository of its own, and gives that one's URL.
fn publish(workspace: &Workspace, tools: &Tools) -> Result<String> {
    let repository = workspace.target.join("outside.git");
    if repository.exists() {
        fs::remove_dir_all(&repository)?;
    }
    tools.command("git").args(["init", "--quiet", "--bare"]).arg(&repository).run()?;
    let git = |arguments: &[&str]| {
        let mut git = tools.command("git");
        git.current_dir(&workspace.root).env("GIT_DIR", &repository);
        git.env("GIT_WORK_TREE", &workspace.root).env("GIT_CONFIG_GLOBAL", "/dev/null");
        // The same files make the same commit, which Cargo need not build again.
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "xtask").env(format!("GIT_{role}_EMAIL"), "");
            git.env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        git.args(arguments).run()
    };
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--message", "The working tree"])?;
    Ok(format!("file://{}", repository.display()))
}

fn create(workspace: &Workspace, project: &Path, url: &str) -> Result<()> {
    fs::write(project.join("Cargo.toml"), MANIFEST.replace("@url@", &format!("{url:?}")))?;
    fs::copy(workspace.root.join("Cargo.lock"), project.join("Cargo.lock"))?;
    fs::create_dir_all(project.join("src/bin"))?;
    let examples = workspace.root.join("examples");
    for name in ["hello_world.rs", "request_reply.rs", "embedded.rs", "plugin.rs"] {
        fs::copy(examples.join(name), project.join("src/bin").join(name))?;
    }
    fs::create_dir(project.join("tests"))?;
    fs::copy(examples.join("test_fixture.rs"), project.join("tests/test_fixture.rs"))?;
    Ok(())
}

/// A `ferrymq run` that ends with this.
struct Broker(Child);

impl Broker {
    fn start(binary: &Path, directory: &Path) -> Result<(Self, String)> {
        let file = directory.join("ferrymq.toml");
        fs::write(&file, "persistent = false\n[[listener]]\nuri = 'tcp://127.0.0.1:0'\n")?;
        let mut command = tethered(binary);
        command.args(["run", "--admin", "off", "--config"]).arg(file).stdout(Stdio::piped());
        let mut broker = Self(command.spawn().context("cannot start the broker")?);
        let log = BufReader::new(broker.0.stdout.as_mut().context("the broker has no output")?);
        let url = log.lines().map_while(Result::ok).find_map(|line| {
            Some(line.split_once("listening on ")?.1.split(' ').next()?.to_owned())
        });
        Ok((broker, url.context("the broker ended as it started")?))
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
