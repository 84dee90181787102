use super::rig::{Rig, check};
use super::script::{frame, value_section};
use crate::codec::{Attach, Encoded, Transfer};
use crate::hostile_values;
use crate::session::links::MAX_LINKS;

fn say(rig: &mut Rig, name: &str, bytes: &[u8]) -> String {
    rig.peer(name).0.input.extend_from_slice(bytes);
    rig.settle()
}

#[test]
fn another_protocol_gets_the_header_that_would_do() {
    for (bytes, cause) in [
        (&b"AMQP\0\0\x09\x01"[..], "use an AMQP 1.0 client"),
        (b"GET", "check the client's protocol"),
        (b"\x16\x03\x01", "TLS"),
    ] {
        let mut rig = Rig::with("");
        assert_eq!(say(&mut rig, "raw", bytes), "raw> sasl");
        assert!(rig.log("raw").contains(cause));
    }
}

#[test]
fn a_bad_frame_closes_its_connection_and_no_other() {
    let mut rig = Rig::with("maxFrameSize=1024");
    rig.check(&[("sender 0 q; send 0 kept", "attach ok:0")]);
    for (name, bytes, condition) in [
        ("b", &b"\0\0\x04\x01\x02\0\0\0"[..], "framing-error"),
        ("c", b"\0\0\0\x08\x01\0\0\0", "framing-error"),
        ("d", b"\0\0\0\x09\x02\0\0\0\x40", "decode-error"),
        ("e", b"\0\0\0\x0c\x02\0\0\0\0\x53\x12\x45", "decode-error"),
        ("f", b"\0\0\0\x0c\x02\0\0\x09\0\x53\x17\x45", "illegal-state"),
    ] {
        assert_eq!(say(&mut rig, name, bytes), format!("{name}> close({condition})"));
        assert_ne!(rig.log(name), "");
    }
    rig.check(&[("receiver 1 q; credit 1 1", "attach kept")]);
}

#[test]
fn a_breach_ends_no_more_than_it_must() {
    check(&[
        (
            "begin channel=1; sender 0 q channel=1; sender 0 q channel=1",
            "begin attach end(handle-in-use)",
        ),
        (
            "detach 0 channel=1; end channel=1; begin channel=1; detach 7 channel=1",
            "begin end(unattached-handle)",
        ),
        ("receiver 0 q; send 0 a", "attach unlink(illegal-state)"),
        ("send 0 b; unlink 0; sender 0 q; send 0 c", "attach ok:2"),
        ("begin", "close(illegal-state)"),
    ]);
}

#[test]
fn hostile_values_are_refused_in_a_message_and_in_a_performative() {
    for value in hostile_values() {
        let mut rig = Rig::with("");
        rig.check(&[("sender 0 q", "attach")]);
        for (id, section) in [(0, 0x77), (1, 0x74)] {
            let transfer = Transfer { delivery_id: Some(id), ..Transfer::default() };
            let message = [&[0, 0x53, section], &value[..]].concat();
            assert_eq!(
                say(&mut rig, "a", &frame(0, &transfer, &message)),
                format!("rejected:{id}(decode-error)")
            );
        }
        let mut attach = frame(
            0,
            &Attach { name: "n", handle: 1, source: Encoded::of(&value), ..Attach::default() },
            &[],
        );
        if value.len() == 5 {
            attach = [b"\0\0\0\x10\x02\0\0\0\0\x53\x12", &value[..]].concat();
        }
        assert_eq!(say(&mut rig, "a", &attach), "close(decode-error)");
    }
}

#[test]
fn a_message_of_another_format_or_with_sections_out_of_order_is_rejected() {
    let mut rig = Rig::with("");
    rig.check(&[("sender 0 q", "attach")]);
    for (id, format, message, condition) in [
        (0, 7, &value_section(&"a")[..], "not-implemented"),
        (1, 0, b"\0\x53\x73\x45\0\x53\x70\x45", "decode-error"),
        (2, 0, b"\0\x53\x77\x40\0\x53\x70\x45", "decode-error"),
        (3, 0, b"plain", "decode-error"),
    ] {
        let transfer =
            Transfer { delivery_id: Some(id), message_format: Some(format), ..Transfer::default() };
        assert_eq!(
            say(&mut rig, "a", &frame(0, &transfer, message)),
            format!("rejected:{id}({condition})")
        );
    }
}

#[test]
fn sessions_and_links_are_capped() {
    let mut rig = Rig::with("");
    let links: Vec<String> = (0..MAX_LINKS).map(|handle| format!("coordinator {handle}")).collect();
    assert_eq!(rig.step(&links.join("; ")).matches("attach").count(), MAX_LINKS);
    rig.check(&[
        (&format!("receiver {MAX_LINKS} q"), "refused unlink(resource-limit-exceeded)"),
        ("unlink 0; receiver 0 q", "unlink attach"),
        ("begin channel=1023", "begin"),
        ("begin channel=1024", "close(framing-error)"),
    ]);
}

#[test]
fn no_damage_to_a_conversation_brings_a_panic_or_leaves_memory_behind() {
    let commands = "header; open; begin; sender 0 t topic; receiver 1 t topic selector=JMSType='x'; \
        receiver 2 - dynamic; coordinator 3; credit 1 9 drain; declare 3; send 0 a txn type=x; \
        credit 1 9; send 0 b type=x settled; commit 3; unlink 2; end; close";
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1500 {
        let mut rig = Rig::with("");
        let script = &mut rig.peer("raw").1;
        let mut bytes: Vec<u8> =
            commands.split("; ").flat_map(|command| script.say(command)).collect();
        for _ in 0..random.usize(1..4) {
            let (at, other) = (random.usize(8..bytes.len()), random.usize(..bytes.len()));
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[other] };
        }
        rig.peer("raw").1.is_deaf = true;
        say(&mut rig, "raw", &bytes);
        rig.peers.clear();
        assert!(!rig.broker.queue_stats().is_empty() || rig.broker.memory_used_bytes() == 0);
    }
}

#[test]
fn thousands_of_links_may_end_at_once() {
    let mut rig = Rig::with("");
    rig.check(&[("begin channel=1", "begin")]);
    for handle in 0..4000 {
        rig.step(&format!("sender {handle} - dynamic"));
        rig.step(&format!("receiver {handle} $ channel=1"));
    }
    assert_eq!(rig.step("end").matches("unlink(resource-deleted)").count(), 4000);
}
