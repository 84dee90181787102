use std::time::Duration;

use ferrymq_client::{Acknowledge, ErrorKind, Message};
use tokio::time::timeout;

use crate::peer::*;

#[tokio::test(start_paused = true)]
async fn a_waiting_commit_does_not_succeed_when_another_call_rolls_back() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Transacted).await;
    let producer = peer.producer(&session).await;
    drop(producer.send_pipelined(Message::text("")).await.unwrap());
    let broker = async {
        for expected in ["Transaction step 0", "Message 1", "Transaction step 4"] {
            assert_eq!(summary(&peer.confirm_next().await), expected);
        }
    };
    let (commit, rollback, ()) = tokio::join!(biased; session.commit(), session.rollback(), broker);
    rollback.unwrap();
    assert_fails(commit, ErrorKind::TransactionInDoubt, "another call");
}

#[tokio::test(start_paused = true)]
async fn the_request_timeout_limits_a_commit_that_waits_for_sends() {
    let (connection, mut peer, _) = connected("vm://peer?jms.requestTimeout=500").await;
    let session = peer.session(&connection, Acknowledge::Transacted).await;
    let producer = peer.producer(&session).await;
    drop(producer.send_pipelined(Message::text("")).await.unwrap());
    assert_fails(session.commit().await, ErrorKind::TransactionRolledBack, "jms.requestTimeout");
    for expected in ["Transaction step 0", "Message 1", "Transaction step 4"] {
        assert_eq!(summary(&peer.next().await), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_that_finds_no_room_in_time_fails_its_transaction() {
    let url = "vm://peer?jms.sendTimeout=500&jms.producerWindowSize=1";
    let (connection, mut peer, _) = connected(url).await;
    let session = peer.session(&connection, Acknowledge::Transacted).await;
    let producer = peer.producer(&session).await;
    drop(producer.send_pipelined(Message::text("fills the window")).await.unwrap());
    abandon(session.rollback());

    assert_fails(producer.send(Message::text("")).await, ErrorKind::Timeout, "room to send");
    assert_fails(session.commit().await, ErrorKind::TransactionRolledBack, "room to send");
}

#[tokio::test(start_paused = true)]
async fn a_rollback_that_times_out_without_a_broker_still_follows_its_sends() {
    let url = "failover:(vm://peer)?jms.requestTimeout=500";
    let (connection, mut peer, mut listener) = connected(url).await;
    let session = peer.session(&connection, Acknowledge::Transacted).await;
    let (producer, mut events) = (peer.producer(&session).await, connection.events());
    drop(peer);
    events.next().await;
    drop(producer.send_pipelined(Message::text("")).await.unwrap());
    assert_fails(session.rollback().await, ErrorKind::Timeout, "jms.requestTimeout");

    let (mut peer, mut heard) = (listener.logged_in().await, Vec::new());
    while let Ok(command) = timeout(Duration::from_secs(1), peer.confirm_next()).await {
        heard.push(summary(&command));
    }
    assert_eq!(heard[2..], ["Transaction step 0", "Message 1", "Transaction step 4"]);
}
