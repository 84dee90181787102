//! A consumer of several queues.

use super::script::check;

#[test]
fn queues_share_the_credit_and_take_turns() {
    check(&[
        ("send a.x 0..3", ""),
        ("send a.y 10..13", ""),
        ("send b 20", ""),
        ("subscribe c1 a.* credit=1", "c1:0"),
        ("grant c1 2", "c1:10"),
        ("grant c1 3", "c1:1"),
        ("accept c1 0..2", ""),
        ("unsubscribe c1 seen=3", ""),
        ("consume c2 a.x", "c2:1*1 c2:2"),
        ("consume c3 a.y", "c3:11..13"),
    ]);
}

#[test]
fn queue_that_comes_later_joins() {
    check(&[("subscribe c1 a.> credit=9", ""), ("send a.new 0", "c1:0"), ("send b 1", "")]);
}

#[test]
fn drain_is_answered_once_every_queue_has_been_searched() {
    check(&[
        ("send a 0..600 size=2000", ""),
        ("send b 600..1200 size=2000", ""),
        ("subscribe c1 a,b credit=9 where=n%600=599", ""),
        ("drain c1", ""),
        ("flush", "c1:599 c1:1199 drained:c1"),
        ("send a 1799", ""),
    ]);
}

#[test]
fn drain_of_no_queues_is_answered_at_once() {
    check(&[("subscribe c1 a.* credit=1", ""), ("drain c1", "drained:c1")]);
}

#[test]
fn transaction_spans_the_queues() {
    check(&[
        ("subscribe c1 a,b credit=9", ""),
        ("send a 0", "c1:0"),
        ("send b 1", "c1:1"),
        ("send a 2", "c1:2"),
        ("begin t", ""),
        ("accept c1 0..2 in=t", ""),
        ("rollback t", ""),
        ("begin u", ""),
        ("accept c1 1..3 in=u", ""),
        ("commit u", ""),
        ("unsubscribe c1 seen=0", ""),
        ("consume c2 a,b", "c2:0"),
    ]);
}

#[test]
fn consumer_of_lower_priority_is_served_once_the_pool_gives_up_its_credit() {
    check(&[
        ("subscribe c1 a,b priority=9", ""),
        ("grant c1 9 bytes=1", ""),
        ("subscribe c2 a credit=9", ""),
        ("send a 0..2", "c1:0"),
        ("grant c1 1 bytes=1", "c2:1"),
    ]);
}
