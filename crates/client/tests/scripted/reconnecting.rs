use std::time::Duration;

use ferrymq_client::{Acknowledge, ErrorKind, Message};
use ferrymq_openwire::codec::{Command, WireMessage};
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, timeout};

use crate::peer::*;

#[tokio::test(start_paused = true)]
async fn the_pauses_between_attempts_follow_the_options() {
    for (options, expected) in [
        ("backOffMultiplier=3&maxReconnectDelay=1000", [100, 100, 300, 900, 1000]),
        ("useExponentialBackOff=false&reconnectDelay=40", [100, 40, 40, 40, 40]),
    ] {
        let url = format!("failover:(vm://peer)?initialReconnectDelay=100&{options}");
        let (_connection, mut peer, mut listener) = connected(&url).await;
        for pause_ms in expected {
            let started = Instant::now();
            drop(peer);
            peer = listener.accept().await;
            assert!(
                started.elapsed().as_millis().abs_diff(pause_ms) <= 1,
                "{:?}",
                started.elapsed()
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_next_broker_is_told_everything_in_order_and_once() {
    let (connection, mut peer, mut listener) = connected("failover:(vm://peer)").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (producer, _consumer) = (peer.producer(&session).await, peer.consumer(&session).await);
    let mut confirmations = Vec::new();
    for _ in 0..3 {
        confirmations.push(producer.send_pipelined(Message::text("")).await.unwrap());
    }
    peer.confirm_next().await;
    let broker = async {
        drop(peer);
        let mut peer = listener.greeted().await;
        confirmations.push(producer.send_pipelined(Message::text("")).await.unwrap());
        let Command::ConnectionInfo(login) = peer.confirm_next().await else { panic!("no login") };
        assert!(login.is_fault_tolerant && login.is_failover_reconnect);
        let restored = ["SessionInfo", "ProducerInfo", "ConsumerInfo"];
        let replayed = ["Message 2", "Message 3", "SessionInfo", "Message 4"];
        for expected in restored.iter().chain(&replayed) {
            assert_eq!(summary(&peer.confirm_next().await), *expected);
        }
        peer.assert_quiet().await;
        peer
    };
    let (opened, _peer) = tokio::join!(biased; connection.session(), broker);
    opened.unwrap();
    for confirmation in confirmations {
        confirmation.await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_send_that_breaks_every_connection_is_given_up_and_those_behind_it_are_not() {
    let (connection, mut peer, mut listener) = connected("failover:(vm://peer)").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let producer = peer.producer(&session).await;
    let fatal = producer.send_pipelined(Message::text("fatal")).await.unwrap();
    let harmless = producer.send_pipelined(Message::text("harmless")).await.unwrap();
    let mut cuts = 0;
    loop {
        let command = peer.next().await;
        if summary(&command) == "Message 1" {
            drop(peer);
            (peer, cuts) = (listener.logged_in().await, cuts + 1);
            continue;
        }
        peer.confirm(&command).await;
        if summary(&command) == "Message 2" {
            break;
        }
    }
    assert_eq!(cuts, 16);
    assert_fails(fatal.await, ErrorKind::Interrupted, "was lost");
    harmless.await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn lost_connections_do_not_use_up_a_message_s_redeliveries() {
    let url = "failover:(vm://peer)?jms.redeliveryPolicy.maximumRedeliveries=0";
    let (connection, mut peer, mut listener) = connected(url).await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (mut consumer, id) = peer.consumer(&session).await;
    drop(peer);
    let mut peer = listener.logged_in().await;
    peer.confirm_next().await;
    peer.confirm_next().await;

    for (number, redelivery_count) in [(1, 2), (2, 1)] {
        peer.dispatch(&id, WireMessage { redelivery_count, ..wire_message(number) }).await;
    }
    assert_eq!(consumer.receive().await.unwrap().as_bytes().unwrap(), "2");
    assert_eq!(summary(&peer.next().await), "Ack kind 1 of 1..=1");
}

#[tokio::test(start_paused = true)]
async fn a_consumer_that_the_next_broker_refuses_ends_with_that_error() {
    let (connection, mut peer, mut listener) = connected("failover:(vm://peer)").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (mut consumer, _) = peer.consumer(&session).await;
    drop(peer);
    let mut peer = listener.logged_in().await;
    peer.confirm_next().await;
    let restored = peer.next().await;
    peer.refuse(&restored, "java.lang.SecurityException", "not here").await;
    assert_fails(consumer.receive().await, ErrorKind::Security, "not here");
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_was_never_written_is_rolled_back_and_not_in_doubt() {
    let (connection, mut peer, mut listener) = connected("failover:(vm://peer)?timeout=500").await;
    let session = peer.session(&connection, Acknowledge::Transacted).await;
    let (producer, mut events) = (peer.producer(&session).await, connection.events());
    drop(peer);
    events.next().await;

    drop(producer.send_pipelined(Message::text("")).await.unwrap());
    assert_fails(session.commit().await, ErrorKind::TransactionRolledBack, "timeout of failover:");
    let mut peer = listener.logged_in().await;
    for expected in ["SessionInfo", "ProducerInfo", "Transaction step 0", "Transaction step 4"] {
        assert_eq!(summary(&peer.confirm_next().await), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn the_timeout_also_limits_the_first_connection() {
    let (factory, listener) = listen("failover:(vm://peer)?timeout=2000");
    let started = Instant::now();
    drop(listener);
    assert_fails(factory.connect().await, ErrorKind::Connect, "cannot connect to vm://peer");
    assert_eq!(started.elapsed(), Duration::from_secs(2));
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_breaks_the_protocol_on_every_link_uses_up_the_attempts() {
    let url = "failover:(vm://peer)?initialReconnectDelay=100&maxReconnectAttempts=4";
    let (connection, mut peer, mut listener) = connected(url).await;
    let too_large = i32::MAX.to_be_bytes();
    for pause_ms in [100, 100, 200, 400] {
        let started = Instant::now();
        peer.stream.write_all(&too_large).await.unwrap();
        peer = listener.logged_in().await;
        assert!(started.elapsed().as_millis().abs_diff(pause_ms) <= 1, "{:?}", started.elapsed());
    }
    peer.stream.write_all(&too_large).await.unwrap();
    let outcome = timeout(FOR_EVER, connection.session()).await.unwrap();
    assert_fails(outcome, ErrorKind::Protocol, "maxFrameSize");
}

#[tokio::test(start_paused = true)]
async fn a_broker_with_priority_that_takes_no_login_is_tried_ever_more_rarely() {
    let url = "failover:(vm://first,vm://second)?priorityBackup=true&initialReconnectDelay=100";
    let (factory, mut listener) = listen(url);
    let (connection, mut backup) = tokio::join!(factory.connect(), async {
        drop(listener.accept().await);
        listener.logged_in().await
    });
    for pause_ms in [100, 200, 400] {
        let started = Instant::now();
        let preferred = listener.greeted().await;
        assert!(started.elapsed().as_millis().abs_diff(pause_ms) <= 1, "{:?}", started.elapsed());
        backup.confirm_all().await;
        drop(preferred);
        drop(listener.accept().await);
        backup = listener.logged_in().await;
    }
    drop(connection);
}

#[tokio::test(start_paused = true)]
async fn a_message_that_is_too_large_is_refused_also_while_there_is_no_broker() {
    let (connection, mut peer, _) =
        connected("failover:(vm://peer?wireFormat.maxFrameSize=4096)").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (producer, mut events) = (peer.producer(&session).await, connection.events());
    drop(peer);
    events.next().await;
    let outcome = producer.send_pipelined(Message::bytes(vec![0; 5000])).await;
    assert_fails(outcome, ErrorKind::InvalidArgument, "maxFrameSize");
}
