//! What a session keeps between connections, and when it ends.

use super::{check, check_5};

/// MQTT 3.1.1: 3.1.2-4 3.1.2-5 3.1.2-6 3.1.4-3 3.2.2-1 3.2.2-2 3.2.2-3 4.1.0-1 4.5.0-1. MQTT 5:
/// 3.1.2-4 3.1.2-5 3.1.2-6 3.1.2-23 3.1.4-4 3.2.2-2 3.2.2-3 4.5.0-1.
#[test]
fn a_kept_session_queues_until_a_clean_one_replaces_it() {
    check(&[
        ("connect keep; sub t@1 z@0; disconnect", "connack, suback 1 0, closed"),
        ("p: pub t 1 qos=1; pub z 1 qos=1", "p: puback 1, puback 1"),
        ("a2: connect keep", "a2: connack present, t 1 qos=1 id=1"),
        ("p: pub z 2", "a2: z 2"),
        ("a2: sub z@1 t@0; drop", ""),
        ("a3: connect; disconnect", "a3: connack, closed"),
        ("depth", ""),
        ("a4: connect keep", "a4: connack"),
    ]);
}

#[test]
fn a_change_of_qos_keeps_the_flow() {
    check(&[
        ("connect keep; sub t@0; sub t@1; disconnect", "connack, suback 0, suback 1, closed"),
        ("p: pub t 1 qos=2", "p: pubrec 1"),
        ("a2: connect keep", "a2: connack present, t 1 qos=1 id=1"),
        ("a2: sub t@2", "a2: suback 2"),
        ("p: pub t 2 qos=2 id=2", "a2: t 2 qos=2 id=2 | p: pubrec 2"),
        ("a2: drop", ""),
        ("a3: connect keep", "a3: connack present, t 1 qos=1 id=1 dup, t 2 qos=2 id=2 dup"),
    ]);
}

/// MQTT 3.1.1: 2.3.1-4 3.3.1-1 4.3.2-1 4.3.3-1 4.4.0-1 4.6.0-1. MQTT 5: 2.2.1-4 3.3.1-1 4.3.2-1
/// 4.3.2-3 4.3.3-1 4.3.3-3 4.3.3-5 4.3.3-6 4.4.0-1 4.6.0-1.
#[test]
fn unacknowledged_packets_come_again_in_order_under_their_ids() {
    check(&[
        ("connect keep; sub t@2 u@2", "connack, suback 2 2"),
        (
            "p: pub t 1 qos=2 id=1; pub u 2 qos=1; pub t 3 qos=1; pub u 4 qos=2 id=4; pub t 5 qos=1",
            "t 1 qos=2 id=1, u 2 qos=1 id=2, t 3 qos=1 id=3, u 4 qos=2 id=4, t 5 qos=1 id=5 \
             | p: pubrec 1, puback 1, puback 1, pubrec 4, puback 1",
        ),
        ("pubrec 1; puback 3", "pubrel 1"),
        ("drop", ""),
        ("p: pub t 6 qos=1", "p: puback 1"),
        (
            "a2: connect keep",
            "a2: connack present, pubrel 1, u 2 qos=1 id=2 dup, u 4 qos=2 id=4 dup, \
             t 5 qos=1 id=5 dup, t 6 qos=1 id=3",
        ),
    ]);
}

/// MQTT 3.1.1: 4.1.0-2. MQTT 5: 4.1.0-1.
#[test]
fn a_session_without_an_expiry_lasts_as_long_as_its_connection() {
    check(&[("sub t", "suback 0"), ("wait 86400000", ""), ("tick", ""), ("p: pub t x", "t x")]);
}

/// MQTT 5: 4.1.0-2.
#[test]
fn a_session_expires_and_a_disconnect_may_change_when() {
    check_5(&[
        ("w: sub w", "w: suback 0"),
        ("connect expiry=1 will=w will.delay=3600; sub t@1", "connack, suback 1"),
        ("drop", ""),
        ("depth", "t=0 w=0"),
        ("tick-until-heard", "w: w gone"),
        ("depth", "w=0"),
        (
            "a2: connect keep; sub t@1; disconnect reason=0 expiry=0",
            "a2: connack, suback 1, closed",
        ),
        ("a3: connect keep; disconnect", "a3: connack, closed"),
        ("a4: connect resume; disconnect", "a4: connack present, closed"),
        (
            "a5: connect resume; disconnect reason=0 expiry=5",
            "a5: connack, disconnect 0x82, closed",
        ),
    ]);
}

/// MQTT 5: 3.1.2-8 3.1.3-9 3.1.3-10.
#[test]
fn a_delayed_will_is_dropped_if_its_client_returns() {
    check_5(&[
        ("sub w/+", "suback 0"),
        ("b: connect keep will=w/b will.delay=1", "b: connack"),
        ("b2: connect keep", "b: disconnect 0x8e, closed | b2: connack present"),
        (
            "c: connect keep will=w/c will.delay=1 will.ttl=60 will.user=z:1 will.user=a:2",
            "c: connack",
        ),
        ("c: disconnect reason=4", "c: closed"),
        ("tick-until-heard", "w/c gone ttl=60 user=z:1 user=a:2"),
        ("d: connect keep will=w/d will.delay=3600", "d: connack"),
        ("d: drop", ""),
        ("d2: connect", "w/d gone | d2: connack"),
    ]);
}
