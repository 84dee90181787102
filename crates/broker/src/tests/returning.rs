//! Messages that wait out a redelivery delay.

use super::addresses::SYNC;
use super::script::check_under;
use crate::{Policy, RedeliveryPolicy};

#[track_caller]
fn check(steps: &[(&str, &str)]) {
    let redelivery = Some(RedeliveryPolicy { first_delay_ms: 100, ..Default::default() });
    check_under(Policy { redelivery, ..Default::default() }, steps);
}

#[test]
fn a_delayed_message_returns_to_its_place_and_expires_when_it_would_have() {
    check(&[
        ("send q 0 ttl=50", ""),
        ("send q 1", ""),
        ("send q 2 transient", ""),
        ("send q 3..6", ""),
        ("subscribe c1 q credit=3", "c1:0..3"),
        ("release c1 0..3 counted", ""),
        ("grant c1 4", "c1:3"),
        ("queue q", "q Durable 6"),
        ("tick 100", ""),
        ("consume c2 q", "c2:1..3*1 c2:4..6"),
        ("accept c1 3", ""),
        ("stats q", "depth=0 enqueued=6 accepted=5 expired=1 rejected=0"),
    ]);
}

#[test]
fn a_delay_and_a_place_outlast_a_crash() {
    check(&[
        ("send q 0..4", ""),
        ("subscribe c1 q credit=2", "c1:0..2"),
        ("release c1 1 counted", ""),
        SYNC[0],
        SYNC[1],
        ("crash", ""),
        ("subscribe c2 q credit=2", ""),
        ("flush", "c2:0 c2:2"),
        ("tick 100", ""),
        ("consume c3 q", "c3:1*1 c3:3"),
        ("accept c2 0..2", ""),
    ]);
}

#[test]
fn a_purge_takes_the_delayed_too() {
    check(&[
        ("send q 0..2", ""),
        ("subscribe c1 q credit=1", "c1:0"),
        ("unsubscribe c1 seen=1", ""),
        ("purge q", ""),
        ("queue q", "q Durable 0"),
    ]);
}
