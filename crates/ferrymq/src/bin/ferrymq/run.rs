//! `ferrymq run`: the embedded broker, until a signal stops it.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing::warn;

use crate::Outcome;
use crate::connecting::Interruption;
use crate::source::Source;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    source: Source,
}

pub async fn run(Arguments { source }: Arguments) -> Outcome {
    let mut interruption = Interruption::listen()?;

    let broker = source.builder().stop_on_signal(false).build()?;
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
