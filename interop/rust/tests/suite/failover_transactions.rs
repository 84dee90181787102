use client_interop::{Frame, Proxy, Towards, assert_fails, check, receive};
use ferrymq_client::{Acknowledge, ErrorKind, Message, Xid, connect};

use crate::failover::{resumption, texts, through_proxy};

async fn cut_at(proxy: &Proxy, frame: Frame) {
    proxy.until_swallowed(1, frame).await;
    proxy.cut();
}

#[test]
fn an_interrupted_transaction_commits_no_part_of_its_work() {
    check(async |broker| {
        let (proxy, connection, mut events) = through_proxy(broker, "").await?;
        let (session, queue) =
            (connection.session_with(Acknowledge::Transacted).await?, broker.queue("parts"));
        session.send(&queue, Message::text("before")).await?;
        proxy.cut();
        resumption(&mut events).await;
        session.send(&queue, Message::text("after")).await?;
        assert_fails(session.commit().await, ErrorKind::TransactionRolledBack);

        session.send(&queue, Message::text("next")).await?;
        session.commit().await?;
        assert_eq!(broker.drain(&queue).await?, ["next"]);
        Ok(())
    });
}

#[test]
fn a_transaction_that_had_only_received_is_rolled_back_too() {
    check(async |broker| {
        let (proxy, connection, mut events) = through_proxy(broker, "").await?;
        let (from, to) = (broker.queue("from"), broker.queue("to"));
        broker.fill(&from, ["work"]).await?;
        let session = connection.session_with(Acknowledge::Transacted).await?;
        let mut consumer = session.consumer(&from).await?;
        let work = consumer.receive().await?;
        proxy.cut();
        resumption(&mut events).await;
        session.send(&to, work).await?;
        assert_fails(session.commit().await, ErrorKind::TransactionRolledBack);

        session.send(&to, consumer.receive().await?).await?;
        session.commit().await?;
        connection.close().await?;
        assert_eq!(broker.drain(&to).await?, ["work"]);
        assert_eq!(broker.drain(&from).await?, [""; 0]);
        Ok(())
    });
}

#[test]
fn an_unanswered_commit_is_in_doubt_and_is_not_repeated() {
    check(async |broker| {
        for (scheme, towards, frame, expected) in [
            ("failover:", Towards::Broker, Frame::Transaction, &[][..]),
            ("failover:", Towards::Client, Frame::Response, &["in doubt"]),
            ("", Towards::Client, Frame::Response, &["in doubt"]),
        ] {
            let (proxy, queue) = (Proxy::to(broker.port).await, broker.queue("doubt"));
            let connection = connect(format!("{scheme}{}", proxy.url())).await?;
            let session = connection.session_with(Acknowledge::Transacted).await?;
            session.send(&queue, Message::text("in doubt")).await?;
            proxy.swallow(towards);
            let (outcome, ()) = tokio::join!(session.commit(), cut_at(&proxy, frame));
            assert_fails(outcome, ErrorKind::TransactionInDoubt);

            // Whatever is replayed has been answered by the time that this is.
            assert_eq!(connection.session().await.is_ok(), scheme == "failover:");
            // Artemis may answer a commit before its message is in the queue, so that is awaited.
            let mut consumer = broker.session(Acknowledge::Auto).await?.consumer(&queue).await?;
            assert_eq!(receive(&mut consumer, expected.len()).await?, expected);
            assert_eq!(broker.rest(&queue, &mut consumer).await?, [""; 0]);
        }
        Ok(())
    });
}

#[test]
fn a_branch_survives_an_interruption_only_once_it_is_prepared() {
    check(async |broker| {
        let (proxy, connection, mut events) = through_proxy(broker, "").await?;
        let (session, queue) = (connection.xa_session().await?, broker.queue("branches"));
        let [working, ended, prepared] =
            ["working", "ended", "prepared"].map(|it| Xid::new(7, &broker.unique, it));
        for (xid, text) in [(&ended, "ended"), (&prepared, "prepared"), (&working, "working")] {
            session.start(xid).await?;
            session.send(&queue, Message::text(text)).await?;
            if *xid != working {
                session.end(xid).await?;
            }
        }
        proxy.swallow(Towards::Client);
        let (vote, ()) = tokio::join!(session.prepare(&prepared), cut_at(&proxy, Frame::Vote));
        assert_fails(vote, ErrorKind::TransactionInDoubt);
        resumption(&mut events).await;

        assert_fails(session.end(&working).await, ErrorKind::TransactionRolledBack);
        session.rollback(&working).await?;
        assert_fails(session.start(&ended).await, ErrorKind::TransactionRolledBack);
        assert_fails(session.prepare(&ended).await, ErrorKind::TransactionRolledBack);
        assert!(session.recover().await?.contains(&prepared));
        session.commit(&prepared).await?;

        let mut consumer = connection.session().await?.consumer(&queue).await?;
        assert_eq!(texts(&mut consumer, 1).await?, ["prepared"]);
        assert_eq!(broker.rest(&queue, &mut consumer).await?, [""; 0]);
        Ok(())
    });
}
