//! Sends a message to a running broker, and receives it.
//!
//! `cargo run --example hello_world [URL]`, with FerryMQ, ActiveMQ Classic or Artemis running.

use ferrymq_client::{Destination, Message};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ferrymq_client::Result<()> {
    let url = std::env::args().nth(1).unwrap_or_else(|| "tcp://localhost:61616".to_owned());
    let connection = ferrymq_client::connect(url).await?;
    let session = connection.session().await?;
    let queue = Destination::queue("greetings");

    session.send(&queue, Message::text("Hello, world")).await?;

    let message = session.consumer(&queue).await?.receive().await?;
    println!("{}", message.as_text().unwrap_or_default());
    connection.close().await
}
