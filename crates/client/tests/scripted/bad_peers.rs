use std::time::Duration;

use bytes::Bytes;
use ferrymq_client::{Acknowledge, ConnectionFactory, ErrorKind, Message, Result, Value};
use ferrymq_openwire::codec::{Command, MessageKind, WireMessage};
use tokio::io::AsyncWriteExt;
use tokio::time::{Instant, timeout};

use crate::peer::*;

/// Touches everything that reads from the wire.
async fn program(factory: &ConnectionFactory) -> Result<()> {
    let connection = factory.connect().await?;
    let session = connection.session_with(Acknowledge::Transacted).await?;
    let message = session.consumer(queue()).await?.receive().await?;
    session.send(queue(), message).await?;
    session.commit().await
}

fn rich_message() -> WireMessage {
    let map = b"\0\0\0\x02\0\x01a\x0c\0\0\0\x02\x05\0\0\0\x07\x09\0\x02hi\0\x01b\x0b\0\0\0\x01\0\x01c\x01\x01";
    let map = Some(Bytes::from_static(map));
    WireMessage { kind: MessageKind::Map, content: map.clone(), properties: map, ..wire_message(1) }
}

/// What a broker says to `program`, in one piece for each frame that it hears.
async fn recording() -> Vec<Vec<u8>> {
    let (factory, mut listener) = listen("vm://peer");
    let broker = async {
        let mut peer = listener.logged_in().await;
        let mut pieces = vec![std::mem::take(&mut peer.said)];
        loop {
            let command = peer.confirm_next().await;
            if let Command::ConsumerInfo(info) = &command {
                peer.dispatch(info.id.as_ref().unwrap(), rich_message()).await;
            }
            pieces.push(std::mem::take(&mut peer.said));
            if summary(&command) == "Transaction step 2" {
                return (pieces, peer);
            }
        }
    };
    let (outcome, (pieces, _peer)) = tokio::join!(program(&factory), broker);
    outcome.unwrap();
    pieces
}

/// Says each piece once the client has nothing more to do, and then hangs up or falls silent.
async fn play(pieces: Vec<Vec<u8>>, hangs_up: bool) -> Result<()> {
    let (factory, mut listener) = listen("vm://peer");
    let broker = async {
        let mut peer = listener.accept().await;
        for piece in pieces {
            tokio::time::sleep(Duration::from_millis(1)).await;
            let _ = peer.stream.write_all(&piece).await;
        }
        (!hangs_up).then_some(peer)
    };
    let (outcome, _peer) = tokio::join!(timeout(FOR_EVER, program(&factory)), broker);
    outcome.expect("the client hangs")
}

