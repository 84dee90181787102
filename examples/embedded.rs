//! Runs a persistent broker inside the program. A message outlives its restart.
//!
//! `cargo run --example embedded`

use ferrymq::Broker;
use ferrymq::client::{Destination, Message};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let directory = tempfile::tempdir()?;
    let broker = Broker::builder()
        .name("shop")
        .data_directory(directory.path())
        .memory_limit(64 << 20)
        .connector("tcp://127.0.0.1:0")
        .start()
        .await?;
    println!("other programs connect to {}", broker.url());

    // This program needs no socket.
    let factory = ferrymq::connection_factory("vm://shop?create=false")?;
    let orders = Destination::queue("orders");
    let connection = factory.connect().await?;
    connection.session().await?.send(&orders, Message::text("two anchors")).await?;
    connection.close().await?;

    broker.stop().await?;
    broker.start().await?;

    for queue in broker.statistics().await?.destinations {
        println!("{} has {} stored message(s)", queue.name, queue.stored_messages);
    }
    let connection = factory.connect().await?;
    let order = connection.session().await?.consumer(&orders).await?.receive().await?;
    println!("received {}", order.as_text().unwrap_or_default());
    connection.close().await?;
    Ok(broker.stop().await?)
}
