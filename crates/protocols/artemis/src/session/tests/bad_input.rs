use ferrymq_broker::BrokerSettings;

use super::rig::{Rig, check};
use super::script::{CHANNEL, encode};
use crate::codec::{head, kind, packet};

const TOUR: &str = "ping -1; session window=400; queue; consume; start; credit -1; ask 9; \
                    send a durable #1; large; chunk x*9; last y; force 0; ack a; stop; recover; \
                    commit; xa-start 1; xa-end 1; xa-prepare 1; close";

fn rig() -> Rig {
    Rig::new(BrokerSettings::default())
}

#[test]
fn packets_may_be_cut_at_every_byte() {
    let mut whole = rig();
    let one_by_one: Vec<String> =
        TOUR.split("; ").map(|it| whole.take_step(&format!("c: {it}"))).collect();
    let expected =
        one_by_one.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", ");
    assert!(expected.contains("chunk 10, marker 0") && expected.contains("xa 3"), "{expected}");
    let mut cut = rig();
    cut.read_bytes = 1;
    let heard = TOUR.split("; ").map(|it| cut.take_step(&format!("c: {it}")));
    assert_eq!(heard.filter(|it| !it.is_empty()).collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn damaged_packets_close_only_their_own_connection() {
    let sound: Vec<u8> = TOUR.split("; ").flat_map(|it| encode(it, &Vec::new())).collect();
    let (mut rig, mut random) = (rig(), fastrand::Rng::with_seed(5));
    for _ in 0..1500 {
        let mut damaged = sound.clone();
        for _ in 0..random.usize(1..4) {
            damaged[random.usize(..sound.len())] = random.choice([0, 1, 0x7f, 0xff, 71]).unwrap();
        }
        rig.feed("c", &damaged);
        rig.take_step("c: break");
    }
    rig.check(&[("d: session; send a #1", "version 136, ok #1")]);
}

#[test]
fn each_fault_says_what_is_wrong() {
    let huge = |channel| head(200 << 20, kind::SEND, channel).to_vec();
    for (bytes, expected) in [
        (
            vec![0; 13],
            "it sent something that is no packet: its length is less than that of a packet's head",
        ),
        (huge(1), "it sent a packet of 209715200 bytes before it had a session"),
        (huge(CHANNEL), "it sent a packet of 209715200 bytes, and the limit is 104857600"),
        (
            packet(kind::SEND, CHANNEL, |it| it.i32(99)),
            "its packet of type 71 is malformed: a field runs past its end",
        ),
        (
            packet(9, CHANNEL, |it| it),
            "its packet of type 9 is malformed: a session takes no packet of that type",
        ),
        (
            packet(kind::CREATE_QUEUE, 1, |it| it),
            "its packet of type 34 is malformed: it is of no type that comes without a session",
        ),
        (
            packet(kind::FEDERATION_CONNECT, 4, |it| it),
            "it wants to form a cluster or a federation, which is not supported yet",
        ),
    ] {
        let mut rig = rig();
        rig.take_step("c: session");
        assert_eq!(rig.feed("c", &bytes), format!("closed: {expected}"));
    }
}

#[test]
fn a_client_before_2_0_and_a_second_session_on_one_channel_are_refused() {
    check(&[
        ("a: session version=128", "error 108"),
        ("b: session; session", "version 136, error 104"),
    ]);
}

#[test]
fn a_client_is_pinged_and_may_be_silent_for_its_own_ttl() {
    check(&[
        ("c: ping 10000", "ping"),
        ("wait 5", "ping"),
        ("wait 5", "closed: it sent nothing for 10000 ms"),
    ]);
}
