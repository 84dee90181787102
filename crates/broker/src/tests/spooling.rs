//! A backlog that the store does not keep goes to the spool, and nobody can tell.

use ferrymq_store::JournalSettings;

use super::rig::{Disks, Rig};
use super::script::{LIMIT_BYTES, check_on};
use crate::{BrokerSettings, DeadLetterPolicy, PendingLimit, Policy, PolicyRule, Scope};

#[track_caller]
fn check_with(policy: Policy, disks: Disks, steps: &[(&str, &str)]) {
    let policies = vec![PolicyRule { scope: Scope::Everything, policy }];
    let settings =
        BrokerSettings { memory_limit_bytes: LIMIT_BYTES, policies, ..Default::default() };
    check_on(Rig::start_on(Default::default(), settings, disks), steps);
}

#[track_caller]
fn check(steps: &[(&str, &str)]) {
    check_with(Policy::default(), Disks::with_spool(), steps);
}

#[test]
fn backlog_of_several_times_the_memory_comes_back_in_order() {
    check(&[
        ("send q 0..5000 transient", ""),
        ("spooled", "4846"),
        ("memory", "179 KiB"),
        ("send q 5000..6000 mixed", ""),
        ("maintain", ""),
        ("consume c1 q", "c1:0..6000"),
    ]);
}

#[test]
fn frozen_subscribers_hold_nobody_back_and_leave_nothing_behind() {
    check(&[
        ("b/subscribe frozen #t", ""),
        ("subscribe late #t", ""),
        ("send #t 0..2000", ""),
        ("spooled", "3692"),
        ("b/disconnect", ""),
        ("grant late 1000", "late:0..154"),
        ("flush", "late:154..1000"),
        ("spooled", "1000"),
    ]);
}

#[test]
fn transactions_and_redeliveries_work_on_spooled_messages() {
    check(&[
        ("send q 0..2 transient size=200000", ""),
        ("begin t1", ""),
        ("send q 2..6 transient in=t1", ""),
        ("commit t1", ""),
        ("spooled", "5"),
        ("subscribe c1 q credit=5", "c1:0"),
        ("flush", "c1:1..5"),
        ("begin t2", ""),
        ("accept c1 0..3 in=t2", ""),
        ("commit t2", ""),
        ("unsubscribe c1 seen=4", ""),
        ("consume c2 q", "c2:3*1 c2:4..6"),
    ]);
}

#[test]
fn spooled_dead_letters_are_stored_and_the_rest_is_lost_in_a_crash() {
    let dead_letters = DeadLetterPolicy { takes_non_persistent: true, ..Default::default() };
    let steps = [
        ("send q 0..3 transient size=300000", ""),
        ("send q 3..9 transient expired", ""),
        ("subscribe c1 q credit=3", "c1:0"),
        ("flush", "c1:1..3"),
        ("reject c1 2", ""),
        ("flush", ""),
        ("send q 9 transient", ""),
        ("grant c1 4", ""),
        ("flush", "c1:9"),
        ("crash", ""),
        ("consume c1 q", ""),
        ("consume dead ActiveMQ.DLQ", "dead:3..9(q,expired) dead:2(q,poison)"),
    ];
    check_with(Policy { dead_letters, ..Default::default() }, Disks::with_spool(), &steps);
}

#[test]
fn deleted_and_purged_queues_leave_the_spool() {
    check(&[
        ("send q 0..999 transient", ""),
        ("send r 0..999 transient", ""),
        ("delete q", ""),
        ("purge r ticket=1", ""),
        ("flush", "done:1"),
        ("spooled", "0"),
    ]);
}

#[test]
fn many_small_backlogs_spool_once_memory_is_tight() {
    let sends: Vec<_> = (0..40).map(|queue| format!("send q{queue} 0..100 transient")).collect();
    check(&Vec::from_iter(sends.iter().map(|send| (&**send, ""))));
}

#[test]
fn policy_can_keep_a_backlog_out_of_the_spool() {
    let policy = Policy { spools: false, ..Default::default() };
    check_with(policy, Disks::with_spool(), &[("send q 0..999 transient", "full:220")]);
    let policy = Policy { pending_limit: PendingLimit::Messages(999), ..Default::default() };
    let steps = [("subscribe c1 #t", ""), ("send #t 0..999", "full:220")];
    check_with(policy, Disks::with_spool(), &steps);
}

#[test]
fn full_spool_holds_back_only_what_would_go_there() {
    let mut disks = Disks::with_spool();
    disks.spool = disks.spool.map(|it| JournalSettings { limit_bytes: Some(512 << 10), ..it });
    let steps = [
        ("send q 0..4 transient size=200000", ""),
        ("subscribe c1 q credit=2", "c1:0"),
        ("flush", "c1:1"),
        ("b/send q 4 transient", "full:4"),
        ("send q 4", ""),
        ("send r 0..9 transient", ""),
        ("tick 1", ""),
        ("accept c1 0", "b/room"),
        ("b/send q 5 transient", ""),
        ("accept c1 1", ""),
        ("consume c2 q", "c2:2..6"),
    ];
    check_with(Policy::default(), disks, &steps);
}

#[test]
fn producer_that_waits_for_the_spool_hears_when_memory_is_no_longer_tight() {
    let mut disks = Disks::with_spool();
    disks.spool = disks.spool.map(|it| JournalSettings { limit_bytes: Some(512 << 10), ..it });
    let steps = [
        ("send q 0..4 transient size=200000", ""),
        ("subscribe c1 q credit=2", "c1:0"),
        ("flush", "c1:1"),
        ("send r 0 transient size=170000", ""),
        ("send s 0 transient", ""),
        ("b/send s 1 transient", "full:1"),
        ("consume c2 r", "c2:0 b/room"),
    ];
    check_with(Policy::default(), disks, &steps);
}
