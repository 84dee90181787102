//! The `ferrymq` command.

mod check;
mod config;
mod connecting;
mod data;
mod perf;
mod printer;
mod receive;
mod run;
mod send;
mod source;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// A fast, durable message broker for Apache ActiveMQ clients.
#[derive(Parser)]
#[command(name = "ferrymq", version)]
enum Command {
    /// Runs the broker until SIGTERM or Ctrl-C.
    Run(run::Arguments),

    /// Lists what a configuration sets, and all that would keep the broker from running with it.
    Check(check::Arguments),
    /// Shows the settings in force, converts them to TOML, or describes that format.
    #[command(subcommand)]
    Config(config::Command),
    /// Sends a message, or each line of the standard input.
    Send(send::Arguments),

    /// Takes messages from a queue or a topic and prints them, until Ctrl-C or a limit.
    Receive(receive::Arguments),

    /// Prints a queue's messages, and leaves them there.
    Browse(receive::Selection),

    /// Sends and receives as fast as it may, and reports the rate and the latency.
    Perf(perf::Arguments),

    /// Checks, lists, copies, compacts or repairs the stored messages.
    Data(data::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => block_on(std::io::stdout, run::run(arguments)),
        Command::Check(arguments) => match check::run(arguments) {
            Ok(code) => return code,
            Err(error) => Err(error),
        },
        Command::Config(command) => config::run(command),
        Command::Send(arguments) => block_on(std::io::stderr, send::run(arguments)),
        Command::Receive(arguments) => block_on(std::io::stderr, receive::receive(arguments)),
        Command::Browse(arguments) => block_on(std::io::stderr, receive::browse(arguments)),
        Command::Perf(arguments) => block_on(std::io::stderr, perf::run(arguments)),
        Command::Data(arguments) => return data::run(arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn block_on<W: Write + 'static>(log: fn() -> W, command: impl Future<Output = Outcome>) -> Outcome {
    // A log that cannot be written must not take the broker down with it.
    tracing_subscriber::fmt().with_writer(log).with_target(false).log_internal_errors(false).init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime =
        runtime.map_err(|cause| format!("cannot start: {cause}; check the limit on open files"))?;
    let outcome = runtime.block_on(command);
    // A read of the standard input may never return.
    runtime.shutdown_background();
    outcome
}
