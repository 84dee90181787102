//! `ferrymq perf`: puts a load on any OpenWire broker, and reports its rate and latency.

mod load;
mod tally;

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::time::Duration;

use ferrymq::client::{Acknowledge, Connection, Destination};
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::load::Load;
use crate::Outcome;
use crate::connecting::{Broker, Interruption, duration};
use crate::printer::write_out;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// Once sending has ended, the run fails if nothing is confirmed or received for this long.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Arguments {
    /// A queue's name, or topic://NAME. It stops at a message that is not its own, and leaves that.
    #[arg(value_name = "QUEUE", default_value = "ferrymq.perf")]
    destination: Destination,

    /// Each has its own connection.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    producers: u32,

    /// Each has its own connection. With 0, the messages stay in the queue.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(0..=1000))]
    consumers: u32,

    /// The size of each body.
    #[arg(long, value_name = "BYTES", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(load::STAMP_BYTES as i64..=100 << 20))]
    size: u32,

    /// How long to send. [default: 10s, unless there is a --count]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    duration: Option<Duration>,

    /// Stops after this many messages.
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,

    /// Messages per second in all. Latency then counts from when each was due. [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,

    /// How many sends each producer may have unconfirmed; with 1, each send blocks.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1024))]
    window: u32,

    /// Sends messages that are not stored.
    #[arg(long)]
    non_persistent: bool,

    #[command(flatten)]
    broker: Broker,
}

pub async fn run(arguments: Arguments) -> Outcome {
    let (mut connections, mut consumers, mut producers) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..arguments.consumers {
        let connection = arguments.broker.connect().await?;
        let session = connection.session_with(Acknowledge::Client).await?;
        consumers.push(session.consumer(&arguments.destination).await?);
        connections.push(connection);
    }
    for _ in 0..arguments.producers {
        let connection = arguments.broker.connect().await?;
        producers.push(connection.session().await?.producer(&arguments.destination).await?);
        connections.push(connection);
    }

    let load = Arc::new(Load::new(&arguments));
    let (mut sending, mut receiving) = (JoinSet::new(), JoinSet::new());
    consumers.into_iter().for_each(|it| _ = receiving.spawn(Arc::clone(&load).consume(it)));
    producers.into_iter().for_each(|it| _ = sending.spawn(Arc::clone(&load).produce(it)));
    let mut outcome = watch(&load, &mut sending, &mut receiving).await;
    if outcome.is_ok() {
        let summary = load.tally().summary(arguments.size);
        outcome = write_out(summary.as_bytes()).await.map(drop);
    }
    sending.shutdown().await;
    receiving.shutdown().await;
    outcome.and(close(connections).await)
}

async fn watch(
    load: &Load,
    sending: &mut JoinSet<Outcome>,
    receiving: &mut JoinSet<Outcome>,
) -> Outcome {
    let (mut interruption, mut progress) = (Interruption::listen()?, ProgressLine::new());
    let mut ticks = tokio::time::interval_at(Instant::now() + PROGRESS_INTERVAL, PROGRESS_INTERVAL);
    let mut is_interrupted = false;
    while !(sending.is_empty() && load.has_all_arrived()) {
        tokio::select! {
            Some(ended) = sending.join_next() => ended??,
            Some(ended) = receiving.join_next() => ended??,
            () = load.all_arrived(), if sending.is_empty() => {}
            _ = ticks.tick() => {
                let line = load.tally().progress();
                progress.show(&line);
                if load.is_sending_over() && load.tally().idle_time() >= PATIENCE {
                    return Err(load.shortfall().into());
                }
            }
            () = interruption.wait() => {
                if std::mem::replace(&mut is_interrupted, true) {
                    return Err(load.shortfall().into());
                }
                load.stop_sending();
            }
        }
    }
    Ok(())
}

async fn close(connections: Vec<Connection>) -> Outcome {
    let mut closing = JoinSet::new();
    connections.into_iter().for_each(|it| _ = closing.spawn(async move { it.close().await }));
    Ok(closing.join_all().await.into_iter().collect::<Result<(), _>>()?)
}

/// On a terminal, each line replaces the last.
pub struct ProgressLine {
    is_terminal: bool,
}

impl ProgressLine {
    const ERASE: &str = "\r\x1b[K";

    pub fn new() -> Self {
        Self { is_terminal: std::io::stderr().is_terminal() }
    }

    pub fn show(&mut self, line: &str) {
        let (before, after) = if self.is_terminal { (Self::ERASE, "") } else { ("", "\n") };
        // The run goes on if nobody watches.
        let _ = write!(std::io::stderr(), "{before}{line}{after}");
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.is_terminal {
            self.show("");
        }
    }
}
