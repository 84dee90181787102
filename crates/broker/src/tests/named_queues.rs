//! Anycast addresses with several queues. `a::x` is the queue `x` of the address `a`.

use super::script::check;

#[test]
fn the_address_feeds_its_queues_in_turn_and_a_full_name_only_one() {
    check(&[
        ("subscribe c1 a::x credit=9", ""),
        ("subscribe c2 a::y credit=9", ""),
        ("send a 0..4", "c1:0 c2:1 c1:2 c2:3"),
        ("send a::y 4..6", "c2:4..6"),
        ("begin t", ""),
        ("send a 6..8 in=t", ""),
        ("commit t", ""),
        ("flush", "c1:6 c2:7"),
    ]);
}

#[test]
fn the_queues_their_messages_and_their_jobs_outlast_a_crash() {
    check(&[
        ("send a::x 0", ""),
        ("send a::y 1", ""),
        ("send a::y 5 delay=100", ""),
        ("send a 4 delay=50", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("send a 2..4", ""),
        ("tick 100", ""),
        ("flush", ""),
        ("consume c1 a::x", "c1:0 c1:2 c1:4"),
        ("consume c2 a::y", "c2:1 c2:3 c2:5"),
        ("consume c3 a", ""),
    ]);
}

#[test]
fn the_addresses_own_queue_has_a_turn_if_it_came_first_or_has_been_consumed_from() {
    check(&[
        ("send a 0", ""),
        ("send a::x 1", ""),
        ("send b::x 2", ""),
        ("subscribe c1 b", ""),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("send a 3..5", ""),
        ("send b 5..7", ""),
        ("consume c2 a::x", "c2:1 c2:4"),
        ("consume c3 a", "c3:0 c3:3"),
        ("consume c4 b::x", "c4:2 c4:5"),
        ("consume c5 b", "c5:6"),
    ]);
}

#[test]
fn the_addresses_own_queue_has_a_full_name_too() {
    check(&[
        ("subscribe c1 a::x credit=9", ""),
        ("send a::a 0..2", ""),
        ("send a::a 2..4 delay=100", ""),
        ("tick 100", ""),
        ("flush", ""),
        ("consume c2 a::a", "c2:0..4"),
    ]);
}

#[test]
fn a_prepared_send_stays_with_the_queue_that_it_was_staged_for() {
    check(&[
        ("subscribe c1 a::x credit=9", ""),
        ("subscribe c2 a::y credit=9", ""),
        ("join t", ""),
        ("send a 0 in=t", ""),
        ("send a 1 in=t transient", ""),
        ("end t", ""),
        ("prepare t", "Commit"),
        ("commit-branch t", ""),
        ("flush", "c1:0 c2:1"),
    ]);
}

#[test]
fn a_deleted_queue_has_no_turn_and_the_others_outlast_the_addresses_own() {
    check(&[
        ("send a::x 0", ""),
        ("send a::y 1", ""),
        ("send a 2", ""),
        ("delete a::x", ""),
        ("delete a", ""),
        ("send a 3..5", ""),
        ("consume c1 a::y", "c1:1 c1:3..5"),
        ("unsubscribe c1 seen=0", ""),
        ("delete a::y", ""),
        ("send a 5", ""),
        ("consume c2 a", "c2:5"),
    ]);
}

#[test]
fn a_full_queue_holds_back_the_addresses_producers() {
    check(&[("send a::x 0 transient size=300000", ""), ("send a 1 transient", "full:1")]);
}

#[test]
fn a_dead_letter_goes_to_a_named_queue_of_its_address() {
    check(&[
        ("subscribe c1 ActiveMQ.DLQ::x credit=9", ""),
        ("subscribe c2 a::x credit=9", ""),
        ("send a 0", "c2:0"),
        ("reject c2 0", ""),
        ("flush", "c1:0"),
    ]);
}
