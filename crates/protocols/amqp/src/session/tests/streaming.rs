use ferrymq_protocol::LARGE_BODY_BYTES;
use ferrymq_transport::{Session, Status};

use super::rig::Rig;
use super::script::{frame, value_section};
use crate::codec::{Binary, Transfer};

const LINKS: (&str, &str) = ("sender 0 q; receiver 1 q settled; credit 1 9", "attach attach");

fn send(rig: &mut Rig, transfer: Transfer<'_>, message: &[u8], payload_bytes: usize) -> String {
    let (wire, script) = rig.peer("a");
    wire.input.extend(script.transfer(transfer, message, payload_bytes));
    rig.settle()
}

/// Every kind of section, none in its shortest form, and the body twice.
fn whole_message(body_bytes: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let body: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(body_bytes).collect();
    let data = [&b"\0\x53\x75\xb0"[..], &(body_bytes as u32).to_be_bytes(), &body].concat();
    let map = |section: u8| {
        [&[0, 0x53, section][..], b"\xd1\0\0\0\x0c\0\0\0\x02\xa3\x01k\x71\0\0\0\x01"].concat()
    };
    let properties = b"\0\xa3\x14amqp:properties:list\xd0\0\0\0\x06\0\0\0\x02\x44\x40";
    [
        &b"\0\x53\x70\xc0\x02\x01\x41"[..],
        &map(0x72),
        properties,
        &map(0x74),
        &data,
        &data,
        &map(0x78),
    ]
    .concat()
}

#[test]
fn a_message_of_any_size_passes_byte_for_byte() {
    for (body_bytes, payload_bytes) in
        [(0, 1), (300, 7), (LARGE_BODY_BYTES / 2, 70_000), (LARGE_BODY_BYTES + 1, 99_999)]
    {
        for mut rig in [Rig::with(""), Rig::with_journal("")] {
            let message = whole_message(body_bytes);
            rig.check(&[LINKS]);
            let heard = send(&mut rig, Transfer::default(), &message, payload_bytes);
            assert!(["ok:0 other", "other ok:0"].contains(&&*heard), "{heard}");
            assert!(rig.peer("a").1.messages == [message], "{body_bytes} bytes");
        }
    }
}

#[test]
fn a_large_message_is_never_held_whole() {
    let mut rig = Rig::with_journal("");
    rig.check(&[("sender 0 q", "attach")]);
    assert_eq!(send(&mut rig, Transfer::default(), &whole_message(4 << 20), 100_000), "ok:0");
    assert!(rig.broker.memory_used_bytes() < 16 << 10);
    rig.peer("a").1.is_deaf = true;
    rig.step("receiver 1 q; credit 1 1");
    assert!(bytes::Buf::remaining(&rig.peer("a").0.output) < 1 << 20);
}

#[test]
fn an_aborted_delivery_leaves_nothing_and_the_link_goes_on() {
    for body_bytes in [10, LARGE_BODY_BYTES] {
        let mut rig = Rig::with_journal("");
        rig.check(&[LINKS]);
        assert_eq!(
            send(
                &mut rig,
                Transfer { more: true, ..Transfer::default() },
                &whole_message(body_bytes),
                100_000
            ),
            ""
        );
        rig.peer("a").0.input.extend(frame(
            0,
            &Transfer { aborted: true, ..Transfer::default() },
            b"junk",
        ));
        rig.check(&[("send 0 next", "ok:1 next")]);
    }
}

#[test]
fn deliveries_of_two_links_may_be_interleaved() {
    let mut rig = Rig::with("");
    rig.check(&[LINKS, ("sender 2 q", "attach")]);
    let message = value_section(&"first");
    assert_eq!(
        send(&mut rig, Transfer { more: true, ..Transfer::default() }, &message[..6], 99),
        ""
    );
    rig.check(&[("send 2 second", "ok:1 second")]);
    rig.peer("a").0.input.extend(frame(0, &Transfer::default(), &message[6..]));
    assert_eq!(rig.settle(), "ok:0 first");
}

