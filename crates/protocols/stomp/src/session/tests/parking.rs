use ferrymq_broker::WhenFull;

use super::{Rig, check};

fn filling() -> String {
    format!("SEND to:q = {}", "f".repeat(16 << 10))
}

#[test]
fn a_send_without_room_waits_and_the_same_connection_can_make_room() {
    check(&[
        (&filling(), ""),
        ("SEND to:q receipt:1 = x; SEND to:other receipt:2", ""),
        ("SUBSCRIBE id:s to:q ack:client receipt:3", "ok:3 ffffffffffff"),
        ("ACK id:1-s", "x ok:1 ok:2"),
    ]);
}

#[test]
fn a_commit_and_a_disconnect_wait_behind_it_and_an_abort_does_not() {
    check(&[
        (&filling(), ""),
        (
            "BEGIN transaction:t; SEND to:q transaction:t receipt:1 = no; SEND to:other receipt:2",
            "",
        ),
        ("ABORT transaction:t receipt:3", "ok:1 ok:3 ok:2"),
        ("BEGIN transaction:t; SEND to:q transaction:t = x; COMMIT transaction:t receipt:4", ""),
        ("DISCONNECT receipt:5", ""),
        ("b> SUBSCRIBE id:s to:q", "ok:4 ok:5 closed b>ffffffffffff b>x"),
    ]);
}

#[test]
fn too_much_pauses_the_input_and_its_heart_beats_are_not_missed() {
    let mut rig = Rig::with("");
    rig.step("raw> CONNECT heart-beat:1000,0");
    (0..30).for_each(|_| _ = rig.step(&format!("raw> {}", filling())));
    assert!(rig.peer("raw").is_paused() && rig.peer("raw").input.len() > 160 << 10);
    rig.check(&[("wait 60000", "")]);
    assert_eq!(rig.step("SUBSCRIBE id:s to:q").split(' ').count(), 30);
    rig.check(&[("wait 2000", "raw>error(nothing came for 2000) raw>closed")]);
}

#[test]
fn what_a_departed_client_believes_sent_passes_the_limit() {
    check(&[
        (&filling(), ""),
        ("SEND to:q receipt:1 = unconfirmed; SEND to:q = x", ""),
        ("hang-up", "closed"),
        ("SUBSCRIBE id:s to:q", "ffffffffffff x"),
    ]);
}

#[test]
fn a_send_fails_when_the_broker_has_no_more_patience() {
    let refusal = "error(there is no room)";
    Rig::changed(|it| it.when_full = WhenFull::Fail { after_ms: 0 })
        .check(&[(&filling(), ""), ("SEND to:q", refusal)]);
    Rig::changed(|it| it.when_full = WhenFull::Fail { after_ms: 500 }).check(&[
        (&filling(), ""),
        ("BEGIN transaction:t; SEND to:q transaction:t; COMMIT transaction:t", ""),
        ("wait 499", ""),
        ("wait 1", &format!("{refusal} error(the transaction was rolled)")),
    ]);
}
