use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use client_interop::{Product, assert_fails, check, describe, numbers, receive};
use ferrymq_client::{Acknowledge, Browser, Consumer, Destination, ErrorKind, Message, Result};
use futures_core::Stream;

async fn next(consumer: &mut Consumer) -> Option<Result<Message>> {
    poll_fn(|context| Pin::new(&mut *consumer).poll_next(context)).await
}

async fn browse(mut browser: Browser) -> Result<Vec<String>> {
    let mut found = Vec::new();
    while let Some(message) = browser.next().await {
        found.push(describe(&message?));
    }
    assert!(browser.next().await.is_none());
    Ok(found)
}

#[test]
fn a_consumer_is_a_stream_that_ends_when_it_is_closed() {
    check(async |broker| {
        let (session, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("stream"));
        broker.fill(&queue, ["one"]).await?;
        let mut consumer = session.consumer(&queue).await?;
        assert_eq!(describe(&next(&mut consumer).await.unwrap()?), "one");

        let (end, closed) = tokio::join!(next(&mut consumer), session.close());
        assert!(end.is_none());
        assert_fails(consumer.receive().await, ErrorKind::Closed);
        assert_fails(session.producer(&queue).await, ErrorKind::Closed);
        closed
    });
}

#[test]
fn selectors_pick_messages_and_a_bad_one_is_refused() {
    check(async |broker| {
        let (session, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("selected"));
        for number in 0..6 {
            session
                .send(&queue, Message::text(number.to_string()).with_property("n", number))
                .await?;
        }
        assert_fails(session.consumer(&queue).selector("n >").await, ErrorKind::InvalidSelector);
        let mut consumer =
            session.consumer(&queue).selector("n IN ('x') OR n > 3 OR n = 1").await?;
        assert_eq!(receive(&mut consumer, 3).await?, ["1", "4", "5"]);
        consumer.close().await?;

        assert_eq!(browse(session.browser(&queue).selector("n > 0").await?).await?, ["2", "3"]);
        Ok(())
    });
}

#[test]
fn a_browser_ends_and_takes_nothing() {
    check(async |broker| {
        let queue = broker.queue("browsed");
        for acknowledge in [Acknowledge::Auto, Acknowledge::Transacted] {
            let session = broker.session(acknowledge).await?;
            assert_eq!(browse(session.browser(&queue).await?).await?, [""; 0]);
            broker.fill(&queue, 0..120).await?;
            for prefetch in [0, 7, 500] {
                let browser = session.browser(&queue).prefetch(prefetch).await?;
                assert_eq!(browse(browser).await?, numbers(0..120), "prefetch {prefetch}");
            }
            session.close().await?;
            assert_eq!(broker.drain(&queue).await?, numbers(0..120));
        }
        Ok(())
    });
}

#[test]
fn without_a_prefetch_a_consumer_takes_only_what_it_asks_for() {
    check(async |broker| {
        let (session, queue) = (broker.session(Acknowledge::Auto).await?, broker.queue("pulled"));
        let mut consumer = session.consumer(&queue).prefetch(0).await?;
        let (waited, filled) = tokio::join!(consumer.receive(), broker.fill(&queue, 0..4));
        assert_eq!(describe(&filled.and(waited)?), "0");
        let pulled = consumer.receive_timeout(Duration::from_secs(30)).await?;
        assert_eq!(pulled.as_ref().map(describe).as_deref(), Some("1"));
        assert_eq!(broker.drain(&queue).await?, ["2", "3"]);

        for limit in [Duration::ZERO, Duration::from_millis(50)] {
            assert!(consumer.receive_timeout(limit).await?.is_none());
        }
        broker.fill(&queue, ["late"]).await?;
        assert_eq!(describe(&consumer.receive().await?), "late");
        Ok(())
    });
}

#[test]
fn cancelled_receives_lose_nothing() {
    check(async |broker| {
        for prefetch in [0, 3] {
            let queue = broker.queue(&format!("cancelled{prefetch}"));
            broker.fill(&queue, 0..40).await?;
            let session = broker.session(Acknowledge::Auto).await?;
            let (mut consumer, mut found) =
                (session.consumer(&queue).prefetch(prefetch).await?, Vec::new());
            while found.len() < 40 {
                let polled = pin!(consumer.receive()).poll(&mut Context::from_waker(Waker::noop()));
                match polled {
                    Poll::Ready(message) => found.push(describe(&message?)),
                    Poll::Pending => tokio::task::yield_now().await,
                }
            }
            assert_eq!(found, numbers(0..40));
        }
        Ok(())
    });
}

#[test]
fn a_topic_reaches_every_subscriber_but_one_that_wants_no_local_messages() {
    check(async |broker| {
        let (session, topic) = (broker.session(Acknowledge::Auto).await?, broker.topic("news"));
        let mut all = session.consumer(&topic).prefetch(2).await?;
        let mut foreign = session.consumer(&topic).no_local().await?;
        let mut wild = session.consumer(Destination::topic(format!("*.{}", broker.unique))).await?;
        session.send(&topic, Message::text("local")).await?;
        broker.fill(&topic, 0..9).await?;

        assert_eq!(receive(&mut foreign, 9).await?, numbers(0..9));
        for consumer in [&mut all, &mut wild] {
            assert_eq!(receive(consumer, 1).await?, ["local"]);
            assert_eq!(receive(consumer, 9).await?, numbers(0..9));
        }
        Ok(())
    });
}

#[test]
fn a_durable_subscription_keeps_messages_until_it_is_deleted() {
    check(async |broker| {
        let (factory, topic) = (broker.factory("").client_id(&broker.unique), broker.topic("kept"));
        let connection = factory.connect().await?;
        connection.session().await?.consumer(&topic).durable("mine").await?;
        connection.close().await?;
        broker.fill(&topic, ["while away"]).await?;

        let connection = factory.connect().await?;
        let session = connection.session().await?;
        let mut consumer = session.consumer(&topic).durable("mine").await?;
        assert_eq!(broker.rest(&topic, &mut consumer).await?, ["while away"]);
        consumer.close().await?;

        broker.fill(&topic, ["deleted with it"]).await?;
        connection.unsubscribe("mine").await?;
        assert_fails(connection.unsubscribe("mine").await, ErrorKind::InvalidDestination);
        let mut consumer = session.consumer(&topic).durable("mine").await?;
        assert_eq!(broker.rest(&topic, &mut consumer).await?, [""; 0]);
        Ok(())
    });
}

#[test]
fn an_exclusive_consumer_and_one_of_higher_priority_get_everything() {
    check(async |broker| {
        let session = broker.session(Acknowledge::Auto).await?;
        let (ranked, exclusive) = (broker.queue("ranked"), broker.queue("exclusive"));
        let _low = session.consumer(&ranked).await?;
        let mut high = session.consumer(&ranked).priority(5).await?;
        broker.fill(&ranked, 0..6).await?;
        assert_eq!(receive(&mut high, 6).await?, numbers(0..6));

        let mut only = session.consumer(&exclusive).exclusive().await?;
        let _other = session.consumer(&exclusive).await?;
        broker.fill(&exclusive, 0..6).await?;
        // On Artemis a queue is exclusive or not, whatever its consumers ask, so they take turns.
        let expected = match broker.product {
            Product::Artemis => vec!["0".into(), "2".into(), "4".into()],
            _ => numbers(0..6),
        };
        assert_eq!(receive(&mut only, expected.len()).await?, expected);
        Ok(())
    });
}
