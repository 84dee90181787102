//! One task answers requests, and another asks.
//!
//! `cargo run --example request_reply`

use std::time::Duration;

use ferrymq::client::{Connection, Destination, Message, Result};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // The first connection starts a broker, and the last to close stops it.
    let factory = ferrymq::connection_factory("vm://localhost?broker.persistent=false")?;
    let (server, client) = (factory.connect().await?, factory.connect().await?);
    tokio::spawn(shout_back(server.clone()));

    let requestor = client.requestor(Destination::queue("shout")).await?;
    let reply = requestor.request(Message::text("ahoy"), Duration::from_secs(30)).await?;
    println!("{}", reply.as_text().unwrap_or_default());

    client.close().await?;
    server.close().await
}

async fn shout_back(connection: Connection) -> Result<()> {
    let session = connection.session().await?;
    let mut requests = session.consumer(Destination::queue("shout")).await?;
    loop {
        let request = requests.receive().await?;
        let answer = request.as_text().unwrap_or_default().to_uppercase();
        session.reply(&request, Message::text(answer)).await?;
    }
}
