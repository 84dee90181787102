//! The library, as a program that embeds the broker uses it. Each broker has a name of its own,
//! since the tests share a process and so a registry.

#![cfg(target_os = "linux")]

mod databases;
mod dialects;
mod failover;
mod in_process;
mod lifecycle;
mod plugins;
mod process;
mod reloading;
mod settings;
mod statistics;

use std::time::Duration;

use ferrymq::client::{Connection, Destination, Message};
use ferrymq::{Broker, Builder};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const ANY_PORT: &str = "tcp://127.0.0.1:0";

fn in_memory(name: &str) -> Builder {
    Broker::builder().name(name).persistent(false)
}

async fn send(connection: &Connection, text: &str) {
    let session = connection.session().await.unwrap();
    session.send(Destination::queue("Q"), Message::text(text)).await.unwrap();
}

async fn receive(connection: &Connection) -> String {
    let session = connection.session().await.unwrap();
    let mut consumer = session.consumer(Destination::queue("Q")).prefetch(1).await.unwrap();
    let message = consumer.receive_timeout(PATIENCE).await.unwrap().unwrap();
    consumer.close().await.unwrap();
    message.as_text().unwrap().to_owned()
}

async fn depth(broker: &Broker) -> u64 {
    broker.statistics().await.unwrap().queue("Q").map_or(0, |queue| queue.messages)
}

async fn connect(url: &str) -> ferrymq::client::Result<Connection> {
    ferrymq::connection_factory(url)?.connect().await
}
