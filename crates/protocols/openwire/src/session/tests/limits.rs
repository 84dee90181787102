//! What one peer can make the broker hold.

use bytes::Buf;

use super::{Rig, check, script};
use crate::WireSettings;
use crate::codec::{BrokerId, ProducerId, WireMessage};

#[test]
fn only_small_frames_are_read_before_a_connection_info() {
    check(&[
        ("raw1: handshake; declare 65536", "raw1: BrokerInfo"),
        ("raw2: handshake; declare 65537", "raw2: BrokerInfo, closed EarlyFrameTooLarge"),
        ("raw3: handshake; null; send 1 kib=64", "raw3: BrokerInfo, closed EarlyFrameTooLarge"),
        ("send? 1 kib=64", "ok m1"),
    ]);
}

#[test]
fn frame_limit_holds_for_every_frame() {
    Rig::with(WireSettings { max_frame_bytes: 2048, ..Default::default() }).check(&[
        ("null; null; send? 1 kib=1; declare 2048", "ok m1"),
        ("b: declare 2049", "b: closed FrameTooLarge"),
        ("c: declare 4294967295", "c: closed FrameTooLarge"),
        ("d: null; send? 2 kib=2", "d: closed FrameTooLarge"),
    ]);
}

#[test]
fn large_frame_waits_for_intake_while_small_ones_pass() {
    check(&[
        ("b: declare 16777216", ""),
        ("c: send? 0 kib=1025 topic=T", "c: ok m0"),
        ("b: filler 1024", ""),
        ("send? 1 kib=1025 topic=T", "paused"),
        ("c: send? 2 kib=1000 topic=T", "c: ok m2"),
        ("b: hang-up", "reading, ok m1 | b: logged Truncated, finished"),
    ]);
}

#[test]
fn large_frame_that_only_trickles_forfeits_its_intake() {
    Rig::with(WireSettings { max_inactivity_ms: 0, ..Default::default() }).check(&[
        ("declare 16777216; filler 1024", ""),
        ("wait 29999", ""),
        ("filler 256", ""),
        ("wait 29999", ""),
        ("filler 255", ""),
        ("wait 1", "closed Stalled"),
    ]);
}

#[test]
fn intake_is_given_back_once_the_message_is_taken() {
    check(&[("send 1-5 kib=8192 topic=T; keep-alive?", "keep-alive")]);
}

#[test]
fn consumer_that_does_not_read_is_sent_a_bounded_amount_and_later_the_rest() {
    let mut rig = Rig::in_memory();
    rig.check(&[("consume; stop-reading; send 1 kib=600", ""), ("ack 1; send 2 kib=600", "")]);
    assert!(rig.peer("a").output.remaining() < 700 << 10);
    rig.check(&[("read", "m1, m2")]);
}

#[test]
fn preferred_consumer_that_does_not_read_holds_up_no_other() {
    check(&[
        ("consume priority=1; stop-reading", ""),
        ("b: consume", ""),
        ("c: send 1 kib=600", ""),
        ("ack 1", ""),
        ("c: send 2", "b: m2"),
    ]);
}

#[test]
fn peer_that_never_reads_its_answers_is_closed_at_the_bound_even_within_one_read() {
    let mut rig = Rig::in_memory();
    rig.check(&[("produce window=1; stop-reading", "")]);
    // The marshal cache makes each send tiny, and each refund repeats the whole id.
    let connection = Some("x".repeat(16_000).as_str().into());
    let producer = Some(ProducerId { connection, value: 1, session: 1 });
    let message = WireMessage { producer, id: None, ..script::message("send 1 topic=T") };
    (0..2000).for_each(|_| rig.peer("a").say(&message));
    assert_eq!(rig.settle(), "closed NotReading");
    assert!(rig.peer("a").output.remaining() < 17 << 20);
}

#[test]
fn message_that_could_not_be_read_back_is_refused() {
    // Ids from the marshal cache count against the limit on structures only once they are stored.
    let mut rig = Rig::in_memory();
    rig.check(&[("send 1", "")]);
    let broker_path = Some(vec![BrokerId::default(); 511]);
    rig.peer("a").say(&WireMessage { broker_path, ..script::message("send 2") });
    let broker_path = Some(vec![BrokerId::default(); 2]);
    rig.peer("a").say(&WireMessage { broker_path, ..script::message("send 3") });
    rig.check(&[("b: consume", "error | b: m1, m3")]);
}
