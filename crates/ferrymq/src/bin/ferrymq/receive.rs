//! `ferrymq receive` and `ferrymq browse`.

use std::pin::pin;
use std::time::Duration;

use ferrymq::client::{Acknowledge, Consumer, Destination, ErrorKind, Message};

use crate::Outcome;
use crate::connecting::{Broker, Interruption, duration};
use crate::printer::Printer;

/// How many messages are printed, and then acknowledged, at a time.
const BATCH: u64 = 100;
/// How long a batch that is being written out may take after an interruption.
const GRACE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Selection {
    /// A queue's name; for receive, also topic://NAME.
    #[arg(value_name = "QUEUE")]
    destination: Destination,

    /// Stops after this many messages.
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,

    /// Takes only the messages that match this JMS selector.
    #[arg(long)]
    selector: Option<String>,

    /// Prints each message as a line of JSON, with its headers and properties.
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    broker: Broker,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,

    /// Stops once no message has come for this long, such as 5s. Short of --count, that is an error.
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
}

pub async fn browse(
    Selection { destination, count, selector, json, broker }: Selection,
) -> Outcome {
    let (connection, mut printer) = (broker.connect().await?, Printer::new(json));
    let browser = connection.session().await?.browser(destination);
    let mut browser = browser.selector(selector.unwrap_or_default()).await?;
    let mut outcome = Ok(());
    for _ in 0..count.unwrap_or(u64::MAX) {
        match browser.next().await {
            Some(Ok(message)) => printer.add(&message),
            Some(Err(error)) if error.kind() == ErrorKind::UnreadableMessage => {
                eprintln!("warning: {error}");
            }
            end => {
                outcome = end.transpose().map(drop);
                break;
            }
        }
        if printer.is_full() && !printer.flush().await? {
            break;
        }
    }
    printer.flush().await?;
    outcome?;
    Ok(connection.close().await?)
}

/// A message is acknowledged only once it has been written out.
pub async fn receive(Arguments { selection, timeout }: Arguments) -> Outcome {
    let Selection { destination, count, selector, json, broker } = selection;
    let (connection, mut printer) = (broker.connect().await?, Printer::new(json));
    let wanted = count.unwrap_or(u64::MAX);
    let consumer = connection.session_with(Acknowledge::Client).await?.consumer(destination);
    let consumer = consumer.selector(selector.unwrap_or_default());
    let mut consumer = consumer.prefetch(wanted.min(4 * BATCH) as u32).await?;

    let (mut interruption, mut left) = (Interruption::listen()?, wanted);
    let receiving = async {
        while left > 0 {
            let batch = tokio::select! {
                biased;
                () = interruption.wait() => break,
                batch = take_batch(&mut consumer, &mut printer, left.min(BATCH), timeout) => batch?,
            };
            let Some((last, size)) = batch else {
                let shortfall =
                    format!("only {} of {wanted} message(s) came in time", wanted - left);
                return count.map_or(Ok(()), |_| Err(shortfall.into()));
            };
            left -= size;
            let mut settling = pin!(async {
                let is_written = printer.flush().await?;
                if is_written {
                    last.acknowledge().await?;
                }
                Outcome::Ok(is_written)
            });
            tokio::select! {
                is_written = &mut settling => if !is_written? { break },
                () = interruption.wait() => {
                    let stuck = "the output was cut short, and its last messages stay in the queue";
                    return tokio::time::timeout(GRACE, settling).await.map_err(|_| stuck)?.map(drop);
                }
            }
        }
        Outcome::Ok(())
    };
    let outcome = receiving.await;
    let closed = connection.close().await;
    outcome.and(closed.map_err(Into::into))
}

/// Waits for one message, and adds those that are already here. Gives the last, and their number.
async fn take_batch(
    consumer: &mut Consumer,
    printer: &mut Printer,
    most: u64,
    timeout: Option<Duration>,
) -> Outcome<Option<(Message, u64)>> {
    let (mut batch, mut limit) = (None, timeout.unwrap_or(Duration::MAX));
    for size in 1..=most {
        let Some(message) = next(consumer, limit).await? else { break };
        printer.add(&message);
        (batch, limit) = (Some((message, size)), Duration::ZERO);
        if printer.is_full() {
            break;
        }
    }
    Ok(batch)
}

async fn next(consumer: &mut Consumer, limit: Duration) -> Outcome<Option<Message>> {
    loop {
        match consumer.receive_timeout(limit).await {
            Err(error) if error.kind() == ErrorKind::UnreadableMessage => {
                eprintln!("warning: {error}")
            }
            outcome => return Ok(outcome?),
        }
    }
}
