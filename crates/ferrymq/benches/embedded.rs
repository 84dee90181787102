//! How long an embedded broker takes to start in memory, pass one message, and stop.
//!
//! `cargo bench --bench embedded`. Under `cargo test` it runs a few rounds, and only checks them.

use std::error::Error;
use std::time::{Duration, Instant};

use ferrymq::Broker;
use ferrymq::client::{Destination, Message};

const TARGET: Duration = Duration::from_millis(10);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let is_measured = std::env::args().any(|argument| argument == "--bench");
    let rounds = if is_measured { 1000 } else { 2 };
    println!(
        "| Connection | First, ms | Median, ms | p99, ms | Longest, ms |\n|---|---|---|---|---|"
    );
    for connector in [None, Some("tcp://127.0.0.1:0")] {
        let mut times: Vec<Duration> = Vec::new();
        for _ in 0..rounds {
            let started = Instant::now();
            live_once(connector).await?;
            times.push(started.elapsed());
        }
        let first = times[0];
        times.sort();
        let figures = [first, times[rounds / 2], times[rounds * 99 / 100], times[rounds - 1]];
        let shown = figures.map(|time| format!("{:.2}", time.as_secs_f64() * 1000.0)).join(" | ");
        println!("| {} | {shown} |", connector.map_or("vm", |_| "tcp"));
        if is_measured && figures[1] >= TARGET {
            return Err(format!("the median misses the target of {TARGET:?}").into());
        }
    }
    Ok(())
}

async fn live_once(connector: Option<&str>) -> Result<(), Box<dyn Error>> {
    let builder = Broker::builder().persistent(false);
    let broker = connector.into_iter().fold(builder, ferrymq::Builder::connector).start().await?;
    let connection = ferrymq::connection_factory(&broker.url())?.connect().await?;
    let (session, queue) = (connection.session().await?, Destination::queue("Q"));
    session.send(&queue, Message::text("hello")).await?;
    let message = session.consumer(&queue).await?.receive().await?;
    assert_eq!(message.as_text(), Some("hello"));
    connection.close().await?;
    Ok(broker.stop().await?)
}
