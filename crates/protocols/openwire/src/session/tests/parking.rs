//! Sends that find no room.

use super::Rig;

/// Acknowledges the message that fills the queue `Q`.
const MAKE_ROOM: &str = "b: ack 0; unsubscribe";

#[track_caller]
fn check(steps: &[(&str, &str)]) {
    let mut rig = Rig::in_memory();
    rig.check(&[("b: send 0 kib=16; consume", "b: m0")]);
    rig.check(steps);
}

#[test]
fn session_keeps_its_order_while_other_sessions_pass() {
    check(&[
        ("send? 1; send? 2 queue=R; send? 3 queue=R session=2", "ok m3"),
        (MAKE_ROOM, "ok m1, ok m2"),
        ("consume queue=R", "m3, m2"),
    ]);
}

#[test]
fn window_is_withheld_while_parked_and_refunded_whatever_the_result() {
    check(&[
        ("produce window=4096; send 1 queue=", "refund 1024, error"),
        ("begin 1; send 2 tx=1 kib=2", ""),
        ("rollback 1", "refund 3072"),
        ("send 3 kib=1", ""),
        (MAKE_ROOM, "refund 2048"),
    ]);
}

#[test]
fn commit_waits_behind_its_sends() {
    check(&[
        ("begin 1; send 1-2 tx=1; commit? 1", ""),
        ("begin 2; send 3 tx=2 queue=R session=2; commit? 2", "ok commit"),
        (MAKE_ROOM, "ok commit"),
        ("consume", "m1, m2"),
    ]);
}

#[test]
fn commit_waits_for_the_sends_of_every_session() {
    let rooms = [MAKE_ROOM, "c: ack 0; unsubscribe"];
    for [first, second] in [rooms, [rooms[1], rooms[0]]] {
        // Which session is looked at first is a matter of chance.
        for _ in 0..8 {
            check(&[
                ("c: send 0 kib=16 queue=R; consume queue=R", "c: m0"),
                ("begin 1; send 1 tx=1; send 2 tx=1 queue=R session=2; commit? 1", ""),
                (first, ""),
                (second, "ok commit"),
                ("depth Q", "1"),
                ("depth R", "1"),
            ]);
        }
    }
}

#[test]
fn rollback_discards_its_sends_and_frees_those_behind_them() {
    check(&[
        ("begin 1; send 1 tx=1; send? 2 queue=R", ""),
        ("rollback? 1", "ok rollback, ok m2"),
        (MAKE_ROOM, ""),
        ("depth Q", "0"),
    ]);
}

#[test]
fn close_waits_for_parked_sends() {
    check(&[("send 1; close?", ""), (MAKE_ROOM, "ok close"), ("depth Q", "1")]);
}

#[test]
fn close_answers_a_parked_commit_and_frees_the_sends_behind_it() {
    check(&[
        ("begin 1; send 1 tx=1; commit? 1; send 2 queue=R", ""),
        ("close?", "JMSException commit, ok close"),
        ("depth R", "1"),
    ]);
}

#[test]
fn asynchronous_sends_survive_the_connection_and_unconfirmed_ones_do_not() {
    check(&[
        ("send 1-2; send? 3", ""),
        ("hang-up", "logged Abandoned, finished | b: m1, m2"),
        ("c: send 4; declare 4294967295", "b: m4 | c: closed FrameTooLarge"),
    ]);
}

#[test]
fn hang_up_frees_the_sends_behind_a_transaction() {
    check(&[
        ("begin 1; send 1 tx=1; send 2 queue=R", ""),
        ("hang-up", "logged Abandoned, finished"),
        ("depth R", "1"),
    ]);
}

#[test]
fn input_pauses_above_the_bound_and_resumes_where_it_stopped() {
    check(&[
        ("send 1 kib=200; keep-alive?", "keep-alive"),
        ("send 2 kib=200 topic=T; keep-alive?", "paused"),
        (MAKE_ROOM, "reading, keep-alive"),
    ]);
}

#[test]
fn sends_that_wait_for_a_confirm_have_a_higher_bound() {
    check(&[("send? 1-16 kib=1000", ""), ("send? 17 kib=1000", "paused")]);
}
