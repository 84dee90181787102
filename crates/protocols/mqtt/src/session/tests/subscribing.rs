//! Filters, shared subscriptions and the virtual-topic strategy.

use ferrymq_broker::BrokerSettings;

use super::{Rig, check};
use crate::codec::Version;

/// MQTT 3.1.1: 1.5.3-3 3.3.2-3 4.7.3-4. MQTT 5: 1.5.4-3 3.3.2-3 4.7.3-4.
#[test]
fn filters_match_whole_levels_and_nothing_is_normalized() {
    let topics = ["a", "a/b", "a.b", "a//b", "/a", "a/", "a/*", "a/>", "A", "\u{feff}a"];
    let sends = topics.map(|it| format!("pub {it} x")).join("; ");
    for (filter, expected) in [
        ("a", "a"),
        ("a/b", "a/b"),
        ("a.b", "a.b"),
        ("a/*", "a/*"),
        ("a/>", "a/>"),
        ("+", "a a.b A \u{feff}a"),
        ("a/+", "a/b a/ a/* a/>"),
        ("+/+/b", "a//b"),
        ("/#", "/a"),
        ("a/#", "a a/b a//b a/ a/* a/>"),
    ] {
        let heard = expected.replace(' ', " x, ") + " x";
        check(&[(&format!("sub {filter}"), "suback 0"), (&format!("b: {sends}"), &heard)]);
    }
}

/// MQTT 3.1.1: 3.3.5-2 4.7.2-1. MQTT 5: 4.7.2-1.
#[test]
fn dollar_topics_are_hidden_from_leading_wildcards() {
    for version in [Version::V311, Version::V5] {
        Rig::with(version, "publishDollarTopics=true", BrokerSettings::default()).check(&[
            ("sub # +/t $share/g/#", "suback 0 0 0"),
            ("b: sub $x/#; pub $x/t x", "b: suback 0, $x/t x"),
        ]);
    }
    for (version, heard) in [(Version::V311, "puback 1"), (Version::V5, "puback 1 0x87")] {
        Rig::new(version).check(&[("sub $x", "suback 0"), ("pub $x x; pub $x x qos=1", heard)]);
    }
}

/// MQTT 3.1.1: 2.3.1-7 3.3.5-1 3.8.4-1 3.8.4-2 3.8.4-3 3.8.4-4 3.8.4-5. MQTT 5: 2.2.1-6 3.3.4-2
/// 3.8.4-1 3.8.4-2 3.8.4-3 3.8.4-5 3.8.4-6 3.8.4-7.
#[test]
fn subscribing_again_replaces_and_overlapping_ones_each_get_a_copy() {
    check(&[
        ("sub t@0 t@1 id=9", "suback id=9 0 1"),
        ("b: pub t x qos=2", "t x qos=1 id=1 | b: pubrec 1"),
        ("sub #@2", "suback 2"),
        ("b: pub t y qos=2 id=2", "t y qos=1 id=2, t y qos=2 id=3 | b: pubrec 2"),
    ]);
}

/// MQTT 3.1.1: 3.10.4-1 3.10.4-2 3.10.4-4 3.10.4-5 3.10.4-6. MQTT 5: 3.10.4-1 3.10.4-2 3.10.4-4
/// 3.10.4-5 3.10.4-6.
#[test]
fn unsubscribing_stops_new_messages_and_finishes_those_begun() {
    for (version, none) in [(Version::V311, "unsuback id=4"), (Version::V5, "unsuback id=4 11")] {
        Rig::new(version).check(&[
            ("connect keep; sub t/+@2 u v", "connack, suback 2 0 0"),
            ("unsub t/1 id=4", none),
            ("b: pub t/1 x qos=2", "t/1 x qos=2 id=1 | b: pubrec 1"),
            ("unsub t/+ u", "unsuback"),
            ("b: pub t/1 y; pub u y; pub v y", "v y"),
            ("pubrec 1; pubcomp 1; disconnect", "pubrel 1, closed"),
            ("a2: connect keep", "a2: connack present"),
            ("depth", "FerryMQ.Unfinished=0 v=0"),
        ]);
    }
}

/// MQTT 5: 4.8.2-3.
#[test]
fn a_group_shares_its_messages_and_ends_with_its_last_session() {
    check(&[
        ("p: pub t old retain", ""),
        ("connect keep; sub $share/g/t@2", "connack, suback 2"),
        ("b: sub $share/g/t@0", "b: suback 0"),
        ("c: sub $share/h/t", "c: suback 0"),
        (
            "p: pub t 1 qos=1; pub t 2 qos=1",
            "t 1 qos=1 id=1 | b: t 2 | c: t 1, t 2 | p: puback 1, puback 1",
        ),
        ("c: drop", ""),
        ("drop", "b: t 1"),
        ("b: disconnect", "b: closed"),
        ("p: pub t 3 qos=1", "p: puback 1"),
        ("crash", ""),
        ("tick", ""),
        ("connect keep", "connack present, t 3 qos=1 id=1"),
        ("puback 1; unsub $share/g/t", "unsuback"),
        ("depth", ""),
    ]);
}

#[test]
fn virtual_topic_strategy_keeps_a_subscription_in_a_queue() {
    let strategy = "transport.subscriptionStrategy=mqtt-virtual-topic-subscriptions";
    Rig::with(Version::V311, strategy, BrokerSettings::default()).check(&[
        ("p: pub t/r r retain", ""),
        ("connect keep as=x.y/z; sub t/#@1", "connack, suback 1, t/r r retain"),
        ("disconnect", "closed"),
        ("b: sub t/1", "b: suback 0"),
        ("c: sub VirtualTopic/t/1", "c: suback 0"),
        ("p: pub t/1 x qos=1", "b: t/1 x | c: VirtualTopic/t/1 x | p: puback 1"),
        ("crash", ""),
        ("depth", "Consumer.x/y%2Fz:AT_LEAST_ONCE.VirtualTopic.t.>=1"),
        ("connect keep as=x.y/z", "connack present, t/1 x qos=1 id=1"),
        ("b: connect as=x.y/z", "closed | b: connack"),
        ("depth", ""),
    ]);
}

#[test]
fn the_virtual_prefix_is_no_way_into_dollar_topics() {
    let strategy = "transport.subscriptionStrategy=mqtt-virtual-topic-subscriptions";
    Rig::with(Version::V5, strategy, BrokerSettings::default()).check(&[
        ("sub $x/#", "suback 0"),
        ("p: pub VirtualTopic/$x/t x qos=1", "p: puback 1 0x87"),
    ]);
}
