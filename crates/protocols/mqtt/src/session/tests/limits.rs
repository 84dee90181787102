//! Push-back, and each bound.

use std::sync::Arc;

use ferrymq_broker::{Broker, BrokerSettings, Label, SessionTerms, WhenFull};
use ferrymq_message::Destination;
use ferrymq_store::MemoryStore;
use ferrymq_transport::Status;

use super::{Rig, check_5, script};
use crate::codec::Version;
use crate::{Endpoint, MqttSettings};

/// A message of 16 KiB fills a queue.
fn tight(version: Version, when_full: WhenFull) -> Rig {
    let settings = BrokerSettings {
        queue_memory_limit_bytes: Some(16 << 10),
        when_full,
        ..Default::default()
    };
    let mut rig = Rig::with(version, "activeMQSubscriptionPrefetch=1", settings);
    rig.check(&[
        ("connect keep; sub t@1; disconnect", "connack, suback 1, closed"),
        ("p: connect alive=1", "p: connack"),
        ("p: pub t x*17000", ""),
    ]);
    rig
}

/// MQTT 3.1.1: 4.6.0-3.
#[test]
fn a_pubrec_does_not_overtake_that_of_a_message_which_waits() {
    tight(Version::V311, WhenFull::Wait).check(&[
        ("p: pub t 1 qos=2; pub u 2 qos=2 id=2", ""),
        (
            "a2: connect keep",
            "a2: connack present, t (17000 bytes), t 1 qos=1 id=1 | p: pubrec 1, pubrec 2",
        ),
    ]);
}

/// MQTT 3.1.1: 4.6.0-2.
#[test]
fn a_full_queue_holds_its_producer_back_and_then_pauses_it() {
    let mut rig = tight(Version::V311, WhenFull::Wait);
    rig.check(&[("p: pub t 1 qos=1; pub u 2 qos=1 id=2; ping", "p: pingresp")]);
    rig.check(&[("p: pub u x*300000; ping", ""), ("wait 5000", "")]);
    assert_eq!(rig.connection("p").status(), Status::Paused);
    let heard =
        "a2: connack present, t (17000 bytes), t 1 qos=1 id=1 | p: puback 1, puback 2, pingresp";
    rig.check(&[("a2: connect keep", heard)]);
}

/// MQTT 3.1.1: 4.8.0-2.
#[test]
fn a_send_that_may_not_wait_is_refused() {
    for (version, heard) in [(Version::V311, "p: closed"), (Version::V5, "p: puback 1 0x97")] {
        let mut rig = tight(version, WhenFull::Fail { after_ms: 500 });
        rig.check(&[("p: pub t 1 qos=1", ""), ("wait 499", ""), ("wait 1", heard)]);
    }
}

#[test]
fn what_waits_at_qos_0_outlives_its_connection() {
    tight(Version::V311, WhenFull::Wait)
        .check(&[("p: pub t 1; pub t 2 qos=1; disconnect", "p: closed"), ("depth", "t=2")]);
}

#[test]
fn a_subscriber_that_does_not_read_is_sent_no_more() {
    let mut rig = Rig::new(Version::V311);
    rig.check(&[("sub t", "suback 0")]);
    rig.connection("a").is_reading = false;
    rig.check(&[(&format!("p: {}", ["pub t x*100000"; 20].join("; ")), ""), ("depth", "t=17")]);
    rig.check(&[("read", &["t (100000 bytes)"; 20].join(", "))]);
}

#[test]
fn a_client_that_leaves_its_answers_unread_is_closed() {
    let mut rig = Rig::new(Version::V5);
    rig.check(&[("ping", "pingresp")]);
    rig.connection("a").is_reading = false;
    let request = script::encode(Version::V5, "a", &format!("unsub{}", " -".repeat(10_000)));
    (0..1750).for_each(|_| rig.connection("a").feed(&request));
    assert_eq!(rig.settle(), "closed");
    assert!(rig.connection("a").fault.contains("answers unread"));
}

#[test]
fn a_packet_is_refused_by_its_declared_length() {
    let mut rig = Rig::with(Version::V5, "wireFormat.maxFrameSize=1024", BrokerSettings::default());
    rig.check(&[("pub t x*1015 qos=1", "puback 1"), ("hex 30 fe 07", "disconnect 0x95, closed")]);
    assert!(rig.connection("a").fault.contains("wireFormat.maxFrameSize"));
    check_5(&[("raw: hex 10 80 80 08 00 04 4d 51 54 54 05 02 00", "raw: connack 0x95, closed")]);
}

