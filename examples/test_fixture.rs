//! Gives each test a broker of its own, which goes when the test ends.
//!
//! `cargo test --example test_fixture`

use ferrymq::client::{Acknowledge, Connection, Destination, Message, Result};

/// The code under test: bills one order, in a transaction.
pub async fn bill_next_order(connection: &Connection) -> Result<()> {
    let session = connection.session_with(Acknowledge::Transacted).await?;
    let mut orders = session.consumer(Destination::queue("orders")).await?;
    let order = orders.receive().await?;
    let invoice = format!("invoice for {}", order.as_text().unwrap_or_default());
    session.send(Destination::queue("invoices"), Message::text(invoice)).await?;
    session.commit().await?;
    session.close().await
}

#[cfg(test)]
mod tests {
    use ferrymq::Broker;

    use super::*;

    /// It has no port, file or name that tests running at once could share.
    async fn broker_with_order(order: &str) -> (Broker, Connection) {
        let broker = Broker::builder().persistent(false).io_threads(1).start().await.unwrap();
        let connection = broker.connect().await.unwrap();
        let session = connection.session().await.unwrap();
        session.send(Destination::queue("orders"), Message::text(order)).await.unwrap();
        (broker, connection)
    }

    #[tokio::test]
    async fn an_order_is_billed() -> Result<()> {
        let (_broker, connection) = broker_with_order("rope").await;

        bill_next_order(&connection).await?;

        let session = connection.session().await?;
        let invoice = session.consumer(Destination::queue("invoices")).await?.receive().await?;
        assert_eq!(invoice.as_text(), Some("invoice for rope"));
        Ok(())
    }

    #[tokio::test]
    async fn a_billed_order_leaves_its_queue() -> Result<()> {
        let (broker, connection) = broker_with_order("sails").await;

        bill_next_order(&connection).await?;

        assert_eq!(broker.statistics().await.unwrap().queue("orders").unwrap().messages, 0);
        Ok(())
    }
}
