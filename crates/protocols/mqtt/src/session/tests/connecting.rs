//! CONNECT, keep-alive and takeover.

use ferrymq_broker::BrokerSettings;

use super::{Rig, check, check_5, script};
use crate::Endpoint;
use crate::codec::{Connect, Version, read_version};

/// MQTT 3.1.1: 3.1.3-1 3.1.3-3 3.1.3-5 3.1.4-4 3.2.0-1. MQTT 5: 2.2.2-1 3.1.3-1 3.1.3-3 3.1.3-5
/// 3.1.4-5 3.2.0-1 3.2.2-1 4.12.0-6.
#[test]
fn each_version_connects_and_reaches_the_others() {
    let mut rig = Rig::new(Version::V31);
    rig.check(&[("connect login keep; sub t@1; ping", "connack, suback 1, pingresp")]);
    rig.version = Version::V311;
    rig.check(&[("b: connect login as=0aZ*7; sub t@1", "b: connack, suback 1")]);
    rig.version = Version::V5;
    rig.check(&[("c: pub t x qos=1 user=a:b", "t x qos=1 id=1 | b: t x qos=1 id=1 | c: puback 1")]);
    rig.check(&[("d: connect login as=0123456789abcxyzABCXYZq", "d: connack")]);
    rig.version = Version::V31;
    // Its CONNACK has no flag for a session.
    rig.check(&[("disconnect", "closed"), ("a2: connect keep", "a2: connack, t x qos=1 id=1 dup")]);
}

/// MQTT 3.1.1: 3.1.2-2 3.1.3-7 3.1.3-8 3.1.3-9 3.1.4-5 3.2.2-4 3.2.2-5. MQTT 5: 3.1.2-2 3.1.3-8
/// 3.1.4-2 3.1.4-6 3.2.2-6 3.2.2-7 3.2.2-19.
#[test]
fn refused_connect_is_answered_and_nothing_after_it_counts() {
    Rig::new(Version::V311).check(&[
        ("sub #", "suback 0"),
        ("b: connect level=6; pub t x", "b: connack 0x1, closed"),
        ("c: connect as=- keep; pub t x", "c: connack 0x2, closed"),
        ("d: connect as=x*1025 will=t", "d: connack 0x2, closed"),
        ("e: connect as=x*1024", "e: connack"),
    ]);
    check_5(&[
        ("sub #", "suback 0"),
        ("b: connect method=SCRAM-SHA-1; pub t x", "b: connack 0x8c, closed"),
        ("c: connect as=x*1025", "c: connack 0x85, closed"),
        ("d: connect will=a/#", "d: connack 0x90, closed"),
        ("e: connect window=0", "e: connack 0x82, closed"),
        ("f: connect window=0 size=5", "f: connack 0x82, closed"),
        ("g: connect as=x*1025 size=4", "g: closed"),
    ]);
}

/// MQTT 5: 3.2.2-8 3.14.0-1.
#[test]
fn a_bad_packet_before_the_connack_gets_a_code_that_a_connack_may_have() {
    for (packet, code) in [("pub t x alias=0", "0x82"), ("pub # x", "0x90"), ("hex 00 00", "0x81")]
    {
        check_5(&[(&format!("connect keep; {packet}"), &format!("connack {code}, closed"))]);
    }
}

/// MQTT 3.1.1: 3.1.3-6. MQTT 5: 3.1.3-6 3.1.3-7 3.2.2-16.
#[test]
fn empty_client_id_gets_one_of_its_own() {
    Rig::new(Version::V311)
        .check(&[("connect as=-", "connack"), ("b: connect as=-", "b: connack")]);
    let mut rig = Rig::new(Version::V5);
    let assigned = rig.step("connect as=- keep").replace("connack assigned=", "");
    assert!(!rig.step("b: connect as=-").contains(&assigned));
    let heard = rig.step(&format!("c: connect keep as={assigned}"));
    assert_eq!(heard, "disconnect 0x8e, closed | c: connack present");
}

/// MQTT 3.1.1: 3.1.2-24 3.12.4-1. MQTT 5: 3.1.2-22 3.2.2-22 3.12.4-1.
#[test]
fn silence_of_one_and_a_half_keep_alives_closes() {
    for (version, end) in [(Version::V311, "closed"), (Version::V5, "disconnect 0x8d, closed")] {
        Rig::new(version).check(&[
            ("connect alive=10 will=w", "connack"),
            ("b: sub w", "b: suback 0"),
            ("wait 14999", ""),
            ("ping", "pingresp"),
            ("wait 14999", ""),
            ("wait 1", &format!("{end} | b: w gone")),
        ]);
    }
}

#[test]
fn default_keep_alive_is_for_a_client_that_asks_for_none() {
    Rig::with(Version::V5, "transport.defaultKeepAlive=2000", BrokerSettings::default()).check(&[
        ("connect", "connack server-alive=2"),
        ("b: connect alive=60", "b: connack"),
        ("wait 2999", ""),
        ("wait 1", "disconnect 0x8d, closed"),
    ]);
}

#[test]
fn connect_must_come_in_time() {
    check(&[("raw: hex 10 7f 00", ""), ("wait 29999", ""), ("wait 1", "raw: closed")]);
}

/// MQTT 3.1.1: 3.1.3-2 3.1.4-2. MQTT 5: 3.1.3-2 3.1.4-3.
#[test]
fn newer_connection_takes_the_session_over() {
    for (version, end) in [(Version::V311, "closed"), (Version::V5, "disconnect 0x8e, closed")] {
        Rig::new(version).check(&[
            ("connect keep will=w; sub t@1", "connack, suback 1"),
            ("b: sub w; pub t x qos=1", "t x qos=1 id=1 | b: suback 0, puback 1"),
            (
                "a2: connect keep; ping",
                &format!("{end} | a2: connack present, t x qos=1 id=1 dup, pingresp | b: w gone"),
            ),
        ]);
    }
}

#[test]
fn without_link_stealing_the_newer_connection_is_refused() {
    Rig::with(Version::V311, "allowLinkStealing=false", BrokerSettings::default()).check(&[
        ("connect", "connack"),
        ("a2: connect", "a2: connack 0x2, closed"),
        ("ping", "pingresp"),
    ]);
}

#[test]
fn it_is_recognized_by_its_first_bytes() {
    for version in [Version::V31, Version::V311, Version::V5] {
        let connect = script::encode(version, "x*200", "connect");
        let verdicts = [0, 1, 2, 6, 7].map(|count| Endpoint::recognizes(&connect[..count]));
        assert_eq!(verdicts, [None, None, None, None, Some(true)]);
    }
    for other in [&b"C"[..], b"\x10\x04\0\x04AMQP", b"\x10\xff\xff\xff\xff"] {
        assert_eq!(Endpoint::recognizes(other), Some(false));
    }
}

#[test]
fn a_trace_shows_no_password() {
    let packet = script::encode(Version::V5, "a", "connect login");
    let (version, rest) = read_version(&packet[2..]).unwrap();
    let shown = format!("{:?}", Connect::read(version, rest).unwrap());
    assert!(shown.contains("someone") && !shown.contains("secret"), "{shown}");
}
