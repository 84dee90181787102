//! Selectors and browsers, at any depth. `n` is a message's number.

use super::script::check;

#[test]
fn consumer_takes_what_matches_and_leaves_the_rest_in_order() {
    check(&[
        ("send q 0..6", ""),
        ("subscribe c1 q credit=9 where=n%3=1", "c1:1 c1:4"),
        ("send q 6..8", "c1:7"),
        ("subscribe c2 q credit=9", "c2:0 c2:2..4 c2:5..7"),
    ]);
}

#[test]
fn requeued_message_reaches_a_consumer_that_had_gone_past_it() {
    check(&[
        ("send q 0..4", ""),
        ("subscribe c1 q credit=1", "c1:0"),
        ("subscribe c2 q credit=9 where=n<>1", "c2:2..4"),
        ("unsubscribe c1 seen=1", "c2:0*1"),
    ]);
}

#[test]
fn matches_are_found_behind_a_backlog_larger_than_memory_which_stays_whole() {
    check(&[
        ("send q 0..1500 size=2000", ""),
        ("flush", ""),
        ("consume c1 q where=n%700=699", "c1:699 c1:1399"),
        ("consume c2 q", "c2:0..699 c2:700..1399 c2:1400..1500"),
    ]);
}

#[test]
fn drain_is_answered_only_after_the_whole_backlog_has_been_searched() {
    check(&[
        ("send q 0..1000 size=2000", ""),
        ("subscribe c1 q credit=1 where=n<0", ""),
        ("drain c1", ""),
        ("flush", "drained:c1"),
    ]);
}

#[test]
fn browser_sees_what_is_waiting_or_in_flight_and_changes_nothing() {
    check(&[
        ("send q 0..900 mixed", ""),
        ("subscribe c1 q credit=3", "c1:0..3"),
        ("accept c1 1", ""),
        ("consume b1 q browser", "b1:0 b1:2..900"),
        ("send q 900", ""),
        ("consume b2 q browser where=n>898", "b2:899..901"),
        ("unsubscribe c1 seen=0", ""),
        ("consume c2 q", "c2:0 c2:2..901"),
    ]);
}

#[test]
fn browser_removes_nothing_from_the_store_even_in_a_transaction() {
    check(&[
        ("send q 0..3", ""),
        ("subscribe b1 q browser credit=9", "b1:0..3"),
        ("begin t", ""),
        ("accept b1 0 in=t", ""),
        ("commit t", ""),
        ("accept b1 1", ""),
        ("reject b1 2", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("consume c1 q", "c1:0..3"),
    ]);
}

#[test]
fn browsers_are_refused_before_they_use_up_the_memory() {
    check(&[
        ("send q 0..500 transient size=8", ""),
        ("subscribe b1 q browser", ""),
        ("subscribe b2 q browser", ""),
        ("subscribe b3 q browser", ""),
        ("subscribe b4 q browser", ""),
        ("subscribe b5 q browser", ""),
        (
            "subscribe b6 q browser",
            r#"NoRoomToBrowse(Destination { address: "q", routing: Anycast })"#,
        ),
        ("unsubscribe b1 seen=0", ""),
        ("subscribe b6 q browser credit=1", "b6:0"),
    ]);
}
