//! The transports that only FerryMQ is started with here, whichever broker the other tests use.

use client_interop::{numbers, receive, run};
use ferrymq::Broker;
use ferrymq_client::{Acknowledge, Connection, Destination, Message, Result, connect};

async fn exercise(connection: Connection) -> Result<()> {
    let (session, queue) =
        (connection.session_with(Acknowledge::Transacted).await?, Destination::queue("q"));
    let producer = session.producer(&queue).await?;
    for number in numbers(0..200) {
        drop(producer.send_pipelined(Message::text(number)).await?);
    }
    let large: Vec<u8> = (0..300_000).map(|at: u32| (at % 251) as u8).collect();
    producer.send(Message::bytes(large.clone()).with_property("size", "large")).await?;
    session.commit().await?;

    let mut consumer = session.consumer(&queue).prefetch(16).await?;
    assert_eq!(receive(&mut consumer, 200).await?, numbers(0..200));
    assert!(consumer.receive().await?.as_bytes().is_some_and(|bytes| *bytes == large));
    session.commit().await?;
    assert!(session.browser(&queue).await?.next().await.is_none());
    connection.close().await
}

fn check_connector(scheme: &str) {
    run(async {
        let builder = Broker::builder().persistent(false).io_threads(1);
        let broker = builder.connector(format!("{scheme}://127.0.0.1:0")).start().await.unwrap();
        assert!(broker.url().starts_with(scheme));
        exercise(connect(broker.url()).await?).await?;
        exercise(connect(format!("failover:({})?nested.trace=true", broker.url())).await?).await
    });
}

#[test]
fn udp() {
    check_connector("udp");
}

#[test]
fn http() {
    check_connector("http");
}

#[test]
fn vm() {
    run(async {
        let url = "failover:(vm://client-suite?broker.persistent=false)?jms.prefetchPolicy.all=5";
        exercise(ferrymq::connection_factory(url).unwrap().connect().await?).await
    });
}
