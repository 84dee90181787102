//! The commands that manage a running broker, through the REST API of its admin port.

mod api;
mod clients;
pub mod examples;
mod listing;
mod messages;
mod operation;
mod port;
mod queue;
mod subjects;
mod text;
mod top;
mod why;

use std::io::{IsTerminal, Write};

use hyper::Method;
use serde_json::Value;

use self::api::{Api, Path};
use self::port::Port;
use crate::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Says what holds a queue's messages or its producers back, and what to do.
    Why(Alone<why::Arguments>),

    /// Shows the broker's figures and its fullest queues, live.
    Top(Alone<top::Arguments>),

    /// Lists, creates, pauses or empties queues, and searches, moves or retries their messages.
    Queue(Group<queue::Command>),

    /// Lists, creates or deletes addresses, and shows where they route to.
    Address(Group<subjects::Address>),

    /// Lists or deletes the subscriptions to topics.
    Subscription(Group<subjects::Subscription>),

    /// Lists or closes clients' connections.
    Connection(Group<clients::Connection>),

    /// Lists or closes consumers.
    Consumer(Group<clients::Consumer>),

    /// Lists producers.
    Producer(Group<clients::Producer>),

    /// Lists or deletes scheduled messages.
    Job(Group<subjects::Job>),

    /// Lists prepared XA transactions, and resolves them in their manager's place.
    Transaction(Group<subjects::Transaction>),

    /// Lists, follows or cancels the moves, retries, purges and counts that the broker runs.
    Operation(Group<operation::Command>),

    /// Shows how full a running broker's store is.
    Store(Port),
}

#[derive(clap::Args)]
pub struct Alone<A: clap::Args> {
    #[command(flatten)]
    arguments: A,
    #[command(flatten)]
    port: Port,
}

#[derive(clap::Args)]
pub struct Group<C: clap::Subcommand> {
    #[command(subcommand)]
    command: C,
    #[command(flatten)]
    port: Port,
}

/// For what cannot be undone.
#[derive(clap::Args)]
pub struct Consent {
    /// Does not ask first. Without a terminal, it is needed.
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(command: Command) -> Outcome {
    match command {
        Command::Why(it) => it.arguments.run(&it.port.open()?).await,
        Command::Top(it) => it.arguments.run(&it.port.open()?).await,
        Command::Queue(it) => it.command.run(&it.port.open()?).await,
        Command::Address(it) => it.command.run(&it.port.open()?).await,
        Command::Subscription(it) => it.command.run(&it.port.open()?).await,
        Command::Connection(it) => it.command.run(&it.port.open()?).await,
        Command::Consumer(it) => it.command.run(&it.port.open()?).await,
        Command::Producer(it) => it.command.run(&it.port.open()?).await,
        Command::Job(it) => it.command.run(&it.port.open()?).await,
        Command::Transaction(it) => it.command.run(&it.port.open()?).await,
        Command::Operation(it) => it.command.run(&it.port.open()?).await,
        Command::Store(port) => port.open()?.show(Path::new("store")).await,
    }
}

impl Consent {
    /// `deed` is as in "delete the queue 'orders'".
    fn ask(&self, api: &Api, deed: &str) -> Outcome {
        if self.yes {
            return Ok(());
        } else if !std::io::stdin().is_terminal() {
            return Err(format!("this would {deed}, and cannot be undone; add --yes").into());
        }
        write!(std::io::stderr(), "At {api}, {deed}? It cannot be undone. [y/N] ")?;
        let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err("nothing was changed".into()),
        }
    }

    /// `verb` is that of the question, and `done` that of the report.
    async fn destroy(&self, api: &Api, path: Path, [verb, done]: [&str; 2], what: &str) -> Outcome {
        self.ask(api, &format!("{verb} {what}"))?;
        api.change(Method::DELETE, path, None, &format!("{done} {what}")).await
    }
}

const DELETE: [&str; 2] = ["delete", "deleted"];
const CLOSE: [&str; 2] = ["close", "closing"];

impl Api {
    /// As JSON if that was asked for.
    async fn print(&self, value: &Value, plain: impl FnOnce() -> String) -> Outcome {
        let text = if self.wants_json { text::json_line(value) } else { plain() };
        crate::printer::write_out(text.as_bytes()).await.map(drop)
    }

    async fn show(&self, path: Path) -> Outcome {
        let found = self.get(path).await?;
        self.print(&found, || text::fields(&found)).await
    }

    async fn change(&self, method: Method, path: Path, body: Option<Value>, done: &str) -> Outcome {
        let answer = self.call(method, path, body).await?;
        let answer = if answer.is_null() { serde_json::json!({}) } else { answer };
        self.print(&answer, || format!("{done}\n")).await
    }
}
