//! Queues whose attributes or limits make them differ from a plain one.

use super::addresses::SYNC;
use super::script::{check, check_under, check_with};
use crate::{
    BrokerSettings, HistoryLimit, Policy, PolicyRule, RedeliveryPolicy, Scope, SlowConsumerPolicy,
    Slowness, WhenFull,
};

#[test]
fn a_last_value_replaces_a_waiting_message_and_not_one_in_flight() {
    check(&[
        ("define q q key=last_digit", ""),
        ("send q 0..3", ""),
        ("subscribe c1 q credit=1", "c1:0"),
        ("send q 10..12", ""),
        ("queue q", "q Durable 4"),
        ("unsubscribe c1 seen=0", ""),
        ("consume c2 q", "c2:2 c2:10..12"),
        ("define keyless keyless key=absent", ""),
        ("send keyless 0..2", ""),
        ("consume c3 keyless", "c3:0..2"),
    ]);
}

#[test]
fn last_values_are_right_at_any_depth_and_after_a_crash() {
    check(&[
        ("define q q key=last_three", ""),
        ("send q 0..900", ""),
        ("flush", ""),
        ("send q 1100..1800", ""),
        ("queue q", "q Durable 900"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("begin t", ""),
        ("send q 2050..2400 in=t", ""),
        ("commit t", ""),
        ("flush", ""),
        ("consume c1 q", "c1:0..50 c1:800..900 c1:1400..1800 c1:2050..2400"),
    ]);
}

#[test]
fn a_ring_keeps_its_newest_at_any_depth_and_does_not_count_what_is_in_flight() {
    check(&[
        ("define q q ring=600", ""),
        ("subscribe c1 q credit=1", ""),
        ("send q 0..800", "c1:0"),
        ("flush", ""),
        ("queue q", "q Durable 601"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("send q 800..900", ""),
        ("consume c2 q", "c2:300..900"),
    ]);
}

#[test]
fn every_consumer_of_a_non_destructive_queue_gets_all_that_it_holds() {
    check(&[
        ("define q #t non-destructive key=last_three", ""),
        ("send #t 0..600", ""),
        ("consume c1 q named", "c1:0..600"),
        ("send #t 1000", ""),
        ("flush", "c1:1000"),
        ("release c1 600", "c1:1000"),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("consume c2 q named", "c2:1..600 c2:1000"),
        ("queue q", "t Durable 600"),
        ("unsubscribe c2 seen=0", ""),
        ("undefine q", ""),
    ]);
}

#[test]
fn a_purging_queue_holds_messages_only_while_it_has_a_consumer() {
    check(&[
        ("define q q purging max=1", ""),
        ("send q 0", ""),
        ("subscribe c1 q credit=1", ""),
        ("subscribe c2 q", "TooManyConsumers { name: \"q\", limit: 1 }"),
        ("send q 1..3", "c1:1"),
        ("unsubscribe c1 seen=0", ""),
        ("subscribe c3 q", ""),
        ("queue q", "q Durable 0"),
        ("send q 3", ""),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("consume c4 q", ""),
    ]);
}

#[test]
fn a_disabled_queue_has_no_turn_and_an_exclusive_one_waits_for_its_consumers() {
    check(&[
        ("define off a disabled", ""),
        ("define on a exclusive wait-for=2", ""),
        ("subscribe c1 on named credit=9", ""),
        ("send a 0..3", ""),
        ("tick 90000", ""),
        ("subscribe c2 on named credit=9", "c1:0..3"),
        ("accept c1 0..3", ""),
    ]);
}

#[test]
fn a_new_consumer_gets_groups_once_nothing_is_in_flight() {
    check(&[
        ("define q q rebalancing pausing", ""),
        ("subscribe c1 q credit=9", ""),
        ("send q 0 group=x", "c1:0!"),
        ("send q 1 group=y", "c1:1!"),
        ("subscribe c2 q credit=9", ""),
        ("send q 2 group=x", ""),
        ("send q 3 group=y", ""),
        ("accept c1 0..2", "c2:2! c1:3!"),
    ]);
}

#[test]
fn groups_in_one_bucket_stay_together_and_without_buckets_there_are_none() {
    check(&[
        ("define one one buckets=1", ""),
        ("define none none buckets=0", ""),
        ("subscribe c1 one credit=9", ""),
        ("subscribe c2 one credit=9", ""),
        ("subscribe c3 none credit=9", ""),
        ("subscribe c4 none credit=9", ""),
        ("send one 0 group=x", "c1:0!"),
        ("send one 1 group=y", "c1:1"),
        ("send none 2..4 group=x", "c3:2 c4:3"),
    ]);
}

#[test]
fn a_queue_at_its_size_blocks_fails_or_drops_even_after_a_crash() {
    let limited = Policy { max_size_bytes: Some(2000), ..Default::default() };
    let fill = [("send q 0..2 size=1000", ""), SYNC[0], SYNC[1], ("crash", "")];
    let then = |policy, steps: &[_]| check_under(policy, &[&fill, steps].concat());
    then(limited.clone(), &[("send q 2", "full:2"), ("consume c1 q", "c1:0..2 room")]);
    let failing = Policy { when_full: Some(WhenFull::Fail { after_ms: 0 }), ..limited.clone() };
    then(failing, &[("send q 2", "full:2(0ns)")]);
    then(
        Policy { drops_when_full: true, ..limited },
        &[("send q 2", ""), ("address q", "A[q] unrouted=1"), ("consume c1 q", "c1:0..2")],
    );
}

#[test]
fn a_consumer_below_the_rate_is_slow_only_while_it_has_enough_to_do() {
    let slow_consumers = Some(SlowConsumerPolicy {
        slowness: Slowness::Rate { messages: 3, period_ms: 1000 },
        check_period_ms: 1000,
        max_duration_ms: Some(0),
        max_count: None,
        closes_connection: true,
    });
    check_under(
        Policy { slow_consumers, ..Default::default() },
        &[
            ("subscribe c1 q credit=99", ""),
            ("send q 0..2", "c1:0..2"),
            ("tick 5000", ""),
            ("send q 2..9", "c1:2..9"),
            ("tick 5500", ""),
            ("accept c1 0..3", ""),
            ("tick 6000", ""),
            ("accept c1 3..5", ""),
            ("tick 7000", "too-slow:c1"),
        ],
    );
}

#[test]
fn a_returned_message_waits_longer_each_time_through_a_crash_and_then_is_dead() {
    let redelivery =
        RedeliveryPolicy { first_delay_ms: 100, back_off_thousandths: 2000, ..Default::default() };
    check_under(
        Policy {
            redelivery: Some(redelivery),
            max_delivery_attempts: Some(3),
            ..Default::default()
        },
        &[
            ("define q #t", ""),
            ("subscribe c1 q named credit=9", ""),
            ("send #t 0..2", "c1:0..2"),
            ("release c1 0 counted", ""),
            ("accept c1 1", ""),
            ("tick 99", ""),
            ("tick 100", "c1:0*1"),
            ("release c1 2 counted", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("subscribe c2 q named credit=9", ""),
            ("tick 299", ""),
            ("tick 300", "c2:0*2"),
            ("release c2 0 counted", ""),
            ("flush", ""),
            ("stats ActiveMQ.DLQ", "depth=1 enqueued=1 accepted=0 expired=0 rejected=0"),
        ],
    );
}

#[test]
fn a_retroactive_address_gives_each_new_queue_its_last_messages_even_after_a_crash() {
    check_under(
        Policy {
            history: HistoryLimit::Messages(3),
            has_lasting_history: true,
            ..Default::default()
        },
        &[
            ("send #t 0..3", ""),
            ("begin x", ""),
            ("send #t 3 in=x", ""),
            ("commit x", ""),
            ("send #t 4 ticket=1", ""),
            ("flush", "done:1"),
            ("crash", ""),
            ("define q #t where=n<>3", ""),
            ("send #t 5", ""),
            ("consume c1 q named", "c1:2 c1:4..6"),
            ("unsubscribe c1 seen=0", ""),
            ("undefine q", ""),
            ("undeclare t", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("address t", "none"),
        ],
    );
}

#[test]
fn a_retroactive_anycast_address_gives_a_further_queue_what_the_first_has_had() {
    let history = HistoryLimit::Messages(3);
    check_under(
        Policy { history, has_lasting_history: true, ..Default::default() },
        &[
            ("define first a", ""),
            ("send a 0..4", ""),
            ("send @a::first 9", ""),
            ("send #a 7", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("define later a where=n<>2", ""),
            ("consume c1 later named", "c1:1 c1:3"),
            ("consume c2 first named", "c2:0..4 c2:9"),
            ("disconnect", ""),
            ("undefine first", ""),
            ("undefine later", ""),
            ("undeclare a", ""),
        ],
    );
}

#[test]
fn a_redelivery_delay_does_not_let_an_old_value_replace_a_newer_one() {
    let redelivery = Some(RedeliveryPolicy { delay_ms: 50, ..Default::default() });
    check_under(
        Policy { redelivery, ..Default::default() },
        &[
            ("define q q key=last_digit", ""),
            ("send q 0", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("unsubscribe c1 seen=1", ""),
            ("send q 10", ""),
            ("tick 100", ""),
            ("flush", ""),
            ("consume c2 q", "c2:10"),
        ],
    );
}

#[test]
fn a_send_to_one_queue_is_no_part_of_its_addresses_history() {
    check_under(
        Policy {
            history: HistoryLimit::Messages(3),
            has_lasting_history: true,
            ..Default::default()
        },
        &[
            ("define first #t", ""),
            ("send #t 0..2", ""),
            ("send @t::first 9", ""),
            SYNC[0],
            SYNC[1],
            ("crash", ""),
            ("define later #t", ""),
            ("consume c1 later named", "c1:0..2"),
            ("consume c2 first named", "c2:0..2 c2:9"),
            ("disconnect", ""),
            ("undefine first", ""),
            ("undefine later", ""),
            ("undeclare t", ""),
        ],
    );
}

#[test]
fn an_open_transaction_takes_room_in_a_queue_that_fails_when_full() {
    let when_full = Some(WhenFull::Fail { after_ms: 0 });
    check_under(
        Policy { max_messages: Some(3), when_full, ..Default::default() },
        &[
            ("send q 0", ""),
            ("begin t", ""),
            ("send q 1..9 in=t", "full:3(0ns)"),
            ("send q 3", "full:3(0ns)"),
            ("rollback t", "room"),
            ("begin t", ""),
            ("send q 4 in=t", ""),
            ("commit t", ""),
            ("send q 5..9", "full:6(0ns)"),
        ],
    );
}

#[test]
fn the_queues_that_cannot_page_share_a_limit_on_messages() {
    let policy = Policy { spools: false, ..Default::default() };
    let policies = vec![PolicyRule { scope: Scope::Queues("held.*".into()), policy }];
    check_with(
        BrokerSettings { max_unpaged_messages: Some(3), policies, ..Default::default() },
        &[
            ("send paged 0..5", ""),
            ("send held.a 0..2", ""),
            ("send held.b 2..9", "full:3"),
            ("send paged 5", ""),
            ("delete held.a", "room"),
            ("send held.b 3..9", "full:5"),
        ],
    );
}
