//! Expiry without a consumer, and where dead letters go.

use ferrymq_message::RoutingType;

use super::script::{check, check_under};
use crate::{DeadLetterName, DeadLetterPolicy, DeadLetterTarget, Policy};

fn with(dead_letters: DeadLetterPolicy) -> Policy {
    Policy { dead_letters, ..Policy::default() }
}

#[test]
fn expired_message_is_found_in_a_recovered_backlog() {
    check_under(
        Policy { expiry_period_ms: 1, ..Policy::default() },
        &[
            ("send q 0..700", ""),
            ("send q 700 expired", ""),
            ("send q 701 ticket=1", ""),
            ("flush", "done:1"),
            ("crash", ""),
            ("tick 0", ""),
            ("consume c1 ActiveMQ.DLQ", "c1:700(q,expired)"),
            ("consume c2 q", "c2:0..700 c2:701"),
        ],
    );
}

#[test]
fn waiting_message_expires_when_its_time_comes() {
    check(&[
        ("send q 0 ttl=40000", ""),
        ("send q 1 ttl=40000 transient", ""),
        ("send q 2 ttl=200000", ""),
        ("tick 39000", ""),
        ("stats q", "depth=3 enqueued=3 accepted=0 expired=0 rejected=0"),
        ("tick 41000", ""),
        ("stats q", "depth=1 enqueued=3 accepted=0 expired=2 rejected=0"),
        ("consume c1 ActiveMQ.DLQ", "c1:0(q,expired)"),
    ]);
}

#[test]
fn non_persistent_dead_letter_is_stored_in_the_queue_of_its_destination() {
    let [of_queues, of_topics] =
        [("dead.", ""), ("", ".dead")].map(|(prefix, suffix)| DeadLetterName {
            prefix: prefix.into(),
            suffix: suffix.into(),
            routing: RoutingType::Anycast,
        });
    let target =
        DeadLetterTarget::Individual { of_queues, of_topics, is_per_durable_subscriber: false };
    check_under(
        with(DeadLetterPolicy { target, takes_non_persistent: true, ..Default::default() }),
        &[
            ("send q 0 transient", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("reject c1 0", ""),
            ("flush", ""),
            ("crash", ""),
            ("subscribe c2 dead.q credit=1", ""),
            ("flush", "c2:0(q,poison)"),
            ("reject c2 0", ""),
            ("consume c3 dead.q", "c3:0(q,poison)"),
        ],
    );
}

#[test]
fn discarded_message_leaves_the_store() {
    check_under(
        with(DeadLetterPolicy { target: DeadLetterTarget::Discard, ..Default::default() }),
        &[
            ("send q 0..2", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("reject c1 0", ""),
            ("barrier ticket=1", ""),
            ("flush", "done:1"),
            ("crash", ""),
            ("consume c2 q", "c2:1"),
            ("consume c3 ActiveMQ.DLQ", ""),
        ],
    );
}

#[test]
fn dead_letter_that_has_had_its_time_is_dropped() {
    check_under(
        with(DeadLetterPolicy { time_to_live_ms: 40_000, ..Default::default() }),
        &[
            ("send q 0", ""),
            ("subscribe c1 q credit=1", "c1:0"),
            ("reject c1 0", ""),
            ("flush", ""),
            ("tick 41000", ""),
            ("stats ActiveMQ.DLQ", "depth=0 enqueued=1 accepted=0 expired=1 rejected=0"),
        ],
    );
}
