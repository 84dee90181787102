//! Credit, turns and settlement.

use std::sync::Arc;

use ferrymq_store::MemoryStore;

use super::rig::{self, Rig};
use super::script::{LIMIT_BYTES, check, check_on};

#[test]
fn consumers_with_credit_take_turns() {
    check(&[
        ("subscribe c1 q credit=9", ""),
        ("subscribe c2 q credit=1", ""),
        ("subscribe c3 q credit=9", ""),
        ("send q 0..6", "c1:0 c2:1 c3:2 c1:3 c3:4 c1:5"),
        ("grant c2 9", ""),
        ("accept c1 0..3", ""),
        ("unsubscribe c1 seen=3", ""),
        ("send q 6..9", "c2:6 c3:7 c2:8"),
    ]);
}

#[test]
fn credit_is_a_total_of_messages_and_of_bytes_that_can_be_revoked() {
    check(&[
        ("send q 0..7", ""),
        ("subscribe c1 q credit=2", "c1:0..2"),
        ("accept c1 0..2", ""),
        ("grant c1 2", ""),
        ("grant c1 99 bytes=3000", "c1:2"),
        ("grant c1 99 bytes=4001", "c1:3..5"),
        ("grant c1 99", "c1:5..7"),
        ("grant c1 1", ""),
        ("send q 7", ""),
        ("grant c1 99 bytes=0", ""),
        ("grant c1 8", "c1:7"),
    ]);
}

#[test]
fn drain_answers_only_if_credit_is_left_and_takes_that_back() {
    check(&[
        ("send q 0..2", ""),
        ("subscribe c1 q credit=2", "c1:0..2"),
        ("drain c1", ""),
        ("grant c1 5", ""),
        ("drain c1", "drained:c1"),
        ("send q 2", ""),
        ("grant c1 3", "c1:2"),
    ]);
}

#[test]
fn drain_waits_for_the_backlog_on_disk() {
    check(&[
        ("send q 0..3 ticket=1", ""),
        ("flush", "done:1 done:1 done:1"),
        ("crash", ""),
        ("subscribe c1 q credit=1", ""),
        ("drain c1", ""),
        ("subscribe c2 q credit=5", ""),
        ("drain c2", ""),
        ("flush", "c1:0 c2:1..3 drained:c2"),
    ]);
}

#[test]
fn each_outcome_settles_its_range_once() {
    check(&[
        ("subscribe dead ActiveMQ.DLQ credit=99", ""),
        ("subscribe c1 q credit=11", ""),
        ("send q 0..11", "c1:0..11"),
        ("accept c1 1..3", ""),
        ("release c1 2..5", ""),
        ("release c1 4..7 counted", ""),
        ("reject c1 6..9", ""),
        ("expire c1 8..99", ""),
        ("accept c1 99..0", ""),
        ("flush", "dead:7..9(q,poison) dead:9..11(q,expired)"),
        ("stats q", "depth=5 enqueued=11 accepted=2 expired=2 rejected=2"),
        ("grant c1 99", "c1:3..5 c1:5..7*1"),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("consume c1 q", "c1:0 c1:3..5 c1:5..7*1"),
        ("consume dead ActiveMQ.DLQ", "dead:7..9(q,poison) dead:9..11(q,expired)"),
    ]);
}

#[test]
fn only_durable_messages_of_a_lasting_queue_become_dead_letters() {
    check(&[
        ("send q 0..2 expired", ""),
        ("send q 2 expired transient", ""),
        ("send q 3 transient", ""),
        ("subscribe c1 q credit=1", "c1:3"),
        ("reject c1 0", ""),
        ("subscribe c2 #t credit=1", ""),
        ("send #t 4", "c2:4"),
        ("reject c2 0", ""),
        ("consume dead ActiveMQ.DLQ", "dead:0..2(q,expired)"),
    ]);
}

#[test]
fn requeued_messages_keep_their_place_and_their_counts_survive_a_restart() {
    check(&[
        ("send q 0..5", ""),
        ("subscribe c1 q credit=3", "c1:0..3"),
        ("unsubscribe c1 seen=2", ""),
        ("b/subscribe c2 q credit=1", "c2:0*1"),
        ("b/disconnect", ""),
        ("subscribe c3 q credit=9", "c3:0*2 c3:1*1 c3:2..5"),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("consume c1 q", "c1:0*2 c1:1*1 c1:2..5"),
    ]);
}

#[test]
fn what_a_leaving_connection_returns_skips_its_other_consumers() {
    check(&[
        ("b/subscribe c1 q credit=9", ""),
        ("b/subscribe c2 q credit=9", ""),
        ("send q 0..2", "c1:0 c2:1"),
        ("b/disconnect", ""),
        ("consume c3 q", "c3:0..2*1"),
    ]);
}

#[test]
fn topic_gives_each_subscriber_of_the_moment_one_shared_copy() {
    check(&[
        ("send #t 0", ""),
        ("subscribe c1 #t", ""),
        ("subscribe c2 #t", ""),
        ("subscribe c3 t credit=9", ""),
        ("send #t 1 size=102400", ""),
        ("memory", "100 KiB"),
        ("grant c1 9", "c1:1"),
        ("grant c2 9", "c2:1"),
        ("memory", "0 KiB"),
    ]);
}

#[test]
fn broker_without_files_keeps_durable_messages_and_dead_letters_in_memory() {
    let (broker, halts) = rig::recover(Arc::new(MemoryStore::default()), LIMIT_BYTES);
    let rig = Rig { broker, halts, ..Rig::start(Default::default(), LIMIT_BYTES) };
    let steps = [
        ("send q 0 ticket=1", "done:1"),
        ("subscribe c1 q credit=1", "c1:0"),
        ("reject c1 0", ""),
        ("subscribe dead ActiveMQ.DLQ credit=1", "dead:0(q,poison)"),
        ("send q 0..999", "full:220"),
    ];
    check_on(rig, &steps);
}