#[test]
fn large_packets_take_turns_and_must_keep_coming() {
    let settings = BrokerSettings { memory_limit_bytes: 16 << 20, ..Default::default() };
    let mut rig = Rig::with(Version::V311, "", settings);
    let packet = script::encode(Version::V311, "", "pub t x*3000000 qos=1 retain");
    for name in ["a", "a0", "b"] {
        rig.step(&format!("{name}: connect as={name}"));
        rig.connection(name).feed(&packet[..2_000_000]);
        assert_eq!(rig.settle(), "");
    }
    rig.connection("b").feed(&packet[2_000_000..]);
    rig.check(&[("wait 29999", ""), ("wait 1", "closed | a0: closed | b: puback 1")]);
}

#[test]
fn a_large_payload_is_streamed_both_ways() {
    let mut rig = Rig::new(Version::V5);
    rig.check(&[("connect keep; sub t@2", "connack, suback 2"), ("p: ping", "p: pingresp")]);
    rig.connection("a").is_reading = false;
    for (action, answer) in [
        ("pub $t x*3000000 qos=1", "p: puback 1 0x87"),
        ("pub t x*3000000 qos=2 user=a:b", "p: pubrec 1"),
    ] {
        let mut heard = String::new();
        for piece in script::encode(Version::V5, "", action).chunks(100_000) {
            rig.connection("p").feed(piece);
            heard += &rig.settle();
            assert!(rig.connection("p").input.len() <= 1 << 20);
        }
        assert_eq!(heard, answer);
    }
    assert!(rig.endpoint.broker.memory_used_bytes() < 10_000);
    rig.check(&[
        ("ping; pub t next", ""),
        ("read", "t (3000000 bytes) qos=2 id=1 user=a:b, pingresp, t next"),
        ("crash", ""),
        ("connect keep", "connack present, t (3000000 bytes) qos=2 id=1 dup user=a:b"),
    ]);
}

#[test]
fn without_a_disk_a_large_payload_is_held_in_memory() {
    let store = Arc::new(MemoryStore::default());
    let broker = Broker::recover(BrokerSettings::default(), store, None, &[], Box::new(drop));
    let mut rig = Rig::new(Version::V5);
    rig.endpoint = Endpoint::new(&broker.unwrap(), &MqttSettings::default());
    rig.check(&[("connect keep; sub t@1", "connack, suback 1"), ("p: ping", "p: pingresp")]);
    let packet = script::encode(Version::V5, "", "pub t x*3000000 qos=1");
    let heard = String::from_iter(packet.chunks(100_000).map(|piece| {
        rig.connection("p").feed(piece);
        rig.settle()
    }));
    assert_eq!(heard, "t (3000000 bytes) qos=1 id=1 | p: puback 1");
    rig.check(&[
        ("unsub t", "unsuback"),
        ("drop", ""),
        ("a2: connect keep", "a2: connack present, t (3000000 bytes) qos=1 id=1 dup"),
    ]);
}

#[test]
fn an_upload_that_stalls_is_dropped() {
    let mut rig = Rig::new(Version::V311);
    rig.check(&[("sub t", "suback 0")]);
    rig.connection("a").feed(&script::encode(Version::V311, "", "pub t x*3000000")[..2_000_000]);
    assert_eq!(rig.settle(), "");
    rig.check(&[("wait 29999", ""), ("wait 1", "closed"), ("depth", "")]);
}

/// MQTT 3.1.1: 3.9.3-1 3.9.3-2 4.7.3-3. MQTT 5: 4.7.3-3.
#[test]
fn counts_and_names_are_capped() {
    let filters = |count: usize| Vec::from_iter((0..count).map(|it| format!("t{it}"))).join(" ");
    check_5(&[
        (&format!("pub t x qos=1{}", " user=a:b".repeat(1000)), "puback 1"),
        (&format!("b: pub t x{}", " user=a:b".repeat(1001)), "b: disconnect 0x97, closed"),
        (
            &format!("c: pub t x{}", format!(" user=a:{}", "x".repeat(60_000)).repeat(5)),
            "c: disconnect 0x97, closed",
        ),
        (&format!("d: sub {}", filters(10_001)), "d: disconnect 0x97, closed"),
        (&format!("sub {}", filters(10_000)), &format!("suback{}", " 0".repeat(10_000))),
        ("sub t0 more", "suback 0 97"),
        ("pub x*1024 x qos=1; pub x*1025 x qos=1", "puback 1, puback 1 0x90"),
    ]);
    Rig::new(Version::V311)
        .check(&[("sub x*1025 t", "suback 80 0"), ("pub x*1025 x qos=1", "closed")]);
}

