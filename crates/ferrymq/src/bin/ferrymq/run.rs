//! `ferrymq run`: the embedded broker, until a signal stops it.

use std::path::PathBuf;

use ferrymq::{Broker, Builder};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::warn;

use crate::Outcome;
use crate::connecting::Interruption;

#[derive(clap::Args)]
pub struct Arguments {
    /// A ferrymq.toml, activemq.xml or broker.xml. Without one, listens on tcp://localhost:61616.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Where to store messages, whatever the file says. [default: data]
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,

    /// Where to serve /healthz, whatever the file says. [default: 127.0.0.1:8161]
    #[arg(long, value_name = "HOST:PORT|off")]
    admin: Option<String>,
}

pub async fn run(Arguments { config, data, admin }: Arguments) -> Outcome {
    let mut interruption = Interruption::listen()?;

    let mut builder = config.map_or_else(Broker::builder, Builder::from_file);
    builder = data.into_iter().fold(builder, Builder::data_directory);
    builder = admin.into_iter().fold(builder, Builder::admin);
    let broker = builder.default_ports().stop_on_signal(false).build()?;
    raise_open_file_limit();
    broker.start_in_background();

    tokio::select! {
        () = interruption.wait() => broker.stop().await?,
        _ = broker.wait_until_stopped() => {}
    }
    Ok(broker.wait_until_stopped().await?)
}

/// Each connection takes a file descriptor, and the usual soft limit is 1,024.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    if current != maximum
        && let Err(cause) = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })
    {
        let current = current.unwrap_or(u64::MAX);
        warn!("cannot raise the open-file limit from {current}: {cause}; raise it with ulimit -n");
    }
}