#[test]
fn a_message_that_is_too_large_or_stalls_ends_only_its_link() {
    let mut rig = Rig::with_journal("wireFormat.maxFrameSize=3mb");
    rig.check(&[LINKS]);
    assert_eq!(
        send(&mut rig, Transfer::default(), &whole_message(2 << 20), 100_000),
        "unlink(message-size-exceeded)"
    );
    rig.check(&[("unlink 0; sender 0 q", "attach")]);
    send(
        &mut rig,
        Transfer { more: true, ..Transfer::default() },
        &whole_message(1 << 20),
        100_000,
    );
    rig.check(&[
        ("wait 30000", "unlink(resource-limit-exceeded)"),
        ("sender 2 q; send 2 next", "attach ok:2 next"),
    ]);
}

#[test]
fn a_large_message_with_a_huge_head_or_a_short_body_is_rejected() {
    let mut rig = Rig::with_journal("");
    rig.check(&[LINKS]);
    let mut huge_head = value_section(&Binary(&vec![0; 2 << 20]));
    let cut_short = huge_head[..huge_head.len() - 1].to_vec();
    huge_head[2] = 0x74;
    assert_eq!(
        send(&mut rig, Transfer::default(), &huge_head, 100_000),
        "rejected:0(resource-limit-exceeded)"
    );
    assert_eq!(
        send(&mut rig, Transfer::default(), &cut_short, 100_000),
        "rejected:1(decode-error)"
    );
}

#[test]
fn unfinished_and_parked_messages_are_bounded() {
    let mut rig = Rig::with("");
    let start = value_section(&Binary(&vec![0; 1_000_000]));
    for handle in 0..34 {
        rig.step(&format!("sender {handle} q"));
        send(&mut rig, Transfer { handle, more: true, ..Transfer::default() }, &start, 100_000);
    }
    rig.peer("a").0.input.extend(frame(0, &Transfer { handle: 33, ..Transfer::default() }, b""));
    assert_eq!(rig.settle(), "rejected:33(resource-limit-exceeded)");

    // Small messages open each session's window wide.
    rig.step("b> sender 0 full; sender 1 other");
    rig.step(&format!("b> {}", ["send 1 m settled"; 20].join("; ")));
    (0..35).for_each(|_| drop(rig.step("b> send 0 m kib=1000 settled")));
    assert_eq!(rig.peer("b").0.session.status(), Status::Paused);
    assert_eq!(rig.step("c> receiver 0 full settled; credit 0 99").matches(" m").count(), 35);
}

#[test]
fn without_a_disk_interleaved_large_messages_pass_or_are_refused_and_never_hang() {
    for (limit_bytes, expected) in
        [(64 << 20, "ok:1"), (8 << 20, "rejected:1(resource-limit-exceeded)")]
    {
        let mut rig = Rig::changed("", |it| it.memory_limit_bytes = limit_bytes);
        rig.check(&[("sender 0 q; sender 1 other", "attach attach")]);
        let message = whole_message(800_000);
        send(&mut rig, Transfer { more: true, ..Transfer::default() }, &message, 100_000);
        assert_eq!(
            send(&mut rig, Transfer { handle: 1, ..Transfer::default() }, &message, 100_000),
            expected
        );
        rig.peer("a").0.input.extend(frame(0, &Transfer::default(), b""));
        assert_eq!(rig.settle(), "ok:0");
    }
}

#[test]
fn the_sections_behind_a_large_body_must_be_whole() {
    let mut rig = Rig::with_journal("");
    rig.check(&[("sender 0 q", "attach")]);
    for (id, junk) in
        [&b"\0\x53\x75\xb0\xff\xff\xff\xff"[..], b"\0\x53", b"junk"].into_iter().enumerate()
    {
        let message = [&whole_message(1 << 20), junk].concat();
        assert_eq!(
            send(&mut rig, Transfer::default(), &message, 100_000),
            format!("rejected:{id}(decode-error)")
        );
    }
}
