use std::pin::pin;
use std::task::{Context, Waker};

use client_interop::{assert_fails, check, numbers, receive};
use ferrymq_client::{Acknowledge, ErrorKind, Message, Value};

#[test]
fn sends_and_receives_commit_and_roll_back_together() {
    check(async |broker| {
        let (from, to) = (broker.queue("from"), broker.queue("to"));
        broker.fill(&from, 0..3).await?;
        let session = broker.session(Acknowledge::Transacted).await?;
        let mut consumer = session.consumer(&from).await?;
        session.commit().await?;

        session.send(&to, consumer.receive().await?).await?;
        assert_eq!(broker.drain(&to).await?, [""; 0]);
        session.rollback().await?;

        assert_eq!(receive(&mut consumer, 2).await?, ["0#2", "1"]);
        session.send(&to, Message::text("committed")).await?;
        session.commit().await?;

        session.send(&to, consumer.receive().await?).await?;
        session.close().await?;
        assert_eq!(broker.drain(&to).await?, ["committed"]);
        assert_eq!(broker.drain(&from).await?, ["2#2"]);
        Ok(())
    });
}

#[test]
fn transactions_may_be_larger_than_the_prefetch_on_queues_and_topics() {
    check(async |broker| {
        for destination in [broker.queue("queue"), broker.topic("topic")] {
            let session = broker.session(Acknowledge::Transacted).await?;
            let mut consumer = session.consumer(&destination).prefetch(3).await?;
            broker.fill(&destination, 0..60).await?;
            for start in [0, 20, 40] {
                assert_eq!(receive(&mut consumer, 20).await?, numbers(start..start + 20));
                session.rollback().await?;
                assert_eq!(receive(&mut consumer, 20).await?[19], format!("{}#2", start + 19));
                session.commit().await?;
            }
            assert_eq!(broker.rest(&destination, &mut consumer).await?, [""; 0]);
        }
        Ok(())
    });
}

#[test]
fn what_a_dropped_consumer_received_still_belongs_to_the_transaction() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Transacted).await?, broker.queue("dropped"));
        broker.fill(&queue, 0..3).await?;
        assert_eq!(receive(&mut session.consumer(&queue).await?, 1).await?, ["0"]);
        session.commit().await?;
        assert_eq!(receive(&mut session.consumer(&queue).await?, 1).await?, ["1"]);
        session.rollback().await?;
        session.close().await?;
        assert_eq!(broker.drain(&queue).await?, ["1#2", "2"]);
        Ok(())
    });
}

#[test]
fn a_refused_send_that_nobody_awaited_fails_the_commit() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Transacted).await?, broker.queue("doomed"));
        let temporary = session.connection().temporary_queue().await?;
        let producer = session.producer(&temporary).await?;
        temporary.delete().await?;

        session.send(&queue, Message::text("lost with it")).await?;
        // Artemis refuses it for its nesting, and the others for its destination.
        drop(producer.send_pipelined(Message::map([("list", Value::List(Vec::new()))])).await?);
        let error = assert_fails(session.commit().await, ErrorKind::TransactionRolledBack);
        assert!(error.to_string().contains("the broker refused"), "{error}");

        session.send(&queue, Message::text("next")).await?;
        session.commit().await?;
        assert_eq!(broker.drain(&queue).await?, ["next"]);
        Ok(())
    });
}

#[test]
fn a_cancelled_commit_runs_to_its_end() {
    check(async |broker| {
        let (session, queue) =
            (broker.session(Acknowledge::Transacted).await?, broker.queue("cancelled"));
        session.send(&queue, Message::text("committed")).await?;
        let _ = pin!(session.commit()).poll(&mut Context::from_waker(Waker::noop()));
        session.send(&queue, Message::text("rolled back")).await?;
        session.connection().close().await?;
        assert_eq!(broker.drain(&queue).await?, ["committed"]);
        Ok(())
    });
}

#[test]
fn calls_that_do_not_fit_the_session_are_refused() {
    check(async |broker| {
        let plain = broker.session(Acknowledge::Client).await?;
        assert_fails(plain.commit().await, ErrorKind::IllegalState);
        assert_fails(plain.rollback().await, ErrorKind::IllegalState);
        assert_fails(plain.consumer(broker.topic("a")).durable("a").await, ErrorKind::IllegalState);
        assert_fails(plain.browser(broker.topic("a")).await, ErrorKind::InvalidArgument);
        let transacted = plain.connection().session_with(Acknowledge::Transacted).await?;
        assert_fails(transacted.recover().await, ErrorKind::IllegalState);
        Ok(())
    });
}
