//! Push-back, and the limits on names.

use super::rig::{Rig, destination};
use super::script::{LIMIT_BYTES, check};
use crate::BrokerError;

#[test]
fn full_queue_pushes_back_until_a_message_is_settled_and_others_go_on() {
    check(&[
        ("b/send q 0..999 transient", "full:220"),
        ("c/send q 220", "full:220"),
        ("b/send r 0..9 transient", ""),
        ("subscribe c1 q credit=1", "c1:0"),
        ("accept c1 0", "b/room c/room"),
        ("b/send q 220..999 transient", "full:221"),
    ]);
}

#[test]
fn last_quarter_of_the_memory_is_kept_for_queues_that_hold_little() {
    check(&[
        ("send q1 0..2 transient size=130000", ""),
        ("send q2 0..2 transient size=130000", ""),
        ("send q3 0..2 transient size=130000", ""),
        ("send q4 0..2 transient size=20000", "full:1"),
        ("b/send q5 0..9", ""),
        ("subscribe c1 q1 credit=1", "c1:0"),
        ("accept c1 0", "room"),
        // It had waited for the queue as well as for the budget, and hears from both.
        ("send q4 1 transient size=20000", "room"),
    ]);
}

#[test]
fn full_broker_pushes_back_on_every_queue() {
    check(&[
        ("send q1 0 transient size=600000", ""),
        ("send q2 0 transient size=600000", ""),
        ("send q3 0", "full:0"),
        ("b/send q4 0", "full:0"),
        ("subscribe c1 q1 credit=1", "c1:0"),
        ("accept c1 0", "room b/room"),
        ("b/send q4 0", ""),
    ]);
}

#[test]
fn congested_store_pushes_back_on_durable_sends_until_it_has_synced() {
    check(&[
        ("send q 0 size=300000", ""),
        ("send q 1 size=8400000", ""),
        ("send q 2", "full:2"),
        ("send r 0 transient", ""),
        ("flush", "room"),
        ("send q 2", ""),
    ]);
}

#[test]
fn intake_admits_a_frame_of_any_size_while_it_is_below_its_limit() {
    check(&[
        ("reserve-frame size=262143", ""),
        ("reserve-frame size=9000000", ""),
        ("b/reserve-frame size=1", "full"),
        ("b/send q 0", ""),
        ("finish-frame", "b/room"),
        ("b/reserve-frame size=1", ""),
    ]);
}

#[test]
fn slow_subscriber_holds_its_topic_back_until_it_leaves() {
    check(&[
        ("subscribe fast #t credit=999", ""),
        ("b/subscribe slow #t", ""),
        ("send #t 0..999", "full:220 fast:0..220"),
        ("send #u 0", ""),
        ("b/disconnect", "room"),
        ("accept fast 0..220", ""),
        ("memory", "0 KiB"),
        ("send #t 220", "fast:220"),
    ]);
}

#[test]
fn name_has_from_1_to_1024_bytes() {
    let [longest, too_long] = [512, 513].map(|letters| format!("send {} 0", "é".repeat(letters)));
    check(&[
        ("send  0", "EmptyName"),
        ("subscribe c1 #", "EmptyName"),
        (&longest, ""),
        (&too_long, "NameTooLong { length: 1026, limit: 1024 }"),
    ]);
}

#[test]
fn only_addresses_with_a_queue_or_a_user_count_towards_the_limit() {
    let rig = Rig::start(Default::default(), LIMIT_BYTES);
    let create = |name: &str| rig.broker.route(&destination(name));
    drop(create("q").unwrap());
    let mut in_use: Vec<_> = (1..200_000).map(|it| create(&format!("#{it}")).unwrap()).collect();
    assert!(matches!(create("#u"), Err(BrokerError::TooManyAddresses { limit: 200_000, .. })));
    in_use.pop();
    assert!(create("#u").is_ok());
}
