use super::{Rig, check};
use crate::Endpoint;

#[test]
fn what_is_wrong_with_a_greeting_closes_the_connection() {
    check(&[
        ("raw> SEND to:q", "raw>error(the first frame is) raw>closed"),
        (
            "raw> CONNECT accept-version:2.0",
            "raw>error(accept-version names no version) raw>closed",
        ),
        ("raw> CONNECT heart-beat:1", "raw>error(heart-beat is not two) raw>closed"),
        ("BEGIN transaction:t", ""),
        ("raw> CONNECT client-id:a", "raw>error(the client id 'a') raw>closed"),
        ("CONNECT", "error(CONNECT came a second) closed"),
        ("raw> CONNECT client-id:a", "raw>connected:1.0:0,0"),
    ]);
    let answer = Rig::with("").show("raw", "CONNECT accept-version:2.0");
    assert!(answer.contains(" version:1.2,1.1,1.0 "), "{answer}");
}

#[test]
fn a_stranger_has_a_time_limit() {
    Rig::with("connectAttemptTimeout=500").check(&[
        ("raw> hang-up", "raw>closed"),
        ("raw> ", ""),
        ("wait 499", ""),
        ("wait 1", "raw>error(no CONNECT frame came) raw>closed"),
    ]);
}

#[test]
fn heart_beats_fill_silence_and_are_expected_within_the_grace_period() {
    check(&[
        ("raw> STOMP accept-version:1.1 heart-beat:1000,2000", "raw>connected:1.1:2000,1000"),
        ("wait 1499", ""),
        ("wait 1", "raw>beat"),
        ("wait 499", ""),
        ("raw> BEGIN transaction:t receipt:1", "raw>ok:1"),
        ("wait 1499", ""),
        ("wait 500", "raw>beat"),
        ("wait 1", "raw>error(nothing came for 2000) raw>closed"),
    ]);
}

#[test]
fn options_set_how_long_a_client_may_be_silent() {
    for (query, header, limit_ms) in [
        ("hbGracePeriodMultiplier=1.5", "heart-beat:1000,0", 3000),
        ("heartBeatToConnectionTtlModifier=1.5", "heart-beat:1000,0", 1500),
        ("defaultHeartBeat=700,0", "host:a", 1400),
        ("", "heart-beat:1,0", 1000),
        ("connectionTtlMax=5000", "heart-beat:99999999999,0", 5000),
        ("connectionTtl=9000", "heart-beat:0,0", 9000),
        ("connectionTtl=9000&useInactivityMonitor=false", "heart-beat:100,100", 9000),
    ] {
        let mut rig = Rig::with(query);
        assert!(rig.step(&format!("raw> CONNECT {header}")).starts_with("raw>connected"));
        let closed = format!("raw>error(nothing came for {limit_ms}) raw>closed");
        rig.check(&[(&format!("wait {}", limit_ms - 1), ""), ("wait 1", &closed)]);
    }
    check(&[("BEGIN transaction:t", ""), ("wait 100000000", "")]);
}

#[test]
fn a_receipt_follows_the_sync_and_answers_keep_their_order() {
    Rig::with_journal("").check(&[
        ("hold-syncs", ""),
        ("SEND to:q persistent:true receipt:1; BEGIN transaction:t receipt:2; SEND", ""),
        ("sync", "ok:1 ok:2 error(the frame has no)"),
        ("hold-syncs", ""),
        (
            "SEND to:q persistent:true transaction:t receipt:3; COMMIT transaction:t receipt:4",
            "ok:3",
        ),
        ("sync", "ok:4"),
        ("hold-syncs", ""),
        ("SEND to:q persistent:true; DISCONNECT receipt:5; SEND to:q", ""),
        ("hang-up", ""),
        ("sync", "ok:5 closed"),
        ("depth q", "3"),
    ]);
}

#[test]
fn receipts_that_are_owed_come_before_a_fatal_error() {
    Rig::with_journal("").check(&[
        ("hold-syncs", ""),
        ("SEND to:q persistent:true receipt:1; NONSENSE", ""),
        ("sync", "ok:1 error(\"NONSENSE\" is not a) closed"),
    ]);
}

#[test]
fn a_subscriptions_receipt_comes_before_its_messages() {
    Rig::with_journal("").check(&[
        ("hold-syncs", ""),
        ("SUBSCRIBE id:s to:/topic/t activemq.subscriptionName:d receipt:1", ""),
        ("b> SEND to:/topic/t = m", ""),
        ("sync", "ok:1 m"),
    ]);
}

#[test]
fn nothing_is_confirmed_after_the_store_has_failed() {
    let mut rig = Rig::with_journal("");
    rig.check(&[("SEND to:q persistent:true receipt:1", "ok:1")]);
    rig.disk.fail_after(0);
    rig.check(&[
        ("SEND to:q persistent:true receipt:2", ""),
        ("SEND to:q persistent:true receipt:3", "closed"),
    ]);
}

#[test]
fn its_first_bytes_tell_stomp_from_other_protocols() {
    for (first, verdict) in [
        ("", None),
        ("\r\nCONNEC", None),
        ("CONNECT\r\n", Some(true)),
        ("\nSTOMP\n", Some(true)),
        ("CONNECT host:443 HTTP/1.1", Some(false)),
        ("\n\n\n\n\n\n\n\n\n", Some(false)),
        ("\0", Some(false)),
    ] {
        assert_eq!(Endpoint::recognizes(first.as_bytes()), verdict, "{first:?}");
    }
}

#[test]
fn a_frame_that_never_ends_closes_the_connection_however_it_trickles() {
    let mut rig = Rig::with("");
    rig.exchange("a", b"SEND\ndestination:q\n\nslow");
    rig.check(&[("wait 119999", "")]);
    rig.exchange("a", b"\0SEND\ndestination:q\n\nno end");
    rig.check(&[("wait 119999", "")]);
    rig.exchange("a", b"\n");
    rig.check(&[("wait 1", "error(a frame has not) closed"), ("depth q", "1")]);
}

#[test]
fn heart_beats_and_frames_that_the_broker_has_put_off_are_not_unfinished() {
    let (mut rig, large) = (Rig::with(""), format!("SEND to:q = {}", "x".repeat(300_000)));
    rig.exchange("b", b"\r\n\n");
    rig.check(&[(&format!("{large}; {large}; BEGIN transaction:t receipt:1"), "")]);
    assert!(rig.peer("a").is_paused());
    rig.check(&[("wait 1000000", "")]);
    assert!(rig.step("b> SUBSCRIBE id:s to:q").starts_with("ok:1"));
}
