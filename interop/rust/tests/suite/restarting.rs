//! Failover across a restart. Only FerryMQ is stopped here, whichever the other tests use.

use client_interop::{numbers, run};
use ferrymq::Broker;
use ferrymq_client::{Destination, Message, connect};

use crate::failover::texts;

#[test]
fn a_broker_that_takes_over_the_store_under_load_gets_each_message_once() {
    run(async {
        let directory = tempfile::tempdir().unwrap();
        let broker = |url: &str| {
            Broker::builder().data_directory(directory.path()).io_threads(1).connector(url).start()
        };
        let first = broker("tcp://127.0.0.1:0").await.unwrap();
        let url = first.url();
        let session =
            connect(format!("failover:({url})?maxReconnectDelay=50")).await?.session().await?;
        let queue = Destination::queue("restart");
        let (producer, mut consumer) =
            (session.producer(&queue).await?, session.consumer(&queue).await?);

        let mut confirmations = Vec::new();
        for number in numbers(0..1000) {
            confirmations.push(producer.send_pipelined(Message::text(number)).await?);
        }
        let mut found = texts(&mut consumer, 100).await?;
        first.stop().await.unwrap();
        let _second = broker(&url).await.unwrap();
        for confirmation in confirmations {
            confirmation.await?;
        }
        producer.send(Message::text("1000")).await?;
        found.extend(texts(&mut consumer, 901).await?);
        assert_eq!(found, numbers(0..1001));
        session.connection().close().await
    });
}
