use super::rig::{Rig, check};

const START: (&str, &str) = (
    "sender 0 q; receiver 1 q; coordinator 2; credit 1 99; declare 2",
    "attach attach attach declared",
);

#[test]
fn sends_show_at_the_commit_which_is_answered_after_its_sync() {
    Rig::with_journal("").check(&[
        START,
        ("send 0 a txn durable; send 0 b txn durable", "enlisted:1..2"),
        ("hold-syncs; commit 2", ""),
        ("sync", "ok:3 a b"),
        ("commit 2", "rejected:4(unknown-id)"),
        ("send 0 c txn", "rejected:5(unknown-id)"),
    ]);
}

#[test]
fn a_rollback_drops_sends_and_counts_what_was_settled() {
    let mut rig = Rig::with("");
    rig.check(&[
        START,
        ("send 0 a; send 0 b; send 0 c", "ok:1..3 a b c"),
        (
            "send 0 lost txn; accept a..b txn; accept c txn unsettled; rollback 2",
            "enlisted:4 ok:5 a#1 b#1",
        ),
        ("declare 2", "declared"),
        ("accept a..b txn; accept c txn unsettled; commit 2", "ok:7 settled:2"),
    ]);
    assert_eq!(rig.depth("q"), 0);
}

#[test]
fn other_outcomes_wait_for_the_commit() {
    check(&[START, ("send 0 a", "ok:1 a"), ("modify a failed txn", ""), ("commit 2", "ok:2 a#1")]);
}

#[test]
fn a_transaction_ends_with_its_coordinator() {
    check(&[
        START,
        ("send 0 a", "ok:1 a"),
        ("send 0 lost txn; accept a txn; unlink 2", "enlisted:2 unlink a#1"),
        ("accept a txn", "unlink(unknown-id)"),
    ]);
}

#[test]
fn a_receive_commits_although_its_link_has_gone() {
    let mut rig = Rig::with("");
    rig.check(&[
        START,
        ("send 0 a", "ok:1 a"),
        ("accept a txn; unlink 1; commit 2", "unlink ok:2"),
    ]);
    assert_eq!(rig.depth("q"), 0);
}

#[test]
fn a_commit_waits_for_its_parked_sends_and_a_rollback_does_not() {
    check(&[
        START,
        ("send 0 a kib=16", "ok:1 a"),
        ("send 0 lost txn; rollback 2; declare 2", "enlisted:2 ok:3 declared"),
        ("send 0 b txn; commit 2", ""),
        ("accept a", "enlisted:5 ok:6 b"),
    ]);
}

#[test]
fn a_transaction_with_a_refused_send_can_only_roll_back() {
    check(&[
        START,
        (
            "sender 3 -; send 0 a txn; send 3 b txn; commit 2",
            "attach enlisted:1 rejected:2(invalid-field) rejected:3(rollback)",
        ),
    ]);
}

#[test]
fn a_rollback_of_parked_sends_gives_their_link_credit_again() {
    let mut rig = Rig::with("amqpCredits=2;amqpLowCredits=0");
    rig.check(&[START, ("send 0 a kib=16; send 0 b txn", "ok:1 a")]);
    rig.peer("a").1.hears_credit = true;
    assert!(rig.step("rollback 2").contains("flow(2+2)"));
}

#[test]
fn a_commit_fails_if_a_part_of_it_cannot_take_effect() {
    check(&[
        START,
        ("send 0 a txn; send 0 b txn more; commit 2", "enlisted:1 rejected:3(rollback)"),
    ]);
    check(&[
        START,
        ("send 0 a", "ok:1 a"),
        ("reject a txn; unlink 1; commit 2", "unlink rejected:2(rollback)"),
    ]);
}

#[test]
fn a_delivery_has_only_one_outcome() {
    check(&[
        START,
        ("send 0 a", "ok:1 a"),
        ("accept a txn unsettled; accept a unsettled", "unlink(illegal-state)"),
    ]);
}
