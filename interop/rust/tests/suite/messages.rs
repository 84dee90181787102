use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use client_interop::{Product, assert_fails, check, describe, numbers, receive};
use ferrymq_client::{Acknowledge, Body, ErrorKind, Message, Value};

const AWKWARD: &str = "nul \0, é, € and 🚢";

fn primitives() -> Vec<Value> {
    vec![
        true.into(),
        i8::MIN.into(),
        i16::MIN.into(),
        i32::MIN.into(),
        i64::MAX.into(),
        1.5_f32.into(),
        (-2.25_f64).into(),
        '€'.into(),
        AWKWARD.into(),
        "long ".repeat(4000).into(),
        vec![0_u8, 255].into(),
    ]
}

fn named(values: Vec<Value>) -> BTreeMap<String, Value> {
    values.into_iter().enumerate().map(|(index, value)| (format!("v{index}"), value)).collect()
}

#[test]
fn every_body_comes_back_as_it_was_sent_with_and_without_compression() {
    check(async |broker| {
        let bodies = [
            Body::Empty,
            Body::Text(AWKWARD.into()),
            Body::Text("🚢".repeat(40_000)),
            Body::Text(String::new()),
            Body::Bytes((0..=255).collect()),
            Body::Bytes((0..3_000_000).map(|at: u32| at as u8).collect()),
            Body::Bytes(Vec::new().into()),
            Body::Map(named(primitives())),
            Body::Stream(primitives()),
        ];
        for options in ["", "jms.useCompression=true"] {
            let session = broker.factory(options).connect().await?.session().await?;
            let mut consumer = session.consumer(broker.queue("bodies")).await?;
            for (index, body) in bodies.iter().enumerate() {
                session.send(broker.queue("bodies"), Message::new(body.clone())).await?;
                assert!(consumer.receive().await?.body() == body, "body {index} with `{options}`");
            }
            consumer.close().await?;
        }
        Ok(())
    });
}

#[test]
fn properties_keep_their_types() {
    check(async |broker| {
        let (session, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("types"));
        let mut message = Message::text("typed");
        *message.properties_mut() = named(primitives());
        session.send(&queue, message.with_property("nothing", Value::Null)).await?;

        let received = session.consumer(&queue).await?.receive().await?;
        for (name, value) in named(primitives()) {
            assert_eq!(received.property(&name), Some(&broker.as_property(&value)));
        }
        assert_eq!(received.property("nothing"), Some(&Value::Null));
        Ok(())
    });
}

#[test]
fn nested_maps_and_lists_arrive_or_are_refused() {
    check(async |broker| {
        let (session, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("nested"));
        let nested =
            Value::List(vec![Value::Map(named(vec![1.into(), Value::Null])), "two".into()]);
        let message =
            Message::map([("nested", nested.clone())]).with_property("also", nested.clone());
        let sent = session.send(&queue, message.clone()).await;
        if broker.product == Product::Artemis {
            // Its own message format has no nesting.
            assert_fails(sent, ErrorKind::Refused);
            return Ok(());
        }
        let received = session.consumer(&queue).await?.receive().await?;
        assert_eq!((received.body(), received.property("also")), (message.body(), Some(&nested)));
        Ok(())
    });
}

#[test]
fn headers_arrive() {
    check(async |broker| {
        let (session, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("headers"));
        let before = SystemTime::now() - Duration::from_millis(1);
        let message = Message::text("headers")
            .with_correlation_id("order-17")
            .with_reply_to(broker.topic("answers"))
            .with_jms_type("order")
            .with_group_id("north")
            .with_group_sequence(3)
            .with_priority(7)
            .with_persistent(false)
            .with_time_to_live(Duration::from_secs(600));
        let id = session.producer(&queue).await?.send(message).await?;

        let it = session.consumer(&queue).await?.receive().await?;
        assert_eq!((it.id(), it.destination()), (Some(&id), Some(&queue)));
        assert_eq!((it.correlation_id(), it.jms_type()), (Some("order-17"), Some("order")));
        assert_eq!(it.reply_to(), Some(&broker.topic("answers")));
        assert_eq!((it.group_id(), it.group_sequence()), (Some("north"), 3));
        assert_eq!((it.priority(), it.is_persistent(), it.delivery_count()), (7, false, 1));
        let timestamp = it.timestamp().unwrap();
        assert!((before..=SystemTime::now()).contains(&timestamp));
        assert_eq!(it.expiration(), Some(timestamp + Duration::from_secs(600)));
        Ok(())
    });
}

