//! `ferrymq send`.

use std::collections::VecDeque;
use std::time::Duration;

use ferrymq::client::{Confirmation, Destination, Message, Producer, Value};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::Outcome;
use crate::connecting::{Broker, duration};

/// No frame can be larger.
const MAX_BODY_BYTES: u64 = 1 << 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// A queue's name, or topic://NAME.
    #[arg(value_name = "QUEUE")]
    destination: Destination,

    /// The body. Without it, each line of the standard input that is not empty is a message.
    text: Option<String>,

    /// Sends all of the standard input as one message.
    #[arg(long, conflicts_with = "text")]
    whole: bool,

    /// Sends bytes messages, which need not be UTF-8.
    #[arg(long)]
    bytes: bool,

    /// Sets a property; may be repeated. TYPE is string, which is the default, int, long, double or bool.
    #[arg(long = "property", short, value_name = "NAME[:TYPE]=VALUE", value_parser = property)]
    properties: Vec<(String, Value)>,

    /// From 0 to 9.
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(0..=9))]
    priority: u8,

    /// Lets the messages expire after this long, such as 30s or 2h.
    #[arg(long, value_name = "TIME", value_parser = duration)]
    ttl: Option<Duration>,

    /// Has the broker's scheduler hold the messages back for this long.
    #[arg(long, value_name = "TIME", value_parser = duration)]
    delay: Option<Duration>,

    /// Sets JMSCorrelationID.
    #[arg(long, value_name = "ID")]
    correlation_id: Option<String>,

    /// Sets JMSXGroupID: a queue gives all messages of a group to one consumer.
    #[arg(long, value_name = "ID")]
    group_id: Option<String>,

    /// Lets a restart of the broker lose the messages.
    #[arg(long)]
    non_persistent: bool,

    #[command(flatten)]
    broker: Broker,
}

pub async fn run(arguments: Arguments) -> Outcome {
    let connection = arguments.broker.connect().await?;
    let producer = connection.session().await?.producer(&arguments.destination).await?;
    if let Some(text) = &arguments.text {
        producer.send(arguments.message(text.clone().into_bytes())?).await?;
    } else if arguments.whole {
        let mut body = Vec::new();
        tokio::io::stdin()
            .take(MAX_BODY_BYTES + 1)
            .read_to_end(&mut body)
            .await
            .map_err(unreadable)?;
        producer.send(arguments.message(body)?).await?;
    } else {
        send_lines(&arguments, &producer).await?;
    }
    Ok(connection.close().await?)
}

/// It stops reading at the first failure, and says what has become of the lines around it.
async fn send_lines(arguments: &Arguments, producer: &Producer) -> Outcome {
    let mut input = BufReader::with_capacity(64 << 10, tokio::io::stdin());
    let mut unconfirmed: VecDeque<(u64, Confirmation)> = VecDeque::new();
    let (mut line, mut number, mut confirmed_count) = (Vec::new(), 0, 0);
    let (mut is_reading, mut failure) = (true, None);
    while is_reading || !unconfirmed.is_empty() {
        let mut limited = (&mut input).take(MAX_BODY_BYTES + 3 - line.len() as u64);
        let (at, outcome): (u64, Outcome) = tokio::select! {
            biased;
            Some((at, answer)) = async { let (at, it) = unconfirmed.front_mut()?; Some((*at, it.await)) } => {
                unconfirmed.pop_front();
                confirmed_count += u64::from(answer.is_ok());
                (at, answer.map(drop).map_err(Into::into))
            }
            read = limited.read_until(b'\n', &mut line), if is_reading => {
                number += 1;
                is_reading = line.ends_with(b"\n");
                let sent = async {
                    read.map_err(unreadable)?;
                    let body = without_line_marks(std::mem::take(&mut line), number == 1);
                    if !body.is_empty() {
                        let message = arguments.message(body)?;
                        unconfirmed.push_back((number, producer.send_pipelined(message).await?));
                    }
                    Ok(())
                };
                (number, sent.await)
            }
        };
        if let Err(cause) = outcome {
            is_reading = false;
            failure = failure.into_iter().chain([(at, cause)]).min_by_key(|(at, _)| *at);
        }
    }
    let Some((at, cause)) = failure else { return Ok(()) };
    let fate = format!(
        "the broker confirmed {confirmed_count} message(s), those of all earlier lines included"
    );
    Err(format!("line {at}: {cause}; {fate}").into())
}

fn without_line_marks(mut line: Vec<u8>, is_first: bool) -> Vec<u8> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    if line.pop_if(|last| *last == b'\n').is_some() {
        line.pop_if(|last| *last == b'\r');
    }
    if is_first && line.starts_with(BYTE_ORDER_MARK) {
        line.drain(..BYTE_ORDER_MARK.len());
    }
    line
}

fn unreadable(cause: std::io::Error) -> String {
    format!("cannot read the standard input: {cause}")
}

impl Arguments {
    fn message(&self, body: Vec<u8>) -> Outcome<Message> {
        let mut message = if body.len() as u64 > MAX_BODY_BYTES {
            return Err("the message is larger than 1 GiB; split it".into());
        } else if self.bytes {
            Message::bytes(body)
        } else {
            Message::text(
                String::from_utf8(body).map_err(|_| "the input is not UTF-8; add --bytes")?,
            )
        };
        message.properties_mut().extend(self.properties.iter().cloned());
        message = self.ttl.into_iter().fold(message, Message::with_time_to_live);
        message = self.delay.into_iter().fold(message, Message::with_delay);
        message = self.correlation_id.iter().fold(message, Message::with_correlation_id);
        message = self.group_id.iter().fold(message, Message::with_group_id);
        Ok(message.with_priority(self.priority).with_persistent(!self.non_persistent))
    }
}

fn property(text: &str) -> Result<(String, Value), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, or NAME:TYPE=VALUE")?;
    let (name, kind) = name.rsplit_once(':').unwrap_or((name, "string"));
    // As a property it would be sent, and have no effect.
    if name == "JMSXGroupID" {
        return Err("that is a header; write --group-id ID".into());
    }
    let value = match kind {
        "string" => Some(Value::from(value)),
        "int" => value.parse().ok().map(Value::Int),
        "long" => value.parse().ok().map(Value::Long),
        "double" => value.parse().ok().map(Value::Double),
        "bool" => value.parse().ok().map(Value::Bool),
        _ => return Err("its type is not known; write string, int, long, double or bool".into()),
    };
    Ok((name.to_owned(), value.ok_or(format!("its value is not of the type {kind}"))?))
}