#[test]
fn retained_messages_and_wills_have_a_budget() {
    let settings = BrokerSettings { memory_limit_bytes: 1 << 20, ..Default::default() };
    Rig::with(Version::V5, "", settings).check(&[
        ("pub 1 x*262000 retain qos=1; pub 2 x*1000 retain qos=1", "puback 1, puback 1 0x97"),
        ("b: connect will=w", "b: connack 0x97, closed"),
        ("pub 1 - retain; pub 2 x*1000 retain qos=1", "puback 1"),
    ]);
}

#[test]
fn a_session_resumes_with_its_messages_when_no_more_addresses_fit() {
    let mut rig = Rig::new(Version::V5);
    rig.check(&[
        ("connect keep; sub t/#@1; disconnect", "connack, suback 1, closed"),
        ("p: pub t/1 x qos=1", "p: puback 1"),
    ]);
    let mut client = rig.endpoint.broker.connect(String::new());
    let route = |it: u32| client.route(&Destination::multicast(&it.to_string())).ok();
    let _in_use = Vec::from_iter((0..).map_while(route));
    rig.check(&[
        ("a2: connect keep", "a2: connack present, t/1 x qos=1 id=1"),
        ("a2: sub u/#@1", "a2: suback 97"),
    ]);
}

#[test]
fn a_repeat_that_waits_behind_another_message_goes_with_its_release() {
    tight(Version::V311, WhenFull::Wait).check(&[
        ("b: sub u", "b: suback 0"),
        ("p: pub u x qos=2 id=7; pub t 1 qos=1; pub u x qos=2 id=7 dup", "b: u x | p: pubrec 7"),
        ("p: pubrel 7", "p: pubcomp 7"),
        ("a2: connect keep", "a2: connack present, t (17000 bytes), t 1 qos=1 id=1 | p: puback 1"),
    ]);
}

#[test]
fn retained_messages_that_a_client_has_yet_to_read_are_capped() {
    let settings = BrokerSettings { memory_limit_bytes: 1 << 20, ..Default::default() };
    let copies = ["t (200000 bytes) retain"; 3].join(", ");
    Rig::with(Version::V5, "", settings).check(&[
        ("p: pub t x*200000 retain", ""),
        ("sub # # + t #", &format!("suback 0 0 0 97 97, {copies}")),
        ("sub t", "suback 0, t (200000 bytes) retain"),
    ]);
}

#[test]
fn unacknowledged_payloads_are_capped() {
    let mut rig = Rig::new(Version::V311);
    rig.check(&[("sub t@1", "suback 1")]);
    let heard = rig.step(&format!("p: {}", ["pub t x*1000000 qos=1"; 19].join("; ")));
    assert_eq!(heard.matches("(1000000 bytes)").count(), 17);
    rig.check(&[("puback 1", "t (1000000 bytes) qos=1 id=18")]);
}

#[test]
fn absent_sessions_are_capped_and_may_still_return() {
    let store = Arc::new(MemoryStore::default());
    let broker =
        Broker::recover(BrokerSettings::default(), store, None, &[], Box::new(drop)).unwrap();
    for number in 0..100_000 {
        let mut client = broker.connect(String::new());
        client.identify(&number.to_string(), None, Label::default()).unwrap();
        client.open_session(SessionTerms { expiry_ms: u64::MAX, ..Default::default() }).unwrap();
    }
    let mut rig = Rig::new(Version::V5);
    rig.endpoint = Endpoint::new(&broker, &MqttSettings::default());
    rig.check(&[
        ("connect keep", "connack 0x97, closed"),
        ("b: connect", "b: connack"),
        ("c: connect keep as=7", "c: connack present"),
    ]);
}
