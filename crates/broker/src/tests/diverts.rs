//! Diverts, each from the address `in`.

use super::script::check_with;
use crate::{BrokerSettings, Divert, DivertRouting, RoutingRule};

fn to(addresses: &str) -> Divert {
    Divert {
        address: "in".to_owned(),
        to: addresses.split(',').map(str::to_owned).collect(),
        routing_name: None,
        filter: None,
        is_exclusive: false,
        routing: DivertRouting::Any,
    }
}

#[track_caller]
fn check<const N: usize>(diverts: [Divert; N], steps: &[(&str, &str)]) {
    let routing = diverts.map(RoutingRule::Divert).into();
    check_with(BrokerSettings { routing, ..Default::default() }, steps);
}

#[test]
fn an_exclusive_divert_takes_a_message_and_another_copies_it() {
    check(
        [to("audit"), Divert { filter: Some("n>1".into()), is_exclusive: true, ..to("big") }],
        &[
            ("define copies #audit", ""),
            ("send in 0..4", ""),
            ("consume c1 in", "c1:0..2"),
            ("consume c2 copies named", "c2:0..2(in,in)"),
            ("consume c3 big", "c3:2..4(in,in)"),
        ],
    );
}

#[test]
fn what_is_taken_from_a_topic_is_kept_for_a_missing_address_unless_a_wildcard_hears_it() {
    check(
        [Divert { is_exclusive: true, ..to("missing,heard.a") }],
        &[
            ("subscribe c1 #heard.> credit=9", ""),
            ("send #in 0", "c1:0(in,in)"),
            ("consume c2 missing", "c2:0(in,in)"),
            ("exists heard.a", "false"),
        ],
    );
}

#[test]
fn diverts_of_one_routing_name_take_turns_and_a_branch_takes_only_one() {
    let sharing = |address| Divert { routing_name: Some("r".into()), ..to(address) };
    check(
        [sharing("a"), sharing("b")],
        &[
            ("send in 0..2", ""),
            ("join x", ""),
            ("send in 2 in=x", ""),
            ("prepare x", "Commit"),
            ("commit-branch x", ""),
            ("consume c1 a", "c1:0(in,in) c1:2(in,in)"),
            ("consume c2 b", "c2:1(in,in)"),
        ],
    );
}

#[test]
fn diverts_that_take_turns_behind_others_each_get_a_share() {
    let sharing = |from: &str, address| Divert {
        address: from.to_owned(),
        routing_name: Some("r".into()),
        ..to(address)
    };
    check(
        [sharing("in", "a"), sharing("in", "b"), sharing("a", "x"), sharing("a", "y")],
        &[("send in 0..4", ""), ("consume c1 x", "c1:0(a,a)"), ("consume c2 y", "c2:2(a,a)")],
    );
}
