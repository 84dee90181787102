//! The `ferrymq` command.

mod data;
mod run;

use std::process::ExitCode;

use clap::Parser;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// A fast, durable message broker for Apache ActiveMQ clients.
#[derive(Parser)]
#[command(name = "ferrymq", version)]
enum Command {
    /// Runs the broker until SIGTERM or Ctrl-C.
    Run(run::Arguments),

    /// Checks, lists, copies, compacts or repairs the stored messages.
    Data(data::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(arguments) => block_on(run::run(arguments)),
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

fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime
        .map_err(|cause| format!("cannot start: {cause}; check the limit on open files"))?
        .block_on(command)
}
