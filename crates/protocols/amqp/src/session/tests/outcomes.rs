use ferrymq_broker::{Policy, PolicyRule, Scope};

use super::rig::{Rig, check};

const TAKE: (&str, &str) = (
    "sender 0 q; send 0 a durable; send 0 b durable; send 0 c durable; receiver 1 q; credit 1 99",
    "attach attach ok:0..2 a b c",
);
const DEAD_LETTERS: &str = "d> receiver 0 ActiveMQ.DLQ; credit 0 9";

#[test]
fn only_a_failed_delivery_counts() {
    check(&[
        TAKE,
        ("release a", "a"),
        ("modify a", "a"),
        ("modify a failed", "a#1"),
        ("modify b..a failed", "a#2 b#1 c#1"),
    ]);
}

#[test]
fn a_range_is_settled_at_once_and_only_once() {
    let mut rig = Rig::with("");
    rig.check(&[TAKE, ("accept a..b; release a..b", "")]);
    assert_eq!(rig.depth("q"), 1);
}

#[test]
fn a_rejected_message_is_a_dead_letter_unless_the_listener_says_otherwise() {
    check(&[TAKE, ("reject b", ""), (DEAD_LETTERS, "d> attach b")]);
    Rig::with("amqpTreatRejectAsUnmodifiedDeliveryFailed=true").check(&[TAKE, ("reject b", "b#1")]);
}

#[test]
fn an_undeliverable_message_goes_to_others_or_is_a_dead_letter() {
    check(&[TAKE, ("modify a failed here", ""), ("b> receiver 0 q; credit 0 9", "b> attach a#1")]);
    Rig::with("amqpUndeliverableHere=deadLetter").check(&[
        TAKE,
        ("modify a here", ""),
        (DEAD_LETTERS, "d> attach a"),
    ]);
}

#[test]
fn a_policy_limits_the_attempts() {
    let policy = Policy { max_delivery_attempts: Some(2), ..Policy::default() };
    Rig::changed("", |it| {
        it.policies = vec![PolicyRule { scope: Scope::Queues("q".into()), policy }]
    })
    .check(&[
        TAKE,
        ("release a", "a"),
        ("modify a failed", "a#1"),
        ("modify a failed", ""),
        (DEAD_LETTERS, "d> attach a"),
    ]);
}

#[test]
fn a_subscriber_gets_again_what_it_releases() {
    check(&[
        (
            "sender 0 topic://t; receiver 1 t topic; credit 1 9; send 0 a; send 0 b",
            "attach attach ok:0..1 a b",
        ),
        ("modify a..b failed", "a#1 b#1"),
        ("modify a here; release b", "b#1"),
    ]);
}

#[test]
fn what_is_unsettled_counts_only_if_its_link_was_lost() {
    for (parting, heard, again) in [
        ("detach 1", "detach", "a b c"),
        ("end", "end", "a b c"),
        ("close", "close", "a b c"),
        ("vanish", "", "a#1 b#1 c#1"),
    ] {
        check(&[
            TAKE,
            (parting, heard),
            ("b> receiver 0 q; credit 0 9", &format!("b> attach {again}")),
        ]);
    }
}

#[test]
fn settling_without_an_outcome_takes_the_default_or_waits_for_the_links_end() {
    check(&[
        TAKE,
        ("settle a; accept b..c", ""),
        ("detach 1; receiver 1 q default-release; credit 1 9", "detach attach a"),
        ("settle a", "a"),
    ]);
}

#[test]
fn a_link_that_sends_settled_consumes_as_it_sends() {
    let mut rig = Rig::with("");
    rig.check(&[(
        "sender 0 q; send 0 a settled; send 0 b settled; receiver 1 q settled; credit 1 1",
        "attach attach a",
    )]);
    rig.check(&[("vanish", "")]);
    assert_eq!(rig.depth("q"), 1);
}

#[test]
fn confirms_and_second_settlements_follow_the_sync_while_messages_pass() {
    Rig::with_journal("").check(&[
        ("sender 0 q; receiver 1 q; credit 1 9", "attach attach"),
        ("hold-syncs; send 0 a durable; send 0 b", "a b"),
        ("sync", "ok:0..1"),
        ("hold-syncs; accept a unsettled", ""),
        ("sync", "settled:0"),
    ]);
}

#[test]
fn a_message_above_a_links_limit_ends_that_link_and_stays() {
    check(&[
        (
            "sender 0 q; send 0 a kib=1; receiver 1 q largest=1000; credit 1 1",
            "attach attach ok:0 unlink(message-size-exceeded)",
        ),
        ("unlink 1; receiver 1 q; credit 1 1", "attach a"),
    ]);
}
