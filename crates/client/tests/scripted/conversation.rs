use std::time::Duration;

use ferrymq_client::{Acknowledge, Destination, ErrorKind, Event, Message, Value};
use ferrymq_openwire::codec::{
    Command, CommandHeader, ConnectionError, ConsumerControl, KeepAliveInfo, Response,
};
use tokio::time::Instant;

use crate::peer::*;

#[tokio::test(start_paused = true)]
async fn answers_find_their_requests_in_any_order() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let producer = peer.producer(&session).await;
    let first = producer.send_pipelined(Message::text("1")).await.unwrap();
    let second = producer.send_pipelined(Message::text("2")).await.unwrap();
    let sent = [peer.next().await, peer.next().await];

    for correlation_id in [0, -1, i32::MAX, 1] {
        peer.say(&Response { correlation_id, ..Response::default() }).await;
    }
    peer.confirm(&sent[1]).await;
    peer.refuse(&sent[0], "jakarta.jms.ResourceAllocationException", "it is full").await;
    assert!(second.await.unwrap().to_string().ends_with(":2"));
    assert_fails(first.await, ErrorKind::ResourceExhausted, "it is full");
}

#[tokio::test(start_paused = true)]
async fn dropping_the_last_handle_settles_everything_and_ends_the_task() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (producer, (mut consumer, id)) =
        (peer.producer(&session).await, peer.consumer(&session).await);
    for number in 1..=5 {
        peer.dispatch(&id, wire_message(number)).await;
    }
    for _ in 1..=3 {
        consumer.receive().await.unwrap();
    }
    let confirmation = producer.send_pipelined(Message::text("last")).await.unwrap();
    drop((connection, session, producer, consumer));

    let heard: Vec<String> = peer.confirm_all().await.iter().map(summary).collect();
    let expected = [
        "Message 1",
        "Ack kind 2 of 1..=3",
        "Remove Consumer after 3",
        "Remove Connection after -1",
        "ShutdownInfo",
    ];
    assert_eq!(heard, expected);
    confirmation.await.unwrap();
    tokio::task::yield_now().await;
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test(start_paused = true)]
async fn lazy_acknowledgements_go_at_half_the_prefetch_or_after_a_while() {
    let (connection, mut peer, _) = connected("vm://peer?jms.prefetchPolicy.queuePrefetch=6").await;
    let session = peer.session(&connection, Acknowledge::DupsOk).await;
    let (mut consumer, id) = peer.consumer(&session).await;
    for (numbers, expected, pause_ms) in [(1..=3, "1..=3", 0), (4..=5, "4..=5", 300)] {
        let started = Instant::now();
        for number in numbers {
            peer.dispatch(&id, wire_message(number)).await;
            consumer.receive().await.unwrap();
        }
        assert_eq!(summary(&peer.next().await), format!("Ack kind 2 of {expected}"));
        assert_eq!(started.elapsed(), Duration::from_millis(pause_ms));
    }
}

#[tokio::test(start_paused = true)]
async fn the_redelivery_policy_of_the_uri_sets_the_pauses() {
    let options = "initialRedeliveryDelay=100 useExponentialBackOff=true backOffMultiplier=3 \
                   maximumRedeliveryDelay=500 maximumRedeliveries=3";
    let options: String =
        options.split(' ').map(|it| format!("jms.redeliveryPolicy.{it}&")).collect();
    let (connection, mut peer, _) = connected(&format!("vm://peer?{options}")).await;
    let session = peer.session(&connection, Acknowledge::Client).await;
    let (mut consumer, id) = peer.consumer(&session).await;
    peer.dispatch(&id, wire_message(1)).await;
    for pause_ms in [0, 100, 300, 500] {
        let started = Instant::now();
        consumer.receive().await.unwrap();
        assert!(started.elapsed().as_millis().abs_diff(pause_ms) <= 1, "{:?}", started.elapsed());
        session.recover().await.unwrap();
    }
    assert_eq!(summary(&peer.next().await), "Ack kind 1 of 1..=1");
}