#[tokio::test(start_paused = true)]
async fn a_broker_that_hangs_up_or_falls_silent_at_any_byte_gives_an_error() {
    let pieces = recording().await;
    play(pieces.clone(), true).await.unwrap();
    for (index, piece) in pieces.iter().enumerate() {
        for (length, hangs_up) in
            (0..piece.len()).flat_map(|length| [(length, true), (length, false)])
        {
            let cut = [&pieces[..index], &[piece[..length].to_vec()]].concat();
            let kind = play(cut, hangs_up).await.unwrap_err().kind();
            let expected = match index {
                0 => ErrorKind::Connect,
                _ if index == pieces.len() - 1 && kind == ErrorKind::TransactionInDoubt => kind,
                _ => ErrorKind::ConnectionLost,
            };
            assert_eq!(kind, expected, "at byte {length} of piece {index}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn damaged_frames_give_errors_and_neither_panics_nor_hangs() {
    let (pieces, mut random) = (recording().await, fastrand::Rng::with_seed(1));
    let mut kinds = std::collections::HashSet::new();
    for _ in 0..1500 {
        let mut damaged = pieces.clone();
        for _ in 0..random.usize(1..4) {
            let piece = &mut damaged[random.usize(..pieces.len())];
            if let Some(at) = (!piece.is_empty()).then(|| random.usize(..piece.len())) {
                piece[at] = [0, 0x7f, 0xff, random.u8(..)][random.usize(..4)];
            }
        }
        kinds.extend(play(damaged, true).await.err().map(|error| error.kind()));
    }
    assert!(kinds.contains(&ErrorKind::Protocol) && kinds.contains(&ErrorKind::UnreadableMessage));
}

#[tokio::test(start_paused = true)]
async fn another_protocol_is_named_as_such() {
    let outcome = play(vec![b"HTTP/1.1 400 Bad Request\r\n\r\n".to_vec()], false).await;
    assert_fails(outcome, ErrorKind::Protocol, "does not speak OpenWire: it sent `HTTP/1.1 400");
}

#[tokio::test(start_paused = true)]
async fn a_frame_is_refused_by_its_length_alone() {
    let (connection, mut peer, _) = connected("vm://peer?wireFormat.maxFrameSize=4096").await;
    peer.stream.write_all(&4097_u32.to_be_bytes()).await.unwrap();
    assert_fails(connection.session().await, ErrorKind::Protocol, "a frame of 4097 bytes");
}

#[tokio::test(start_paused = true)]
async fn a_flood_beyond_the_prefetch_ends_the_connection() {
    let (connection, mut peer, _) = connected("vm://peer?jms.prefetchPolicy.all=1").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (_consumer, id) = peer.consumer(&session).await;
    peer.dispatch(&id, WireMessage::default()).await;
    peer.said.clear();
    peer.dispatch(&id, WireMessage::default()).await;
    let _ = peer.stream.write_all(&peer.said.repeat(66_000)).await;
    assert_fails(connection.session().await, ErrorKind::Protocol, "far more messages");
}

#[tokio::test(start_paused = true)]
async fn unreadable_bodies_are_dead_lettered() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (mut consumer, id) = peer.consumer(&session).await;
    let deep = b"\x0c\0\0\0\x01".repeat(40);
    for (kind, is_compressed, content, cause) in [
        (MessageKind::Text, false, &b"\0\0\0\x09short"[..], "runs past the end"),
        (MessageKind::Map, false, b"\x7f\xff\xff\xff", "runs past the end"),
        (MessageKind::Stream, false, b"\x63", "unknown tag 99"),
        (MessageKind::Stream, false, &deep, "nested more than 32 deep"),
        (MessageKind::Stream, false, &vec![0; (1 << 20) + 1], "more than 1048576 values"),
        (MessageKind::Text, true, b"no zlib", "damaged"),
        (MessageKind::Text, true, b"\x78", "runs past the end"),
        (MessageKind::Bytes, true, b"\0\0\0\x01\x78\x9c\x03\0\0\0\0\x01", "shorter than it says"),
    ] {
        let content = Some(Bytes::copy_from_slice(content));
        peer.dispatch(&id, WireMessage { kind, is_compressed, content, ..wire_message(1) }).await;
        assert_fails(consumer.receive().await, ErrorKind::UnreadableMessage, cause);
        assert_eq!(summary(&peer.next().await), "Ack kind 1 of 1..=1");
    }
    peer.dispatch(&id, rich_message()).await;
    let list = Value::List(vec![7.into(), "hi".into()]);
    assert_eq!(consumer.receive().await.unwrap().property("a"), Some(&list));
}

#[tokio::test(start_paused = true)]
async fn time_limits_hold_against_a_broker_that_lives_and_does_not_answer() {
    let options = "jms.sendTimeout=100&jms.requestTimeout=200&jms.closeTimeout=400";
    let (connection, mut peer, _) = connected(&format!("vm://peer?{options}")).await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (producer, started) = (peer.producer(&session).await, Instant::now());

    assert_fails(producer.send(Message::text("a")).await, ErrorKind::Timeout, "jms.sendTimeout");
    assert_fails(connection.session().await, ErrorKind::Timeout, "jms.requestTimeout");
    assert_fails(connection.close().await, ErrorKind::Timeout, "jms.closeTimeout");
    assert_eq!(started.elapsed(), Duration::from_millis(700));
    assert!(!peer.confirm_all().await.is_empty(), "the stream has been dropped");
}

#[tokio::test(start_paused = true)]
async fn a_refused_login_is_final_and_does_not_show_the_password() {
    let (factory, mut listener) =
        listen("failover:(vm://peer)?jms.userName=me&jms.password=hunter2");
    let broker = async {
        let mut peer = listener.greeted().await;
        let login = peer.next().await;
        let Command::ConnectionInfo(info) = login.clone() else { panic!("no login") };
        assert_eq!((info.user_name, info.password), (Some("me".into()), Some("hunter2".into())));
        peer.refuse(&login, "java.lang.SecurityException", "hunter2 is wrong\n").await;
        peer
    };
    let (outcome, _peer) = tokio::join!(factory.connect(), broker);
    assert_fails(outcome, ErrorKind::Security, "*** is wrong\\n");
    assert!(!format!("{factory:?}").contains("hunter2"));
}