#[test]
fn higher_priorities_come_first() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Auto).await?, broker.queue("prioritized"));
        for priority in [1, 9, 4] {
            session
                .send(&queue, Message::text(priority.to_string()).with_priority(priority))
                .await?;
        }
        assert_eq!(receive(&mut session.consumer(&queue).await?, 3).await?, ["9", "4", "1"]);
        Ok(())
    });
}

#[test]
fn a_delayed_message_is_overtaken_and_one_that_expires_in_the_prefetch_is_not_seen() {
    check(async |broker| {
        let session = broker.session(Acknowledge::Auto).await?;
        let (delayed, mortal) = (broker.queue("delayed"), broker.queue("mortal"));
        let (mut clock, mut consumer) =
            (session.consumer(&delayed).await?, session.consumer(&mortal).await?);
        let message = Message::text("expired").with_property("test", &*broker.unique);
        session.send(&mortal, message.with_time_to_live(Duration::from_millis(700))).await?;

        let started = Instant::now();
        session.send(&delayed, Message::text("later").with_delay(Duration::from_secs(2))).await?;
        session.send(&delayed, Message::text("now")).await?;
        assert_eq!(receive(&mut clock, 2).await?, ["now", "later"]);
        // Classic rounds a due time down to the second.
        assert!(started.elapsed() >= Duration::from_secs(1));

        assert_eq!(broker.rest(&mortal, &mut consumer).await?, [""; 0]);
        assert_eq!(describe(&broker.dead_letter().await?), "expired");
        Ok(())
    });
}

#[test]
fn pipelined_sends_beyond_the_window_are_each_confirmed_and_keep_their_order() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Auto).await?, broker.queue("pipelined"));
        let (producer, mut confirmations) = (session.producer(&queue).await?, Vec::new());
        for number in numbers(0..3000) {
            confirmations
                .push(producer.send_pipelined(Message::text(number).with_persistent(false)).await?);
        }
        drop(producer);
        let mut consumer = session.consumer(&queue).await?;
        for (number, confirmation) in numbers(0..3000).into_iter().zip(confirmations) {
            let (id, message) = (confirmation.await?, consumer.receive().await?);
            assert_eq!((message.id(), describe(&message)), (Some(&id), number));
        }
        Ok(())
    });
}

#[test]
fn a_message_that_is_too_large_is_refused_without_harm_to_the_connection() {
    check(async |broker| {
        let connection = broker.factory("wireFormat.maxFrameSize=100kb").connect().await?;
        let (session, queue) = (connection.session().await?, broker.queue("large"));
        let sent = session.send(&queue, Message::bytes(vec![0; 102_400])).await;
        assert!(
            assert_fails(sent, ErrorKind::InvalidArgument).to_string().contains("maxFrameSize")
        );
        session.send(&queue, Message::text("small")).await?;
        assert_eq!(broker.drain(&queue).await?, ["small"]);
        Ok(())
    });
}

#[test]
fn a_body_that_inflates_past_the_limit_is_dead_lettered_and_the_consumer_goes_on() {
    check(async |broker| {
        let queue = broker.queue("inflating");
        let sender = broker.factory("jms.useCompression=true").connect().await?.session().await?;
        let message = Message::bytes(vec![0; 200_000]).with_property("test", &*broker.unique);
        sender.send(&queue, message).await?;

        let connection = broker.factory("wireFormat.maxFrameSize=100kb").connect().await?;
        let mut consumer = connection.session().await?.consumer(&queue).await?;
        assert_fails(consumer.receive().await, ErrorKind::UnreadableMessage);
        assert_eq!(broker.rest(&queue, &mut consumer).await?, [""; 0]);
        assert_eq!(broker.dead_letter().await?.as_bytes().map(|it| it.len()), Some(200_000));
        Ok(())
    });
}
