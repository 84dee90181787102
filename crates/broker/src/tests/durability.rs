//! What is confirmed and what is visible before, at and after a sync, and when the store fails.

use super::script::check;

#[test]
fn tickets_return_in_order_and_only_after_the_sync() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("send q 0 transient ticket=1", "c1:0 done:1"),
        ("barrier ticket=2", "done:2"),
        ("send q 1 ticket=3", "c1:1"),
        ("send q 2 transient ticket=4", "c1:2"),
        ("begin t1", ""),
        ("commit t1 ticket=5", ""),
        ("barrier ticket=6", ""),
        ("b/send r 0 transient ticket=7", "b/done:7"),
        ("flush", "done:3 done:4 done:5 done:6"),
        ("send q 3 transient ticket=8", "c1:3 done:8"),
    ]);
}

#[test]
fn barrier_makes_acknowledgements_durable() {
    check(&[
        ("b/send q 0..3", ""),
        ("subscribe c1 q credit=9", "c1:0..3"),
        ("accept c1 0", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("accept c1 1", ""),
        ("crash", ""),
        ("consume c1 q", "c1:1..3"),
    ]);
}

#[test]
fn commit_is_invisible_until_durable_and_is_not_overtaken() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("subscribe c2 #t credit=9", ""),
        ("begin t1", ""),
        ("send q 1..3 in=t1", ""),
        ("send q 0", "c1:0"),
        ("commit t1 ticket=1", ""),
        ("send q 3 transient", ""),
        ("b/send q 4", ""),
        ("send #t 9", "c2:9"),
        ("flush", "c1:1..5 done:1"),
    ]);
}

#[test]
fn dead_letter_is_invisible_until_durable_and_is_not_overtaken() {
    check(&[
        ("subscribe dead ActiveMQ.DLQ credit=9", ""),
        ("subscribe c1 q credit=9", ""),
        ("send q 0..2", "c1:0..2"),
        ("reject c1 0", ""),
        ("send ActiveMQ.DLQ 7 transient", ""),
        ("flush", "dead:0(q,poison) dead:7"),
        ("reject c1 1", ""),
        ("crash", ""),
        ("consume c1 q", "c1:1"),
        ("consume dead ActiveMQ.DLQ", "dead:0(q,poison)"),
    ]);
}

#[test]
fn failed_sync_halts_the_broker_and_returns_no_ticket() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("send q 0 ticket=1", "c1:0"),
        ("flush", "done:1"),
        ("send q 1 ticket=2", "c1:1"),
        ("begin t1", ""),
        ("send q 2 in=t1", ""),
        ("commit t1 ticket=3", ""),
        ("fail-disk", ""),
        ("flush", "halt"),
        ("send q 3 ticket=4", "Halted"),
        ("barrier ticket=5", "Halted"),
        ("flush", ""),
        ("crash", ""),
        ("consume c1 q", "c1:0"),
    ]);
}

#[test]
fn acknowledgement_that_the_store_refused_is_never_confirmed() {
    for settle in ["accept c1 0", "release c1 0 counted", "reject c1 0"] {
        check(&[
            ("b/send q 0", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("fence", "halt"),
            (settle, ""),
            ("barrier ticket=1", "Halted"),
            ("flush", ""),
        ]);
    }
}

#[test]
fn fenced_broker_confirms_nothing_and_shows_no_commit() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("send q 0 ticket=1", "c1:0"),
        ("begin t1", ""),
        ("send q 1 in=t1", ""),
        ("commit t1 ticket=2", ""),
        ("fence", "halt"),
        ("send q 2 ticket=3", "Halted"),
        ("b/send q 3 transient ticket=4", "Halted"),
        ("b/begin t2", ""),
        ("b/commit t2 ticket=5", "Halted"),
        ("flush", ""),
    ]);
}

#[test]
fn halted_broker_writes_nothing_more_to_a_store_that_still_works() {
    check(&[
        ("send q 0 ticket=1", ""),
        ("halt", "halt"),
        ("send q 1 ticket=2", "Halted"),
        ("flush", ""),
        ("crash", ""),
        ("consume c1 q", "c1:0"),
    ]);
}
