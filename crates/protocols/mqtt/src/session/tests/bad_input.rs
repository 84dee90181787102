//! Packets that are malformed, split or damaged at random.

use super::{Rig, check, check_5, script};
use crate::codec::Version;

const CONVERSATION: &str = "connect keep login will=w will.qos=1 will.user=a:b alive=60; \
    sub t/#@2 $share/g/s@1 tag=200; pub t/1 x*200 qos=2 retain user=a:b ttl=60 alias=1; pubrel 1; \
    pub s y; ping; unsub t/#; disconnect";

fn conversation(version: Version) -> Vec<u8> {
    CONVERSATION.split("; ").flat_map(|it| script::encode(version, "a", it)).collect()
}

/// MQTT 3.1.1: 1.5.3-1 1.5.3-2 2.2.2-1 2.2.2-2 2.3.1-1 3.1.0-2 3.3.1-2 3.3.1-4 3.3.2-1 3.3.2-2
/// 3.6.1-1 3.8.1-1 3.8.3-1 3.8.3-3 3.8.3-4 3.10.1-1 3.10.3-1 3.10.3-2 3.14.1-1 4.7.1-1 4.7.3-2
/// 4.8.0-1. MQTT 5: 1.5.4-1 1.5.4-2 2.1.3-1 2.2.1-3 3.1.0-2 3.2.0-2 3.3.1-2 3.3.1-4 3.3.2-1 3.3.2-2
/// 3.6.1-1 3.8.1-1 3.8.3-1 3.8.3-2 3.8.3-5 3.10.1-1 3.10.3-1 3.10.3-2 3.14.1-1 3.14.2-1 3.14.2-2
/// 3.14.4-1 3.14.4-2 4.7.0-1 4.7.3-2 4.13.1-1 4.13.2-1.
#[test]
fn a_bad_packet_closes_its_connection_and_no_other() {
    for (packet, code) in [
        ("connect", "0x82"),
        ("hex 20 02 00 00", "0x82"),
        ("hex f0 00", "0x82"),
        ("hex 00 00", "0x81"),
        ("hex 30 ff ff ff ff", "0x81"),
        ("hex 30 04 00 05 61 00", "0x81"),
        ("hex 30 06 00 03 ed a0 80 00", "0x81"),
        ("pub a\0b x", "0x81"),
        ("sub a\0b", "0x81"),
        ("unsub a\0b", "0x81"),
        ("pub - x", "0x82"),
        ("pub a/+ x", "0x90"),
        ("pub # x", "0x90"),
        ("pub t x qos=3", "0x81"),
        ("pub t x dup", "0x81"),
        ("pub t x qos=1 id=0", "0x82"),
        ("hex 41 02 00 01", "0x81"),
        ("hex 60 02 00 01", "0x81"),
        ("hex 80 07 00 01 00 00 01 61 00", "0x81"),
        ("hex a0 06 00 01 00 00 01 61", "0x81"),
        ("hex e1 00", "0x81"),
        ("hex c0 01 00", "0x81"),
        ("sub", "0x82"),
        ("unsub", "0x82"),
        ("sub t@3", "0x82"),
        ("sub t@40", "0x81"),
    ] {
        for (version, end) in
            [(Version::V311, String::new()), (Version::V5, format!("disconnect {code}, "))]
        {
            Rig::new(version).check(&[
                ("b: sub w", "b: suback 0"),
                ("connect will=w", "connack"),
                (packet, &format!("{end}closed | b: w gone")),
            ]);
        }
    }
    for packet in ["sub a#", "unsub a+", "sub -", "sub t@4"] {
        Rig::new(Version::V311).check(&[(packet, "closed")]);
    }
}

/// MQTT 5: 1.5.5-1 1.5.7-1 3.3.2-13 3.3.2-14 3.3.2-19 3.3.4-6 3.8.3-4.
#[test]
fn bad_properties_and_options_have_their_reason_codes() {
    for (packet, code) in [
        ("hex c0 80 00", "0x81"),
        ("hex 30 05 00 01 61 80 00", "0x81"),
        ("hex 30 05 00 01 61 01 7f", "0x81"),
        ("pub t x tag=1", "0x81"),
        ("pub t x user=a:\0", "0x81"),
        ("pub t x type=\0", "0x81"),
        ("pub t x reply=\0", "0x81"),
        ("pub t x reply=a/#", "0x82"),
        ("pub t x ttl=1 ttl=1", "0x82"),
        ("pub t x utf8=2", "0x82"),
        ("sub t tag=0", "0x82"),
        ("sub t@30", "0x82"),
        ("sub $share/g/t@4", "0x82"),
    ] {
        check_5(&[(packet, &format!("disconnect {code}, closed"))]);
    }
}

