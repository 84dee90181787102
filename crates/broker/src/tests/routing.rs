//! Routing rules, purging, and the removal of unused destinations.

use super::rig::destination;
use super::script::{check, check_under, check_with};
use crate::{BrokerSettings, Composite, Forward, Keeps, Policy, RoutingRule};

pub fn composites(rules: &[(&str, &[&str])]) -> BrokerSettings {
    let rules = rules.iter().map(|(from, to)| {
        let forwards =
            to.iter().map(|to| Forward { to: destination(to), selector: None }).collect();
        RoutingRule::Composite(Composite {
            from: destination(from),
            forwards,
            keeps: Keeps::Nothing,
        })
    });
    BrokerSettings { routing: rules.collect(), ..Default::default() }
}

#[test]
fn queue_that_is_reached_by_two_ways_gets_one_copy_which_survives_a_crash() {
    check_with(
        composites(&[("in", &["left", "right"]), ("left", &["out"]), ("right", &["out"])]),
        &[
            ("send in 0 ticket=1", ""),
            ("flush", "done:1"),
            ("crash", ""),
            ("consume c1 out", "c1:0(left,copy)"),
        ],
    );
}

#[test]
fn full_queue_behind_a_composite_holds_its_producer_back() {
    check_with(
        composites(&[("in", &["out"])]),
        &[
            ("send in 0..9 transient size=100000", "full:3"),
            ("subscribe c1 out credit=1", "c1:0(in,copy)"),
            ("accept c1 0", "room"),
        ],
    );
}

#[test]
fn dead_letter_that_is_paged_out_is_read_to_go_through_a_composite() {
    check_with(
        composites(&[("ActiveMQ.DLQ", &["kept"])]),
        &[
            ("send q 0..600 size=2000", ""),
            ("subscribe c1 q credit=600", "c1:0..113"),
            ("flush", "c1:113..600"),
            ("reject c1 0..600", ""),
            ("flush", ""),
            ("crash", ""),
            ("consume c2 q", ""),
            ("consume c3 kept", "c3:0..600(ActiveMQ.DLQ,copy)"),
        ],
    );
}

#[test]
fn purge_takes_a_backlog_larger_than_memory_and_leaves_what_is_in_flight_or_later() {
    check(&[
        ("send q 0..1500 size=2000 mixed", "full:732"),
        ("subscribe c1 q credit=1", "c1:0"),
        ("purge q ticket=1", "room room"),
        ("flush", "done:1"),
        ("send q 2000 ticket=2", ""),
        ("flush", "done:2"),
        ("crash", ""),
        ("consume c2 q", "c2:0 c2:2000"),
    ]);
}

#[test]
fn only_a_queue_with_nothing_in_it_or_staged_for_it_is_removed_as_inactive() {
    check_under(
        Policy { inactive_timeout_ms: Some(60_000), ..Default::default() },
        &[
            ("send holding 0", ""),
            ("consume c1 empty", ""),
            ("unsubscribe c1 seen=0", ""),
            ("join x", ""),
            ("send promised 1 in=x", ""),
            ("prepare x", "Commit"),
            ("tick 30000", ""),
            ("exists empty", "true"),
            ("tick 900000", ""),
            ("exists empty", "false"),
            ("exists holding", "true"),
            ("exists promised", "true"),
            ("commit-branch x", ""),
        ],
    );
}
