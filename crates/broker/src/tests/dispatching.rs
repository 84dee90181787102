//! Who gets a message, and in what order.

use super::script::{check, check_under};
use crate::Policy;

#[test]
fn priority_is_exact_across_paging_transactions_and_a_restart() {
    check_under(
        Policy { is_prioritized: true, ..Policy::default() },
        &[
            ("send q 0..600 priority=1", ""),
            ("begin t", ""),
            ("send q 600..800 priority=9 in=t", ""),
            ("commit t", ""),
            ("send q 800..900 priority=5 ticket=1", ""),
            ("disconnect", ""),
            ("crash", ""),
            ("send q 900 priority=9", ""),
            ("consume c1 q", "c1:600..800 c1:900 c1:800..900 c1:0..600"),
        ],
    );
}

#[test]
fn consumer_of_lower_priority_gets_only_the_overflow() {
    check(&[
        ("subscribe low q credit=9", ""),
        ("subscribe high q credit=2 priority=1", ""),
        ("send q 0..4", "high:0..2 low:2..4"),
    ]);
}

#[test]
fn strict_order_fills_the_oldest_consumer_first() {
    check_under(
        Policy { has_strict_order_dispatch: true, ..Policy::default() },
        &[
            ("subscribe c1 q credit=2", ""),
            ("subscribe c2 q credit=9", ""),
            ("send q 0..4", "c1:0..2 c2:2..4"),
        ],
    );
}

#[test]
fn exclusive_consumer_keeps_the_queue_even_when_full_until_it_leaves() {
    check(&[
        ("subscribe plain q credit=9", ""),
        ("subscribe first q credit=1 exclusive", ""),
        ("subscribe second q credit=9 exclusive", ""),
        ("send q 0..3", "first:0"),
        ("drain plain", "drained:plain"),
        ("unsubscribe first seen=0", "second:0..3"),
    ]);
}

#[test]
fn dispatch_starts_with_enough_consumers_or_after_the_wait() {
    let policy = Policy {
        consumers_before_dispatch: 2,
        time_before_dispatch_ms: 50_000,
        ..Policy::default()
    };
    check_under(
        policy,
        &[
            ("send q 0..2", ""),
            ("subscribe c1 q credit=9", ""),
            ("subscribe c2 q credit=9", "c1:0 c2:1"),
            ("send r 0", ""),
            ("subscribe c3 r credit=9", ""),
            ("tick 51000", "c3:0"),
            ("accept c1 0", ""),
            ("accept c2 0", ""),
            ("accept c3 0", ""),
        ],
    );
}

#[test]
fn group_stays_with_its_consumer_and_holds_nothing_else_up() {
    check(&[
        ("subscribe c1 q credit=1", ""),
        ("subscribe c2 q credit=9", ""),
        ("send q 0..3 group=a", "c1:0!"),
        ("send q 3..5 group=b", "c2:3! c2:4"),
        ("grant c1 2", "c1:1"),
        ("unsubscribe c1 seen=0", "c2:0! c2:1..3"),
    ]);
}

#[test]
fn closed_group_is_free_for_a_consumer_that_had_passed_over_it() {
    check(&[
        ("subscribe c1 q credit=1", ""),
        ("subscribe c2 q credit=9", ""),
        ("send q 0 group=a", "c1:0!"),
        ("send q 1 group=a closing", ""),
        ("send q 2 group=a", ""),
        ("grant c1 2", "c1:1 c2:2!"),
    ]);
}

#[test]
fn full_owner_of_a_deep_group_does_not_hide_what_lies_behind_it() {
    check(&[
        ("subscribe c1 q credit=1", ""),
        ("send q 0..1000 group=a size=2000", "c1:0!"),
        ("send q 1000", ""),
        ("consume c2 q", "c2:1000"),
    ]);
}

#[test]
fn exclusive_consumer_takes_over_the_groups_of_others() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("send q 0 group=a", "c1:0!"),
        ("subscribe c2 q credit=9 exclusive", ""),
        ("send q 1 group=a", "c2:1!"),
    ]);
}

#[test]
fn new_groups_go_to_the_consumer_that_has_the_fewest() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("send q 0 group=a", "c1:0!"),
        ("send q 1 group=b", "c1:1!"),
        ("subscribe c2 q credit=9", ""),
        ("send q 2 group=c", "c2:2!"),
        ("send q 3 group=d", "c2:3!"),
        ("send q 4 group=e", "c1:4!"),
    ]);
}