/// MQTT 3.1.1: 3.1.0-1 3.1.2-1 3.1.2-3 3.1.2-9 3.1.2-11 3.1.2-13 3.1.2-14 3.1.2-15 3.1.2-18
/// 3.1.2-19 3.1.2-20 3.1.2-21 3.1.2-22 3.1.3-4 3.1.3-10 3.1.3-11 3.1.4-1 3.2.2-6. MQTT 5: 3.1.0-1
/// 3.1.2-1 3.1.2-3 3.1.2-9 3.1.2-11 3.1.2-12 3.1.2-13 3.1.2-16 3.1.2-17 3.1.2-18 3.1.2-19 3.1.3-4
/// 3.1.3-11 3.1.3-12 3.1.4-1.
#[test]
fn a_bad_connect_is_refused() {
    check(&[
        ("raw: ping", "raw: closed"),
        ("raw2: hex 10 07 00 04 4d 51 58 58 04", "raw2: closed"),
    ]);
    let cases = [
        "flags=3",
        "flags=10",
        "flags=34",
        "flags=6",
        "flags=130",
        "flags=66",
        "login flags=2",
        "login flags=130",
        "will=w will.qos=3",
        "will=w flags=2",
        "will=\0",
        "as=\0",
        "login name=\0",
    ];
    for words in cases {
        Rig::new(Version::V311).check(&[(&format!("connect {words}"), "closed")]);
        check_5(&[(&format!("connect {words}"), "connack 0x81, closed")]);
    }
}

#[test]
fn packets_may_be_split_at_every_byte() {
    for version in [Version::V31, Version::V311, Version::V5] {
        let bytes = conversation(version);
        let answers = |cuts: &[usize]| {
            let (mut rig, mut from, mut heard) = (Rig::new(version), 0, String::new());
            for until in cuts.iter().copied().chain([bytes.len()]) {
                rig.connection("a").feed(&bytes[std::mem::replace(&mut from, until)..until]);
                heard += &(rig.settle() + ", ");
            }
            // Whether a delivery beats the end depends on the cut.
            let is_answer =
                |it: &&str| !it.is_empty() && !it.starts_with("t/1 ") && !it.starts_with("s ");
            Vec::from_iter(heard.split(", ").filter(is_answer)).join(", ")
        };
        let expected = "connack, suback 2 1, pubrec 1, pubcomp 1, pingresp, unsuback, closed";
        assert_eq!(answers(&Vec::from_iter(0..bytes.len())), expected);
        (0..bytes.len()).for_each(|cut| assert_eq!(answers(&[cut]), expected, "cut at {cut}"));
    }
}

/// `FERRYMQ_FUZZ_ROUNDS` makes a longer run of it.
#[test]
fn damaged_conversations_harm_no_other_client() {
    let rounds = std::env::var("FERRYMQ_FUZZ_ROUNDS").map_or(1000, |it| it.parse().unwrap());
    for version in [Version::V31, Version::V311, Version::V5] {
        let (mut rig, whole) = (Rig::new(version), conversation(version));
        rig.check(&[("z: sub #@0", "z: suback 0")]);
        for seed in 0..rounds {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.clone());
            for _ in 0..random.usize(1..4) {
                // A refusal is in the version that is asked for, which must be the one expected.
                let at = random.usize(13..bytes.len());
                match random.u8(..4) {
                    0 => bytes[at] = random.u8(..),
                    1 => bytes[at] ^= 1 << random.u8(..8),
                    2 => bytes.insert(at, random.u8(..)),
                    _ => drop(bytes.remove(at)),
                }
            }
            rig.connection("raw").feed(&bytes);
            rig.settle();
            rig.forget("raw");
            assert!(rig.step("z: ping").contains("pingresp"), "{version:?}, seed {seed}");
        }
    }
}
