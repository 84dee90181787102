//! Commit and rollback, small and staged.

use super::script::check;

#[test]
fn commit_consumes_and_sends_as_one() {
    for (ending, heard, left) in
        [("flush", "done:2", ["", "c2:1"]), ("memory", "1 KiB", ["c1:0", ""])]
    {
        check(&[
            ("send q 0 ticket=1", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("flush", "done:1"),
            ("begin t1", ""),
            ("accept c1 0 in=t1", ""),
            ("send r 1 in=t1", ""),
            ("commit t1 ticket=2", ""),
            ("commit t1 ticket=3", "UnknownTransaction"),
            (ending, heard),
            ("crash", ""),
            ("consume c1 q", left[0]),
            ("consume c2 r", left[1]),
        ]);
    }
}

#[test]
fn commit_reaches_the_subscribers_of_its_moment() {
    check(&[
        ("begin t1", ""),
        ("send #t 0..2 in=t1", ""),
        ("subscribe c1 #t credit=9", ""),
        ("commit t1 ticket=1", "c1:0..2 done:1"),
    ]);
}

#[test]
fn rollback_can_leave_deliveries_with_their_consumer_under_their_old_tags() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("send q 0..4", "c1:0..4"),
        ("begin t1", ""),
        ("accept c1 1..3 in=t1", ""),
        ("send q 9 in=t1", ""),
        ("rollback t1", ""),
        ("accept c1 0..2", ""),
        ("release c1 0..4", "c1:2..4"),
    ]);
}

#[test]
fn rollback_requeues_for_a_consumer_that_has_left() {
    check(&[
        ("send q 0..3", ""),
        ("subscribe c1 q credit=2", "c1:0..2"),
        ("begin t1", ""),
        ("accept c1 0 in=t1", ""),
        ("unsubscribe c1 seen=0", ""),
        ("rollback t1", ""),
        ("consume c2 q", "c2:0*1 c2:1..3"),
    ]);
}

#[test]
fn rollback_can_requeue_in_the_order_of_the_queue() {
    check(&[
        ("subscribe c1 q credit=2", ""),
        ("subscribe c2 q credit=2", ""),
        ("send q 0..4", "c1:0 c2:1 c1:2 c2:3"),
        ("subscribe c3 q credit=9", ""),
        ("begin t1", ""),
        ("accept c1 0..2 in=t1", ""),
        ("accept c2 0..2 in=t1", ""),
        ("requeue t1", "c3:0..4*1"),
    ]);
}

#[test]
fn disconnecting_rolls_back() {
    check(&[
        ("send q 0", ""),
        ("b/subscribe c1 q credit=1", "c1:0"),
        ("b/begin t1", ""),
        ("b/accept c1 0 in=t1", ""),
        ("b/send q 1..200 in=t1", ""),
        ("b/disconnect", ""),
        ("consume c2 q", "c2:0*1"),
    ]);
}

#[test]
fn transaction_larger_than_memory_is_staged_and_commits_in_order() {
    check(&[
        ("begin t1", ""),
        ("send q 1..100 in=t1 size=10000 mixed", ""),
        ("send r 0..50 in=t1 size=10000", ""),
        ("send q 0", ""),
        ("commit t1 ticket=1", ""),
        ("send q 100", ""),
        ("flush", "done:1"),
        ("consume c1 q", "c1:0..101"),
        ("crash", ""),
        ("consume c2 r", "c2:0..50"),
    ]);
}

#[test]
fn staged_sends_vanish_in_a_rollback_or_in_a_crash_before_the_commit_is_durable() {
    for ending in [
        ["rollback t1", "flush"],
        ["rollback t1", "crash"],
        ["flush", "crash"],
        ["commit t1", "crash"],
    ] {
        check(&[
            ("begin t1", ""),
            ("send q 100..150 in=t1 size=10000", ""),
            ("memory", "68 KiB"),
            ("send q 0 ticket=1", ""),
            ("flush", "done:1"),
            (ending[0], ""),
            (ending[1], ""),
            ("begin t2", ""),
            ("send q 1..20 in=t2 size=10000", ""),
            ("commit t2", ""),
            ("consume c1 q", "c1:0..20"),
        ]);
    }
}

#[test]
fn what_cannot_be_staged_is_limited_for_each_transaction_and_for_all() {
    let one = r#"TransactionTooLarge { holder: "the transaction", limit_bytes: 262144 }"#;
    let all =
        r#"TransactionTooLarge { holder: "the broker's open transactions", limit_bytes: 524288 }"#;
    check(&[
        ("begin t1", ""),
        ("send q 0..262 in=t1 transient", ""),
        ("send q 262 in=t1 transient", one),
        ("begin t2", ""),
        ("send #t 0..262 in=t2", ""),
        ("b/begin t3", ""),
        ("b/send r 0 in=t3 transient", all),
        ("rollback t2", ""),
        ("b/send r 0 in=t3 transient", ""),
        ("commit t1", ""),
        ("consume c1 q", "c1:0..262"),
    ]);
}
