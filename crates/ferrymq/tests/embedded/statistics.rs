//! The counts of each destination.

use ferrymq::DestinationKind;
use ferrymq::client::Acknowledge;

use super::*;

const BODY_BYTES: u64 = 10_000;

#[tokio::test]
async fn stored_counts_and_bytes_follow_the_messages_across_a_restart() {
    let directory = tempfile::tempdir().unwrap();
    let builder = Broker::builder().name("statistics").data_directory(directory.path());
    let broker = builder.start().await.unwrap();
    let connection = broker.connection_factory().client_id("c").connect().await.unwrap();
    let session = connection.session().await.unwrap();
    let (queue, topic) = (Destination::queue("Q"), Destination::topic("Q"));
    for name in ["first", "second"] {
        session.consumer(&topic).durable(name).await.unwrap().close().await.unwrap();
    }
    let message = Message::text("x".repeat(BODY_BYTES as usize));
    for destination in [&queue, &queue, &queue, &topic] {
        session.send(destination, message.clone()).await.unwrap();
    }
    session.send(&queue, message.with_persistent(false)).await.unwrap();
    receive(&connection).await;
    connection.close().await.unwrap();

    let before = broker.statistics().await.unwrap();
    let (queue, topic) = (before.queue("Q").unwrap(), before.topic("Q").unwrap());
    assert_eq!((queue.kind, topic.kind), (DestinationKind::Queue, DestinationKind::Topic));
    assert_eq!(
        [queue.enqueued, queue.acknowledged, queue.messages, queue.stored_messages],
        [4, 1, 3, 2]
    );
    assert_eq!(
        [topic.enqueued, topic.consumers, topic.messages, topic.stored_messages],
        [1, 2, 2, 2]
    );
    for stored_bytes in [queue.stored_bytes, topic.stored_bytes] {
        assert!((2 * BODY_BYTES..2 * BODY_BYTES + 2000).contains(&stored_bytes), "{stored_bytes}");
    }

    broker.stop().await.unwrap();
    broker.start().await.unwrap();
    let after = broker.statistics().await.unwrap();
    assert_eq!(after.queue("Q").unwrap().stored_bytes, queue.stored_bytes);
    assert_eq!(after.topic("Q").unwrap().stored_bytes, topic.stored_bytes);

    let connection = broker.connect().await.unwrap();
    for left in [1, 0] {
        receive(&connection).await;
        let queue = broker.statistics().await.unwrap().queue("Q").unwrap().clone();
        assert_eq!((queue.stored_messages, queue.stored_bytes / BODY_BYTES), (left, left));
    }
}

#[tokio::test]
async fn a_topic_counts_each_arrival_once_whichever_way_it_came() {
    let broker = in_memory("arrivals").start().await.unwrap();
    let (connection, topic) = (broker.connect().await.unwrap(), Destination::topic("T"));
    let session = connection.session().await.unwrap();
    let _subscribers =
        [session.consumer(&topic).await.unwrap(), session.consumer(&topic).await.unwrap()];

    session.send(&topic, Message::text("plain")).await.unwrap();
    session.send(Destination::queue("Q,topic://T"), Message::text("listed")).await.unwrap();
    let transacted = connection.session_with(Acknowledge::Transacted).await.unwrap();
    transacted.send(&topic, Message::text("committed")).await.unwrap();
    transacted.commit().await.unwrap();

    assert_eq!(broker.statistics().await.unwrap().topic("T").unwrap().enqueued, 3);
}
