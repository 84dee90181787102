use super::rig::{Rig, check};

#[test]
fn a_peer_logs_in_by_either_mechanism_or_without_sasl() {
    check(&[
        (
            "raw1> sasl; init PLAIN as=/user/secret; header; open",
            "raw1> sasl mechanisms outcome:0 header open",
        ),
        ("raw2> sasl; init PLAIN", "raw2> sasl mechanisms challenge"),
        ("raw2> respond - as=/user/secret", "raw2> outcome:0"),
        (
            "raw3> sasl; init ANONYMOUS; header; open; close",
            "raw3> sasl mechanisms outcome:0 header open close",
        ),
        ("raw4> header; open", "raw4> header open"),
    ]);
}

#[test]
fn a_login_that_is_not_on_offer_or_malformed_is_refused() {
    let mut rig = Rig::with("saslMechanisms=PLAIN");
    for (name, commands, heard, cause) in [
        ("raw1", "sasl; init ANONYMOUS", "sasl mechanisms outcome:1", "was not offered"),
        ("raw2", "sasl; init PLAIN as=user", "sasl mechanisms outcome:1", "not three parts"),
        ("raw3", "header; open", "sasl", "does not log in by SASL"),
        ("raw4", "sasl; open", "sasl mechanisms", "out of turn"),
    ] {
        rig.check(&[(&format!("{name}> {commands}"), &format!("{name}> {heard}"))]);
        assert!(rig.log(name).contains(cause), "{commands}");
    }
}

#[test]
fn a_container_id_is_shared_unless_one_of_its_connections_is_sole() {
    check(&[
        ("raw1> header; open id=x", "raw1> header open"),
        ("raw2> header; open id=x", "raw2> header open"),
        ("raw3> header; open id=x sole", "raw3> header open close(invalid-field)"),
        ("raw1> close", "raw1> close"),
        ("raw4> header; open id=x sole", "raw4> header open close(invalid-field)"),
        ("raw2> vanish", ""),
        ("raw5> header; open id=x sole", "raw5> header open"),
        ("raw6> header; open id=x", "raw6> header open close(invalid-field)"),
    ]);
}

#[test]
fn both_ends_keep_to_the_idle_time_outs() {
    let mut rig = Rig::with("amqpIdleTimeout=1000");
    rig.check(&[
        ("raw> header; open idle=1200", "raw> header open"),
        ("wait 599", ""),
        ("wait 1", "raw> beat"),
        ("raw> beat", ""),
        ("wait 999", "raw> beat"),
        ("wait 1", "raw> close(resource-limit-exceeded)"),
    ]);
    assert!(rig.log("raw").starts_with("nothing came for 1000 ms"));
}

#[test]
fn a_peer_that_does_not_open_is_dropped() {
    let mut rig = Rig::with("transport.connectAttemptTimeout=500");
    rig.check(&[("raw> sasl", "raw> sasl mechanisms")]);
    assert!(rig.log("raw").starts_with("it did not open within 500 ms"));
}

#[test]
fn a_close_is_answered_after_the_confirms_before_it_and_their_sync() {
    Rig::with_journal("").check(&[
        ("sender 0 q; hold-syncs", "attach"),
        ("send 0 a durable; send 0 b; close", ""),
        ("sync", "ok:0..1 close"),
    ]);
}

#[test]
fn a_conversation_is_the_same_wherever_its_bytes_are_cut() {
    let commands = "sasl; init PLAIN as=/u/p; header; open; begin; sender 0 q; receiver 1 q; \
                    credit 1 5; send 0 a; send 0 b";
    let mut rig = Rig::with("");
    let script = &mut rig.peer("raw").1;
    let bytes: Vec<u8> = commands.split("; ").flat_map(|command| script.say(command)).collect();
    let mut heard = Vec::new();
    for byte in bytes {
        rig.peer("raw").0.input.extend([byte]);
        heard.extend(rig.settle().strip_prefix("raw> ").map(str::to_owned));
    }
    assert_eq!(
        heard.join(" "),
        "sasl mechanisms outcome:0 header open begin attach attach ok:0 a ok:1 b"
    );
}

#[test]
fn no_frame_passes_one_that_has_had_to_wait() {
    let mut rig = Rig::with_journal("");
    rig.check(&[("sender 0 q; sender 1 q", "attach attach")]);
    let heard = rig.step("hold-syncs; unlink 1; send 0 a durable; begin channel=1");
    rig.check(&[("receiver 0 other channel=1", ""), ("sync", "ok:0 begin attach")]);
    assert_eq!(heard, "unlink");
}
