//! The `ferrymq` command.

mod data;
mod destinations_file;
mod listening;
mod run;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ferrymq_config::{AdminFlag, Overrides};

/// A fast, durable message broker for Apache ActiveMQ clients.
#[derive(Parser)]
#[command(name = "ferrymq", version)]
enum Command {
    /// Runs the broker until SIGTERM or Ctrl-C.
    Run {
        /// A ferrymq.toml or an activemq.xml. Without one, listens on tcp://localhost:61616.
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,

        /// Where to store messages, whatever the file says. [default: data]
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,

        /// Where to serve /healthz, whatever the file says. [default: 127.0.0.1:8161]
        #[arg(long, value_name = "HOST:PORT|off")]
        admin: Option<AdminFlag>,
    },

    /// Checks, lists, copies, compacts or repairs the stored messages.
    Data(data::Arguments),
}

fn main() -> ExitCode {
    let (config, data, admin) = match Command::parse() {
        Command::Run { config, data, admin } => (config, data, admin),
        Command::Data(arguments) => return data::run(arguments),
    };
    // A log that cannot be written must not take the broker down with it.
    tracing_subscriber::fmt().with_target(false).log_internal_errors(false).init();
    match run::run(config.as_deref(), &Overrides { data, admin }) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
