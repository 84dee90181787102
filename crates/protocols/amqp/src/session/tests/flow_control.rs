use ferrymq_broker::WhenFull;

use super::rig::{Rig, check};

const FILL: (&str, &str) = ("sender 0 q; send 0 a; send 0 b; send 0 c", "attach ok:0..2");

#[test]
fn credit_counts_from_what_the_receiver_had_seen() {
    check(&[
        FILL,
        ("receiver 1 q", "attach"),
        ("credit 1 1", "a"),
        ("credit 1 1 count=0", ""),
        ("credit 1 2 count=0", "b"),
        ("credit 1 4294967295", "c"),
        ("credit 1 0; send 0 d", "ok:3"),
    ]);
}

#[test]
fn a_drain_sends_what_there_is_and_gives_the_rest_of_the_credit_back() {
    check(&[
        FILL,
        ("receiver 1 q; credit 1 2 drain", "attach a b flow(2+0)"),
        ("credit 1 5 drain", "c flow(7+0)"),
        ("credit 1 0 drain", "flow(7+0)"),
        ("send 0 d", "ok:3"),
        ("credit 1 1 drain; credit 1 2", "d"),
        ("send 0 e", "ok:4 e"),
    ]);
}

#[test]
fn an_echo_is_answered_for_a_link_of_either_kind_and_for_the_session() {
    let mut rig = Rig::with("amqpCredits=10");
    rig.peer("a").1.hears_credit = true;
    rig.check(&[
        ("sender 0 q; receiver 1 other", "attach flow(0+10) attach"),
        ("credit 1 3 echo", "flow(0+3)"),
        ("send 0 a settled; credit 0 0 echo", "flow(1+9)"),
        ("window 5 echo", "window"),
    ]);
}

#[test]
fn the_sessions_window_counts_frames_and_credit_can_be_taken_back_meanwhile() {
    let mut rig = Rig::with("");
    rig.check(&[
        ("sender 0 q; send 0 a kib=1; send 0 b", "attach ok:0..1"),
        (
            "raw> header; open frame=512; begin window=2; receiver 0 q; credit 0 2",
            "raw> header open begin attach",
        ),
        ("raw> window 1", "raw> a"),
        ("receiver 1 q; credit 1 1", "attach"),
        ("raw> window 0; credit 0 0", "b"),
    ]);
}

#[test]
fn a_sender_gets_credit_again_when_it_runs_low_and_must_keep_to_it() {
    let mut rig = Rig::with("amqpCredits=3;amqpLowCredits=1");
    rig.peer("a").1.hears_credit = true;
    rig.check(&[
        ("sender 0 q", "attach flow(0+3)"),
        ("send 0 a settled", ""),
        ("send 0 b kib=16 settled", "flow(2+3)"),
        ("send 0 c; send 0 d; send 0 e", ""),
        ("send 0 f", "unlink(transfer-limit-exceeded)"),
    ]);
}

#[test]
fn a_full_queue_holds_back_only_its_own_link() {
    let mut rig = Rig::with("");
    rig.check(&[
        ("sender 0 q; sender 1 other; send 0 a kib=16", "attach attach ok:0"),
        ("send 0 b; send 1 x; send 0 c", "ok:2"),
        ("receiver 2 q; credit 2 9", "attach a"),
        ("accept a", "ok:1 ok:3 b c"),
    ]);
}

#[test]
fn settled_sends_that_wait_are_kept_when_their_link_ends() {
    let mut rig = Rig::with("");
    rig.check(&[(
        "sender 0 q; send 0 a kib=16 settled; send 0 b settled; send 0 c; unlink 0",
        "attach unlink",
    )]);
    assert_eq!(rig.depth("q"), 2);
}

#[test]
fn a_send_that_runs_out_of_patience_is_refused_as_the_listener_says() {
    for (query, refusal) in [
        ("", "rejected:1(resource-limit-exceeded)"),
        ("amqpUseModifiedForTransientDeliveryErrors=true", "modified:1"),
    ] {
        Rig::changed(query, |it| it.when_full = WhenFull::Fail { after_ms: 100 }).check(&[
            ("sender 0 q; send 0 a kib=16; send 0 b", "attach ok:0"),
            ("wait 99", ""),
            ("wait 1", refusal),
            ("send 0 c settled", ""),
            ("wait 100", "unlink(resource-limit-exceeded)"),
        ]);
    }
}

#[test]
fn a_receiver_that_does_not_read_leaves_the_backlog_to_others() {
    let mut rig = Rig::changed("", |it| it.queue_memory_limit_bytes = None);
    rig.check(&[("b> receiver 0 q; credit 0 1000", "b> attach"), ("sender 0 q", "attach")]);
    rig.peer("b").1.is_deaf = true;
    (0..100).for_each(|_| drop(rig.step("send 0 m kib=64 settled")));
    let taken = rig.step("receiver 1 q; credit 1 1000").matches(" m").count();
    assert!((80..100).contains(&taken), "{taken}");
}

#[test]
fn a_sender_of_large_messages_loses_its_credit_while_they_wait() {
    let mut rig = Rig::with("");
    rig.check(&[("sender 0 q; sender 1 other", "attach attach")]);
    rig.peer("a").1.hears_credit = true;
    let heard: Vec<String> = (0..25).map(|_| rig.step("send 0 m kib=90 settled")).collect();
    assert_eq!(heard.concat().replace("window", ""), "flow(24+0)");
    rig.check(&[("send 1 x", "ok:25")]);
    assert!(rig.step("b> receiver 0 q settled; credit 0 99").contains("flow(25+1000)"));
}

#[test]
fn a_browser_skips_nothing_when_its_credit_is_taken_back() {
    check(&[
        FILL,
        ("window 0; receiver 1 q copy; credit 1 3", "attach"),
        ("credit 1 0; window 99", ""),
        ("credit 1 3", "a b c"),
    ]);
}
