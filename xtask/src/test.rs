//! The one test command: every check in turn, the quickest first, up to the first failure.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::command::Run;
use crate::interop::{self, Suite};
use crate::tools::{self, Tools};
use crate::workspace::Workspace;
use crate::{client, fuzz, layering, outside, scripts, webassembly};

/// The broker and client of each interop run, and the tests if it is not all of them.
const QUICK_RUNS: &[(&str, &str, Option<&str>)] = &[
    ("ferrymq", "current", Some(ALL_BUT_THE_SLOWEST)),
    ("ferrymq", "5", Some(SAMPLE)),
    ("ferrymq", "qpid", Some(AMQP_ON_FERRYMQ)),
    ("classic", "current", Some(SAMPLE)),
    ("artemis", "qpid", Some(AMQP_ON_ARTEMIS)),
    ("ferrymq", "artemis", Some(CORE_ON_FERRYMQ)),
    ("artemis", "artemis", Some(CORE_ON_ARTEMIS)),
];
const FULL_RUNS: &[(&str, &str, Option<&str>)] = &[
    ("ferrymq", "current", None),
    ("ferrymq", "5", None),
    ("ferrymq", "qpid", None),
    ("classic", "current", None),
    ("classic", "5", None),
    ("artemis", "qpid", None),
    ("ferrymq", "artemis", None),
    ("artemis", "artemis", None),
];
/// FerryMQ on each database, with the current client.
const DATABASES: [&str; 2] = ["postgres", "mariadb"];
const ON_A_DATABASE: &str = "LedgerTest,TransactionTest,XaOutcomeTest";
/// Those mostly wait for a time limit or for the clock, or repeat the table of rights.
const ALL_BUT_THE_SLOWEST: &str = "**/*Test,!FailWhenFullTest,!CronTest,!UdpFailureTest,!MaskedPasswordTest,\
                                   !ArtemisCertificateAccessTest,!ArtemisLdapAccessTest";
const SAMPLE: &str = "**/delivery/*Test,**/messages/*Test,GrammarTest,StompConnectionTest,TcpTest,\
                      XaOutcomeTest,ClassicAccessTest";
const AMQP_ON_FERRYMQ: &str = "**/amqp/**/*Test,**/delivery/*Test,**/messages/*Test,**/subscriptions/*Test,\
                               **/addresses/*Test,**/trace/*Test,ArtemisAccessTest,WebAssemblyTest";
const AMQP_ON_ARTEMIS: &str =
    "**/amqp/proton/*Test,SettlementTest,BodyTest,HeaderTest,TransactionTest";
const CORE_ON_FERRYMQ: &str = "**/core/*Test,**/delivery/*Test,**/messages/*Test,**/subscriptions/*Test,\
                               **/destinations/*Test,**/trace/*Test,GrammarTest,ArtemisAccessTest";
const CORE_ON_ARTEMIS: &str =
    "CoreApiTest,CoreManagementTest,StreamingTest,TransactionTest,ArtemisAccessTest";

#[derive(clap::Args)]
pub struct Options {
    /// Test a release build, with the long tests at full length, and every client against each broker that speaks its protocol
    #[arg(long)]
    full: bool,
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let started = Instant::now();
    let tools = step("Install what is missing", || {
        tools::install_rust_linters(workspace)?;
        Tools::install(
            workspace,
            &[
                interop::NEEDS,
                scripts::NEEDS,
                &[&tools::SHELLCHECK, &tools::GIT, &tools::PROMETHEUS],
            ]
            .concat(),
        )
    })?;

    step("Formatting", || workspace.cargo().args(["fmt", "--all", "--check"]).run())?;
    step("Clippy", || {
        let arguments = ["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"];
        workspace.cargo().args(arguments).run()?;
        // This target needs Java, so it is not among those that Cargo picks by itself.
        let arguments = ["clippy", "--workspace", "--test", "java", "--", "-D", "warnings"];
        workspace.cargo().args(arguments).run()
    })?;
    step("The WebAssembly example: lint", || webassembly::lint(workspace))?;
    step("Layering", || layering::check(workspace))?;
    step("Shell scripts", || {
        let scripts = [
            ".ci/run",
            "interop/databases/database.sh",
            "crates/ferrymq/src/bin/ferrymq/create/templates/launcher.sh",
        ];
        tools.command("shellcheck").args(scripts).run()
    })?;
    step("Clients in other languages: build and lint", || {
        scripts::prepare_and_lint(workspace, &tools)
    })?;
    step("Rust tests", || {
        let mut cargo = workspace.cargo();
        cargo.env("PATH", tools.path()).envs(options.full.then_some(("FERRYMQ_TEST_FULL", "1")));
        cargo.args(["test", "--workspace"]).run()
    })?;

    if options.full {
        step("Fuzz targets, briefly", || fuzz::run(workspace, &fuzz::Options::brief()))?;
    }

    step("Rust client: build its Java peers", || client::build_peers(&tools))?;
    for broker in client::BROKERS {
        let title = format!("Rust client: broker {broker}");
        step(&title, || client::test(workspace, &tools, broker, None))?;
    }

    // An optimized build would take a quarter of the quick run. The Rust tests have left this one.
    let binary = match options.full {
        true => step("Release build", || workspace.build_release())?,
        false => workspace.binary("debug"),
    };
    step("Examples, outside the checkout", || {
        outside::check(workspace, &tools, &binary, options.full)
    })?;
    for broker in if options.full { &client::BROKERS[..] } else { &["ferrymq"] } {
        let title = format!("Clients in other languages: broker {broker}");
        step(&title, || scripts::test(workspace, &tools, broker, &binary, None))?;
    }
    for &(broker, client, pattern) in if options.full { FULL_RUNS } else { QUICK_RUNS } {
        let suite = Suite {
            broker,
            client,
            store: "journal",
            binary: Some(&binary),
            pattern,
            full: options.full,
        };
        step(&format!("Interop: broker {broker}, client {client}"), || {
            suite.run(workspace, &tools)
        })?;
    }

    for store in DATABASES {
        let (binary, full) = (Some(&*binary), options.full);
        let pattern = (!full).then_some(ON_A_DATABASE);
        let suite = Suite { broker: "ferrymq", client: "current", store, binary, pattern, full };
        step(&format!("Interop: FerryMQ on {store}"), || suite.run(workspace, &tools))?;
    }

    step("Benchmark lint and unit tests", || tools.maven("bench").arg("test").run())?;
    #[cfg(target_os = "linux")]
    step("Benchmark smoke run", || {
        crate::bench::run(workspace, &crate::bench::Options::smoke(binary))
    })?;

    println!("\nEverything passed in {:.0} s.", started.elapsed().as_secs_f64());
    Ok(())
}

fn step<T>(title: &str, action: impl FnOnce() -> Result<T>) -> Result<T> {
    println!("\n==> {title}");
    let started = Instant::now();
    let outcome = action();
    let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
    println!("<== {title}: {verdict} in {:.1} s", started.elapsed().as_secs_f64());
    outcome.with_context(|| format!("step '{title}'"))
}
