//! The `ferrymq` command.

mod check;
mod config;
mod connecting;
mod create;
mod data;
mod hangup;
mod help;
mod instance;
mod log;
mod manage;
mod perf;
mod printer;
mod receive;
mod run;
mod send;
mod source;
mod systemd;
mod user;

use std::fmt::Display;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::FromArgMatches;
use ferrymq_config::{LogSettings, Origin};

use crate::instance::{Instance, control, detach};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A fast, durable message broker for Apache ActiveMQ clients.
#[derive(clap::Parser)]
#[command(name = "ferrymq", version)]
struct CommandLine {
    /// The instance to act on. DIR/bin/ferrymq gives this by itself.
    #[arg(long, global = true, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    #[arg(display_order = 100)]
    instance: Option<PathBuf>,

    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Runs the broker until SIGTERM or Ctrl-C.
    Run(run::Arguments),

    /// Lists what a configuration sets, and all that would keep the broker from running with it.
    Check(check::Arguments),

    /// Shows the settings in force, converts them to TOML, or describes that format.
    #[command(subcommand)]
    Config(config::Command),

    /// Makes an instance: a directory with a broker's configuration, data, logs and systemd unit.
    Create(create::Arguments),

    /// Runs an instance in the background, and returns once it is ready.
    Start(run::Arguments),

    /// Stops an instance, and waits until it has.
    Stop(control::Stop),

    /// Checks an instance's configuration, and then stops and starts it.
    Restart(run::Restart),

    /// Says whether an instance runs, and where it listens.
    ///
    /// Exits with 0 if it runs, 1 if it has died, 3 if it is stopped, and 4 if that is not known.
    Status,

    /// Sends a message, or each line of the standard input.
    Send(send::Arguments),

    /// Takes messages from a queue or a topic and prints them, until Ctrl-C or a limit.
    Receive(receive::Arguments),

    /// Prints a queue's messages, and leaves them there.
    Browse(receive::Selection),

    /// Sends and receives as fast as it may, and reports the rate and the latency.
    Perf(perf::Arguments),

    #[command(flatten)]
    Manage(manage::Command),

    /// Checks, lists, copies, compacts or repairs the stored messages.
    Data(data::Arguments),

    /// Adds, removes or lists users, or changes a password.
    #[command(subcommand)]
    User(user::Command),

    /// Prints a script with which a shell completes these commands.
    Completions {
        /// The shell that will read it.
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let mut words = Vec::from_iter(std::env::args_os());
    let is_detached = words.get(1).is_some_and(|word| word == detach::MARK);
    is_detached.then(|| words.remove(1));
    let CommandLine { instance, command } =
        CommandLine::from_arg_matches(&help::command().get_matches_from(words))
            .unwrap_or_else(|error| error.exit());
    let instance = instance.as_deref();
    let required = || Instance::required(instance);

    let serve = |arguments| {
        log::install();
        let outcome = block_on(run::run(arguments, is_detached));
        outcome.inspect_err(|error| log::last_words(&error.to_string()))
    };
    let outcome = match command {
        Command::Start(start) | Command::Restart(run::Restart { start, .. }) if is_detached => {
            detach::leave_session();
            serve(start)
        }
        Command::Run(arguments) => serve(arguments),
        Command::Check(arguments) => {
            return check::run(arguments).unwrap_or_else(|error| fail(&error, 1));
        }
        Command::Config(command) => config::run(command),
        Command::Create(arguments) => create::run(arguments),
        Command::Start(_) => required().and_then(|it| detach::start(&it, None)),
        Command::Stop(arguments) => required().and_then(|it| control::stop(&it, &arguments)),
        Command::Restart(arguments) => required().and_then(|it| run::restart(arguments, &it)),
        Command::Status => return control::status(instance),
        Command::Send(arguments) => as_client(send::run(arguments)),
        Command::Receive(arguments) => as_client(receive::receive(arguments)),
        Command::Browse(arguments) => as_client(receive::browse(arguments)),
        Command::Perf(arguments) => as_client(perf::run(arguments)),
        Command::Manage(command) => as_client(manage::run(command)),
        Command::User(command) => user::run(command),
        Command::Data(arguments) => return data::run(arguments),
        Command::Completions { shell } => help::print_completions(shell),
    };
    log::flush();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_detached => {
            detach::report_failure(&error.to_string());
            ExitCode::FAILURE
        }
        Err(error) => fail(&error, 1),
    }
}

fn fail(error: &dyn Display, code: u8) -> ExitCode {
    let _ = writeln!(std::io::stderr(), "error: {error}");
    code.into()
}

fn warn(warning: impl Display) {
    let _ = writeln!(std::io::stderr(), "warning: {warning}");
}

fn as_client(command: impl Future<Output = Outcome>) -> Outcome {
    log::open(&LogSettings::default(), &Origin::default(), log::Console::Error, "")?;
    block_on(command)
}

fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|cause| format!("cannot start: {cause}; check the limit on open files"))?;
    let outcome = runtime.block_on(command);
    // A read of the standard input may never return.
    runtime.shutdown_background();
    outcome
}