#[tokio::test(start_paused = true)]
async fn keep_alives_are_sent_and_answered() {
    let (_connection, mut peer, _) =
        connected("vm://peer?wireFormat.maxInactivityDuration=3000").await;
    let started = Instant::now();
    assert!(matches!(peer.next_or_keep_alive().await, Some(Command::KeepAliveInfo(_))));
    peer.say(&KeepAliveInfo { header: CommandHeader { id: 9, response_required: true } }).await;
    assert!(matches!(peer.next_or_keep_alive().await, Some(Command::KeepAliveInfo(_))));
    assert_eq!(started.elapsed(), Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn the_broker_may_change_a_prefetch_close_a_consumer_and_complain() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let (session, mut events) =
        (peer.session(&connection, Acknowledge::Auto).await, connection.events());
    let (mut consumer, id) = peer.consumer(&session).await;
    let control = ConsumerControl { consumer: Some(id), prefetch: 0, ..Default::default() };
    let broker = async {
        peer.say(&control).await;
        assert_eq!(summary(&peer.next().await), "MessagePull");
        peer.say(&ConsumerControl { close: true, ..control.clone() }).await;
        peer.say(&ConnectionError::default()).await;
    };
    let (outcome, ()) = tokio::join!(consumer.receive(), broker);
    assert_fails(outcome, ErrorKind::Refused, "has closed the consumer");
    assert_eq!(summary(&peer.next().await), "Remove Consumer after -1");
    assert!(matches!(events.next().await, Some(Event::Refused(_))));
}

#[tokio::test(start_paused = true)]
async fn options_of_the_uri_reach_the_frames() {
    let options = "jms.clientID=me&jms.prefetchPolicy.all=7&jms.exclusiveConsumer=true&\
                   jms.useCompression=true&jms.disableTimeStampsByDefault=true&jms.connectionIDPrefix=ID:x";
    let (connection, mut peer, _) = connected(&format!("vm://peer?{options}")).await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    abandon(peer.producer(&session).await.send(Message::text("a".repeat(1000))));
    abandon(session.consumer(queue()));
    let (Command::Message(sent), Command::ConsumerInfo(info)) =
        (peer.next().await, peer.next().await)
    else {
        panic!("other frames");
    };
    assert!(sent.is_compressed && sent.content.unwrap().len() < 100 && sent.timestamp_ms == 0);
    assert_eq!((info.prefetch, info.is_exclusive, info.client_id), (7, true, Some("me".into())));
    assert!(info.id.unwrap().connection.unwrap().decode().starts_with("ID:x-"));
}

#[tokio::test(start_paused = true)]
async fn what_the_wire_cannot_carry_is_refused_and_not_cut() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let (producer, long) = (peer.producer(&session).await, "x".repeat(70_000));
    let deep = (0..40).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    for (message, cause) in [
        (Message::text("").with_priority(10), "use 0 to 9"),
        (Message::text("").with_correlation_id(&long), "correlation id is longer"),
        (Message::text("").with_property(&long, 1), "a name is empty, or longer"),
        (Message::text("").with_property("ship", '🚢'), "does not fit a Java char"),
        (Message::text("").with_property("deep", deep), "nested more than"),
        (Message::text("").with_reply_to(Destination::queue(" ")), "name is empty"),
        (Message::stream([Value::List(Vec::new())]), "cannot hold a map or a list"),
    ] {
        assert_fails(producer.send(message).await, ErrorKind::InvalidArgument, cause);
    }
    let selector = session.consumer(queue()).selector(&long).await;
    assert_fails(selector, ErrorKind::InvalidArgument, "selector is longer");
    assert_fails("topik://a".parse::<Destination>(), ErrorKind::InvalidArgument, "`topik`");
    peer.assert_quiet().await;
}

#[test]
fn handles_can_be_shared_between_threads() {
    use ferrymq_client::*;

    fn size_of_shareable<T: Send + Sync + Unpin + std::fmt::Debug + 'static>() -> usize {
        size_of::<T>()
    }
    size_of_shareable::<(ConnectionFactory, Session, XaSession, Producer, Consumer, Browser)>();
    size_of_shareable::<(Confirmation, Requestor, TemporaryDestination, Events, Message, Error)>();
    assert_eq!(size_of_shareable::<Connection>(), size_of::<usize>());
}

#[tokio::test(start_paused = true)]
async fn the_properties_of_a_group_are_sent_as_its_headers() {
    let (connection, mut peer, _) = connected("vm://peer").await;
    let session = peer.session(&connection, Acknowledge::Auto).await;
    let producer = peer.producer(&session).await;
    let grouped = |id: Value, sequence: Value| {
        Message::text("").with_property("JMSXGroupID", id).with_property("JMSXGroupSeq", sequence)
    };
    for (message, id, sequence) in [
        (grouped("a".into(), 3.into()), "a", 3),
        (grouped(7.into(), "-1".into()), "7", -1),
        (grouped("a".into(), 3.into()).with_group_id("b").with_group_sequence(4), "b", 4),
    ] {
        drop(producer.send_pipelined(message).await.unwrap());
        let Command::Message(sent) = peer.confirm_next().await else { panic!("no message") };
        assert_eq!((sent.group, sent.group_sequence), (Some(id.into()), sequence));
        assert_eq!(sent.properties, None);
    }
    for (message, name) in [
        (grouped(vec![1_u8].into(), 1.into()), "JMSXGroupID"),
        (grouped("a".into(), i64::MAX.into()), "JMSXGroupSeq"),
    ] {
        assert_fails(producer.send(message).await, ErrorKind::InvalidArgument, name);
    }
}
