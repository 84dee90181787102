//! Jobs. A tick's number is how far it is ahead of the clock.

use std::sync::Arc;

use ferrymq_store::MemoryStore;

use super::rig::{Rig, recover};
use super::script::{LIMIT_BYTES, check, check_on, check_with};
use crate::{BrokerSettings, PluginSettings, RedeliveryPolicy, RedeliverySettings, Scope};

#[test]
fn job_is_confirmed_once_durable_and_fires_once_after_a_crash_and_never_early() {
    check(&[
        ("send q 0 delay=60000 ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("subscribe c1 q credit=9", ""),
        ("tick 50000", ""),
        ("tick 60000", "c1:0"),
        ("crash", ""),
        ("tick 70000", ""),
        ("consume c2 q", "c2:0"),
    ]);
}

#[test]
fn repeats_that_are_left_survive_a_crash() {
    check(&[
        ("send q 0 delay=60000 period=60000 repeats=2", ""),
        ("tick 60000", ""),
        ("crash", ""),
        ("subscribe c1 q credit=9", ""),
        ("flush", "c1:0"),
        ("tick 120000", "c1:0"),
        ("tick 180000", "c1:0"),
        ("tick 999000", ""),
    ]);
}

#[test]
fn repeated_send_makes_one_job() {
    check(&[
        ("send q 0 delay=1 from=p", ""),
        ("send q 0 delay=1 from=p", ""),
        ("tick 1000", ""),
        ("consume c1 q", "c1:0"),
    ]);
}

#[test]
fn jobs_of_a_full_queue_wait_and_hold_up_no_others() {
    check(&[
        ("send full 0..3 transient size=100000", ""),
        ("send full 3 delay=1", ""),
        ("send q 4 delay=2", ""),
        ("subscribe c1 q credit=9", ""),
        ("tick 1000", "c1:4"),
        ("consume c2 full", "c2:0..3"),
        ("tick 1000", "c2:3"),
    ]);
}

#[test]
fn jobs_beyond_the_window_cost_no_memory_and_fire_in_order() {
    check(&[
        ("send q 0..2000 delay=60000 size=8", ""),
        ("memory", "31 KiB"),
        ("barrier ticket=1", ""),
        ("flush", "done:1"),
        ("crash", ""),
        ("memory", "0 KiB"),
        ("tick 0", ""),
        ("memory", "16 KiB"),
        ("jobs REMOVEALL", ""),
        ("send q 2000..2150 delay=60000", ""),
        ("flush", ""),
        ("tick 61000", ""),
        ("consume c1 q", "c1:2000..2150"),
    ]);
}

#[test]
fn more_overdue_jobs_than_the_window_holds_wait_for_their_full_queue_alone() {
    check(&[
        ("send full 0..3 transient size=100000", ""),
        ("send full 3..150 delay=1", ""),
        ("send q 150 delay=2", ""),
        ("subscribe c1 q credit=9", ""),
        ("tick 1000", "c1:150"),
        ("consume c2 full", "c2:0..3"),
        ("unsubscribe c2 seen=3", ""),
        ("tick 1000", ""),
        ("consume c3 full", "c3:3..150"),
    ]);
}

#[test]
fn jobs_in_a_store_without_files_are_limited_by_memory() {
    let mut rig = Rig::start(Default::default(), LIMIT_BYTES);
    (rig.broker, rig.halts) = recover(Arc::new(MemoryStore::default()), LIMIT_BYTES);
    check_on(
        rig,
        &[
            ("send q 0..500 delay=60000", "TooManyJobs { limit_bytes: 262144 }"),
            ("memory", "256 KiB"),
            ("jobs REMOVEALL", ""),
            ("flush", ""),
            ("send q 500 delay=60000", ""),
            ("tick 61000", ""),
            ("consume c1 q", "c1:500"),
        ],
    );
}

#[test]
fn browse_that_fills_its_reply_queue_is_confirmed_and_goes_on_later() {
    check(&[
        ("send replies 0..3 transient size=100000", ""),
        ("send q 3..5 delay=60000", ""),
        ("jobs BROWSE ticket=1", ""),
        ("flush", "done:1"),
        ("consume c1 replies", "c1:0..3"),
        ("tick 0", "c1:3..5"),
        ("jobs REMOVEALL ticket=2", ""),
        ("flush", "done:2"),
        ("crash", ""),
        ("tick 61000", ""),
        ("consume c2 q", ""),
    ]);
}

#[test]
fn redelivery_is_a_job_that_survives_a_crash_and_returns_to_one_subscription() {
    let policy = RedeliveryPolicy { max_redeliveries: Some(1), ..Default::default() };
    let redelivery =
        RedeliverySettings { rules: vec![(Scope::Everything, policy)], ..Default::default() };
    check_with(
        BrokerSettings {
            plugins: vec![PluginSettings::Redelivery(redelivery)],
            ..Default::default()
        },
        &[
            ("identify me 1", ""),
            ("subscribe c1 #t durable=d credit=9", ""),
            ("send #t 0", "c1:0"),
            ("reject c1 0", ""),
            ("flush", ""),
            ("crash", ""),
            ("identify me 1", ""),
            ("subscribe c2 #t durable=d credit=9", ""),
            ("subscribe c3 #t credit=9", ""),
            ("tick 1000", "c2:0*1"),
            ("reject c2 0", ""),
            ("consume c4 ActiveMQ.DLQ", "c4:0(t,poison)"),
            ("unsubscribe c2 seen=0", ""),
            ("delete-durable d", ""),
        ],
    );
}
