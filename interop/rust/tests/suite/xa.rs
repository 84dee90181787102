use client_interop::{Product, assert_fails, check, numbers, receive};
use ferrymq_client::{ErrorKind, Message, Vote, Xid};

const XAER_NOTA: i32 = -4;

#[test]
fn a_prepared_branch_outlives_its_connection_and_another_finishes_it() {
    check(async |broker| {
        let (from, to) = (broker.queue("from"), broker.queue("to"));
        let xid = Xid::new(7, &broker.unique, "branch");
        broker.fill(&from, ["moved", "left"]).await?;
        let session = broker.connect().await?.xa_session().await?;
        let mut consumer = session.consumer(&from).await?;
        session.start(&xid).await?;
        session.send(&to, consumer.receive().await?).await?;
        session.end(&xid).await?;
        assert_eq!(session.prepare(&xid).await?, Vote::Prepared);
        session.connection().close().await?;
        assert_eq!(broker.drain(&to).await?, [""; 0]);

        let other = broker.connect().await?.xa_session().await?;
        assert!(other.recover().await?.contains(&xid));
        other.commit(&xid).await?;
        assert!(!other.recover().await?.contains(&xid));
        assert_eq!(broker.drain(&to).await?, ["moved"]);
        assert_eq!(broker.drain(&from).await?, ["left"]);
        Ok(())
    });
}

#[test]
fn a_rollback_before_or_after_the_prepare_delivers_again() {
    check(async |broker| {
        let (from, to) = (broker.queue("from"), broker.queue("to"));
        broker.fill(&from, ["again"]).await?;
        let session = broker.connect().await?.xa_session().await?;
        let mut consumer = session.consumer(&from).prefetch(1).await?;
        for expected in ["again", "again#2", "again#3"] {
            let xid = Xid::new(7, &broker.unique, expected);
            session.start(&xid).await?;
            assert_eq!(receive(&mut consumer, 1).await?, [expected]);
            session.send(&to, Message::text(format!("after {expected}"))).await?;
            session.end(&xid).await?;
            match expected {
                "again" => session.rollback(&xid).await?,
                "again#2" => session.prepare(&xid).await.and(session.rollback(&xid).await)?,
                _ => session.commit_one_phase(&xid).await?,
            }
        }
        session.close().await?;
        assert_eq!(broker.drain(&to).await?, ["after again#3"]);
        assert_eq!(broker.drain(&from).await?, [""; 0]);
        Ok(())
    });
}

#[test]
fn a_session_works_in_the_next_branch_while_the_last_is_undecided_and_resumes_one() {
    check(async |broker| {
        let queue = broker.queue("interleaved");
        let [first, second] = ["first", "second"].map(|name| Xid::new(7, &broker.unique, name));
        broker.fill(&queue, 0..10).await?;
        let session = broker.connect().await?.xa_session().await?;
        let mut consumer = session.consumer(&queue).prefetch(2).await?;
        for (xid, start) in [(&first, 0), (&second, 3), (&first, 6)] {
            session.start(xid).await?;
            assert_eq!(receive(&mut consumer, 3).await?, numbers(start..start + 3));
            session.end(xid).await?;
        }
        session.commit_one_phase(&first).await?;
        session.rollback(&second).await?;

        let third = Xid::new(7, &broker.unique, "third");
        session.start(&third).await?;
        assert_eq!(receive(&mut consumer, 4).await?, ["3#2", "4#2", "5#2", "9"]);
        session.end(&third).await?;
        session.commit_one_phase(&third).await?;
        session.close().await?;
        assert_eq!(broker.drain(&queue).await?, [""; 0]);
        Ok(())
    });
}

#[test]
fn an_empty_branch_is_read_only_and_an_unknown_one_has_its_code() {
    check(async |broker| {
        let (session, xid) =
            (broker.connect().await?.xa_session().await?, Xid::new(7, &broker.unique, ""));
        let outside = session.send(broker.queue("outside"), Message::text("no branch")).await;
        assert_fails(outside, ErrorKind::IllegalState);
        session.start(&xid).await?;
        assert_fails(session.prepare(&xid).await, ErrorKind::IllegalState);
        session.end(&xid).await?;
        if broker.product == Product::Artemis {
            // It prepares every branch.
            assert_eq!(session.prepare(&xid).await?, Vote::Prepared);
            session.commit(&xid).await?;
        } else {
            assert_eq!(session.prepare(&xid).await?, Vote::ReadOnly);
        }
        // Artemis gives no code.
        let code = (broker.product != Product::Artemis).then_some(XAER_NOTA);
        assert_eq!(assert_fails(session.commit(&xid).await, ErrorKind::Refused).xa_code(), code);
        Ok(())
    });
}

#[test]
fn another_connection_joins_a_branch() {
    check(async |broker| {
        let (queue, xid) = (broker.queue("joined"), Xid::new(7, &broker.unique, "shared"));
        let first = broker.connect().await?.xa_session().await?;
        let second = broker.connect().await?.xa_session().await?;
        first.start(&xid).await?;
        first.send(&queue, Message::text("first")).await?;
        first.end(&xid).await?;

        let joined = second.start(&xid).await;
        let expected = if broker.product == Product::Artemis {
            // It takes that for a second branch of the same name.
            assert_fails(joined, ErrorKind::Refused);
            second.start(&Xid::new(7, &broker.unique, "own")).await?;
            &["first"][..]
        } else {
            joined.and(second.send(&queue, Message::text("second")).await)?;
            second.end(&xid).await?;
            &["first", "second"]
        };
        first.commit_one_phase(&xid).await?;
        assert_eq!(broker.drain(&queue).await?, expected);
        Ok(())
    });
}
