//! A plugin that checks and changes payments on their way in, and counts those that are done.
//!
//! `cargo run --example plugin`

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ferrymq::plugin::{Connection, Consumer, Failure, Hooks, Message, Plugin, Refusal, Value};
use ferrymq::{Broker, client};

struct Payments {
    limit: i64,
    done: Arc<AtomicU64>,
}

impl Plugin for Payments {
    fn name(&self) -> &str {
        "payments"
    }

    fn hooks(&self) -> Hooks {
        Hooks::SEND | Hooks::ACKNOWLEDGE
    }

    fn message_sending(&self, sender: &Connection, message: &mut Message) -> Result<(), Refusal> {
        if message.destination().name() != "payments" {
            return Ok(());
        }
        let amount = message.property("amount").and_then(Value::to_integer);
        let amount = amount.ok_or_else(|| Refusal::new("a payment needs an amount"))?;
        if amount > self.limit {
            return Err(Refusal::new(format!("{amount} is over the limit of {}", self.limit)));
        }
        message.remove_property("card");
        message.set_property("came_by", sender.protocol());
        Ok(())
    }

    fn message_acknowledged(&self, message: &Message, _: Option<&Consumer>) -> Result<(), Failure> {
        if message.destination().name() == "payments" {
            self.done.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let done = Arc::new(AtomicU64::new(0));
    let plugin = Payments { limit: 1000, done: Arc::clone(&done) };
    let broker = Broker::builder().persistent(false).plugin(plugin).start().await?;

    let connection = broker.connect().await?;
    let (session, payments) = (connection.session().await?, client::Destination::queue("payments"));
    for amount in [5000, 40] {
        let payment = client::Message::text("two anchors").with_property("amount", amount);
        if let Err(error) = session.send(&payments, payment.with_property("card", "4111")).await {
            println!("{error}");
        }
    }
    let payment = session.consumer(&payments).await?.receive().await?;
    println!("received {:?}", payment.properties());
    connection.close().await?;

    let refusals = broker.statistics().await?.plugin("payments").map_or(0, |it| it.refusals);
    println!("{} done, {refusals} refused", done.load(Ordering::Relaxed));
    Ok(broker.stop().await?)
}
