use ferrymq_client::{Acknowledge, ErrorKind, Message};

use crate::peer::*;

#[tokio::test(start_paused = true)]
async fn what_a_cancelled_call_opened_is_closed_again() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    abandon(connection.session());
    abandon(session.producer(queue()));
    abandon(session.consumer(queue()));
    abandon(connection.temporary_queue());

    let mut heard = Vec::new();
    for _ in 0..8 {
        heard.push(summary(&peer.confirm_next().await));
    }
    let removals = ["Session", "Producer", "Consumer"].map(|it| format!("Remove {it} after -1"));
    assert_eq!(heard[..4], ["SessionInfo", "ProducerInfo", "ConsumerInfo", "DestinationInfo"]);
    assert_eq!((&heard[4..7], &*heard[7]), (&removals[..], "DestinationInfo"));
    peer.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_connect_hangs_up() {
    let (factory, mut listener) = listen("failover:(vm://peer)");
    let mut peer = tokio::select! {
        outcome = factory.connect() => panic!("{outcome:?}"),
        peer = listener.greeted() => peer,
    };
    assert!(peer.confirm_all().await.len() <= 1);
}

#[tokio::test(start_paused = true)]
async fn a_full_window_holds_sends_back_and_one_that_is_cancelled_there_is_not_sent() {
    for (options, body_bytes, window) in [("", 0, 1024), ("jms.producerWindowSize=10kb", 6000, 2)] {
        let (connection, mut peer, _) = connected(&format!("vm://peer?{options}")).await;
        let session = peer.session(&connection, Acknowledge::Auto).await;
        let (producer, message) =
            (peer.producer(&session).await, Message::bytes(vec![0; body_bytes]));
        let mut sent = Vec::new();
        for _ in 0..window {
            drop(producer.send_pipelined(message.clone()).await.unwrap());
            sent.push(peer.next().await);
        }
        tokio::select! {
            outcome = producer.send_pipelined(message.clone()) => panic!("{outcome:?}"),
            () = peer.assert_quiet() => {}
        }

        let (next, ()) =
            tokio::join!(producer.send_pipelined(message.clone()), peer.confirm(&sent[0]));
        drop(next.unwrap());
        assert_eq!(summary(&peer.next().await), format!("Message {}", window + 1));
        peer.assert_quiet().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_commit_that_fails_delivers_again() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Transacted).await;
    let (mut consumer, id) = peer.consumer(&session).await;
    peer.dispatch(&id, wire_message(1)).await;
    consumer.receive().await.unwrap();

    abandon(session.commit());
    assert_eq!(summary(&peer.confirm_next().await), "Transaction step 0");
    assert_eq!(summary(&peer.next().await), "Ack kind 2 of 1..=1");
    let commit = peer.next().await;
    peer.refuse(&commit, "javax.jms.TransactionRolledBackException", "no").await;
    assert_eq!(consumer.receive().await.unwrap().delivery_count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_close_goes_on() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    abandon(connection.close());
    assert_fails(connection.session().await, ErrorKind::Closed, "connection");
    let heard: Vec<String> = peer.confirm_all().await.iter().map(summary).collect();
    assert_eq!(heard, ["Remove Connection after -1", "ShutdownInfo"]);
    connection.close().await.unwrap();
}

#[test]
fn a_runtime_that_stops_still_writes_the_acknowledgements_and_fails_the_handles() {
    let runtime = || {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_time().start_paused(true).build().unwrap()
    };
    let (mut consumer, mut peer) = runtime().block_on(async {
        let (connection, mut peer, _) = connected("vm://peer").await;
        let session = peer.session(&connection, Acknowledge::DupsOk).await;
        let (mut consumer, id) = peer.consumer(&session).await;
        peer.dispatch(&id, wire_message(1)).await;
        consumer.receive().await.unwrap();
        (consumer, peer)
    });
    runtime().block_on(async {
        assert_eq!(summary(&peer.next().await), "Ack kind 2 of 1..=1");
        assert_eq!(summary(&peer.next().await), "Remove Consumer after 1");
        assert_fails(consumer.receive().await, ErrorKind::ConnectionLost, "runtime");
    });
}
