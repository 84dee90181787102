use std::time::{Duration, Instant};

use client_interop::{assert_fails, check, describe, numbers, receive};
use ferrymq_client::{Acknowledge, ErrorKind, Message, RedeliveryPolicy};

#[test]
fn automatic_modes_settle_what_was_received_and_give_the_prefetch_back_unmarked() {
    check(async |broker| {
        for acknowledge in [Acknowledge::Auto, Acknowledge::DupsOk] {
            let queue = broker.queue(&format!("{acknowledge:?}"));
            broker.fill(&queue, 0..50).await?;
            let session = broker.session(acknowledge).await?;
            let mut consumer = session.consumer(&queue).prefetch(10).await?;
            assert_eq!(receive(&mut consumer, 33).await?, numbers(0..33));
            consumer.close().await?;
            assert_eq!(broker.drain(&queue).await?, numbers(33..50));
        }
        Ok(())
    });
}

#[test]
fn client_mode_settles_all_of_the_session_and_may_hold_more_than_the_prefetch() {
    check(async |broker| {
        let (one, other) = (broker.queue("one"), broker.queue("other"));
        broker.fill(&one, 0..23).await?;
        broker.fill(&other, ["a", "b"]).await?;
        let session = broker.session(Acknowledge::Client).await?;
        let mut first = session.consumer(&one).prefetch(4).await?;
        let mut second = session.consumer(&other).await?;

        assert_eq!(receive(&mut first, 20).await?, numbers(0..20));
        second.receive().await?.acknowledge().await?;
        let unacknowledged = first.receive().await?;
        session.close().await?;

        assert_fails(unacknowledged.acknowledge().await, ErrorKind::Closed);
        assert_eq!(broker.drain(&one).await?, ["20#2", "21", "22"]);
        assert_eq!(broker.drain(&other).await?, ["b"]);
        Ok(())
    });
}

#[test]
fn individual_mode_settles_only_that_message() {
    check(async |broker| {
        for options in ["jms.sendAcksAsync=true", "jms.sendAcksAsync=false"] {
            let queue = broker.queue("individual");
            broker.fill(&queue, 0..6).await?;
            let connection = broker.factory(options).connect().await?;
            let session = connection.session_with(Acknowledge::Individual).await?;
            let (mut consumer, mut messages) =
                (session.consumer(&queue).prefetch(1).await?, Vec::new());
            for _ in 0..5 {
                messages.push(consumer.receive().await?);
            }
            for index in [3, 0, 3, 1] {
                messages[index].acknowledge().await?;
            }
            connection.close().await?;
            assert_eq!(broker.drain(&queue).await?, ["2#2", "4#2", "5"]);
        }
        Ok(())
    });
}

#[test]
fn recover_delivers_again_what_is_not_acknowledged() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Client).await?, broker.queue("recover"));
        broker.fill(&queue, 0..4).await?;
        let mut consumer = session.consumer(&queue).prefetch(2).await?;
        consumer.receive().await?.acknowledge().await?;
        assert_eq!(receive(&mut consumer, 2).await?, ["1", "2"]);

        session.recover().await?;
        assert_eq!(receive(&mut consumer, 2).await?, ["1#2", "2#2"]);
        consumer.receive().await?.acknowledge().await?;
        consumer.close().await?;
        assert_eq!(broker.drain(&queue).await?, [""; 0]);
        Ok(())
    });
}

#[test]
fn redeliveries_back_off_keep_the_order_and_end_in_the_dead_letter_queue() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Transacted).await?, broker.queue("poison"));
        session
            .send(&queue, Message::text("poison").with_property("test", &*broker.unique))
            .await?;
        session.send(&queue, Message::text("next")).await?;
        session.commit().await?;
        let policy = RedeliveryPolicy::default()
            .max_redeliveries(Some(2))
            .delay(Duration::from_millis(50))
            .exponential_backoff(3.0, Duration::from_secs(1));
        let mut consumer = session.consumer(&queue).redelivery_policy(policy).await?;

        let mut rolled_back = Instant::now();
        for (expected, pause_ms) in
            [("poison", 0), ("poison#2", 50), ("poison#3", 150), ("next", 0)]
        {
            assert_eq!(describe(&consumer.receive().await?), expected);
            assert!(rolled_back.elapsed() >= Duration::from_millis(pause_ms));
            rolled_back = Instant::now();
            session.rollback().await?;
        }
        let letter = broker.dead_letter().await?;
        let cause = letter.property("dlqDeliveryFailureCause").unwrap().to_string();
        assert!(cause.contains("delivered 3 time(s)"), "{cause}");
        Ok(())
    });
}

#[test]
fn dropping_every_handle_acknowledges_what_was_received_and_no_more() {
    check(async |broker| {
        let queue = broker.queue("dropped");
        broker.fill(&queue, 0..5).await?;
        let connection = broker.connect().await?;
        let mut events = connection.events();
        let mut consumer =
            connection.session_with(Acknowledge::DupsOk).await?.consumer(&queue).await?;
        drop(connection);
        assert_eq!(receive(&mut consumer, 2).await?, ["0", "1"]);

        drop(consumer);
        assert!(events.next().await.is_none());
        assert_eq!(broker.drain(&queue).await?, numbers(2..5));
        Ok(())
    });
}
