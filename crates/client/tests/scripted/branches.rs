use ferrymq_client::{Connection, ErrorKind, XaSession, Xid};
use ferrymq_openwire::codec::IntegerResponse;

use crate::peer::*;

const XA_EXCEPTION: &str = "javax.transaction.xa.XAException";
const UNKNOWN: &str = "it has not been started. xaErrorCode:-4";

async fn ended_branch(connection: &Connection, peer: &mut Peer) -> (XaSession, Xid) {
    let session = tokio::join!(connection.xa_session(), peer.confirm_next()).0.unwrap();
    let xid = Xid::new(1, "global", "branch");
    tokio::join!(session.start(&xid), peer.confirm_next()).0.unwrap();
    tokio::join!(session.end(&xid), peer.confirm_next()).0.unwrap();
    (session, xid)
}

async fn hang_up_on_next(mut peer: Peer) {
    peer.next().await;
}

/// With the session restored.
async fn next_peer(listener: &mut Listener) -> Peer {
    let mut peer = listener.logged_in().await;
    peer.confirm_next().await;
    peer
}

async fn refuse_next(peer: &mut Peer, class: &str, text: &str) {
    let command = peer.next().await;
    peer.refuse(&command, class, text).await;
}

#[tokio::test(start_paused = true)]
async fn a_branch_that_may_have_committed_is_never_called_rolled_back() {
    for is_retried in [true, false] {
        let (connection, mut peer, mut listener) = connected("failover:(vm://peer)").await;
        let (session, xid) = ended_branch(&connection, &mut peer).await;
        let (outcome, ()) = tokio::join!(session.commit_one_phase(&xid), hang_up_on_next(peer));
        assert_fails(outcome, ErrorKind::TransactionInDoubt, "was lost");

        let mut peer = next_peer(&mut listener).await;
        let refusal = refuse_next(&mut peer, XA_EXCEPTION, UNKNOWN);
        let outcome = match is_retried {
            true => tokio::join!(session.commit_one_phase(&xid), refusal).0,
            false => tokio::join!(session.rollback(&xid), refusal).0,
        };
        assert_fails(outcome, ErrorKind::TransactionInDoubt, "was lost");
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_rollback_of_a_prepared_branch_succeeds_only_if_the_branch_is_gone() {
    for (class, text, expected) in [
        (XA_EXCEPTION, UNKNOWN, Ok(())),
        ("java.io.IOException", "the disk is full", Err(ErrorKind::TransactionInDoubt)),
    ] {
        let (connection, mut peer, mut listener) = connected("failover:(vm://peer)").await;
        let (session, xid) = ended_branch(&connection, &mut peer).await;
        let broker = async {
            let correlation_id = peer.next().await.header().id;
            peer.say(&IntegerResponse { correlation_id, ..Default::default() }).await;
            hang_up_on_next(peer).await;
            let mut peer = next_peer(&mut listener).await;
            refuse_next(&mut peer, class, text).await;
            peer
        };
        let client = async {
            session.prepare(&xid).await.unwrap();
            session.rollback(&xid).await
        };
        assert_eq!(tokio::join!(client, broker).0.map_err(|error| error.kind()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_second_prepare_that_finds_no_broker_does_not_call_the_branch_rolled_back() {
    let (connection, mut peer, _) = connected("failover:(vm://peer)?timeout=500").await;
    let (session, xid) = ended_branch(&connection, &mut peer).await;
    let (vote, ()) = tokio::join!(session.prepare(&xid), hang_up_on_next(peer));
    assert_fails(vote, ErrorKind::TransactionInDoubt, "was lost");
    assert_fails(session.prepare(&xid).await, ErrorKind::Timeout, "timeout of failover:");
}

#[tokio::test(start_paused = true)]
async fn a_start_keeps_the_time_limits_and_leaves_the_session_free() {
    for (option, is_away) in [("timeout", true), ("jms.requestTimeout", false)] {
        let (connection, mut peer, _) =
            connected(&format!("failover:(vm://peer)?{option}=500")).await;
        let session = tokio::join!(connection.xa_session(), peer.confirm_next()).0.unwrap();
        if is_away {
            let mut events = connection.events();
            drop(peer);
            events.next().await;
        }
        for name in ["first", "second"] {
            let started =
                tokio::time::timeout(FOR_EVER, session.start(&Xid::new(1, name, ""))).await;
            assert_fails(started.unwrap(), ErrorKind::Timeout, option);
        }
    }
}
