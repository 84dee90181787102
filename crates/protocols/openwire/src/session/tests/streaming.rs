//! Large messages, which a broker with a journal never holds whole.

use std::sync::Arc;

use bytes::{Buf, Bytes};
use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings};

use super::super::uploading::MAX_WHOLE_CONTENT_BYTES;
use super::{Rig, script};
use crate::WireSettings;
use crate::codec::WireMessage;

const MIB: usize = 1 << 20;

fn rig(limit_bytes: Option<u64>) -> Rig {
    let settings =
        JournalSettings { segment_bytes: 1 << 20, limit_bytes, ..JournalSettings::new("") };
    let journal = Journal::open_stepped(Arc::new(SimulatedDisk::default()), &settings).unwrap();
    Rig::on(Arc::new(journal), WireSettings::default())
}

fn content(size_bytes: usize) -> Bytes {
    let period: Vec<u8> = (0..251).collect();
    Bytes::from(period.repeat(size_bytes / 251 + 1)).slice(..size_bytes)
}

/// The frame of a message that `a` has yet to write, and where its content starts.
fn frame(rig: &mut Rig, action: &str, size_bytes: usize) -> (Vec<u8>, usize) {
    let (peer, content) = (rig.peer("a"), content(size_bytes));
    peer.say(&WireMessage { content: Some(content.clone()), ..script::message(action) });
    let frame = peer.input.split().to_vec();
    let start = frame.windows(64).position(|it| *it == content[..64]).unwrap();
    (frame, start)
}

fn write(rig: &mut Rig, bytes: &[u8]) -> String {
    rig.peer("a").write(bytes);
    rig.settle()
}

#[test]
fn content_is_streamed_wherever_the_frame_is_cut() {
    let mut rig = rig(None);
    rig.check(&[("b: consume topic=T", "")]);
    for size_bytes in [MAX_WHOLE_CONTENT_BYTES as usize + 1, MIB + MIB / 4] {
        for place in 0.. {
            let (frame, start) = frame(&mut rig, "send 1 topic=T", size_bytes);
            let end = start + size_bytes;
            let near = [4, start, MIB + 1, start + MIB, end].map(|at| [at - 1, at, at + 1]);
            let mut cuts = near.into_iter().flatten().chain([frame.len() - 1]);
            let Some(cut) = cuts.nth(place) else {
                assert_eq!(write(&mut rig, &frame), "b: m1");
                break;
            };
            assert_eq!(write(&mut rig, &frame[..cut]), "");
            assert!(rig.peer("a").input.len() <= MIB);
            rig.peer("a").write(&frame[cut..]);
            rig.check(&[("send 2 topic=T", "b: m1, m2")]);
            assert!(rig.peer("b").contents[0] == content(size_bytes), "cut at {cut}");
            rig.peer("b").contents.clear();
        }
        rig.peer("b").contents.clear();
    }
}

#[test]
fn reading_pauses_while_the_disk_is_behind_and_the_peer_is_not_blamed() {
    let mut rig = rig(None);
    rig.check(&[
        ("hold-syncs", ""),
        ("send? 1 durable kib=12288", "paused"),
        ("wait 35000", "keep-alive, keep-alive, keep-alive"),
        ("sync", "reading, ok m1"),
    ]);
    assert!(rig.endpoint.broker.memory_used_bytes() < 4096);
}

#[test]
fn slow_reader_holds_little_and_later_frames_wait_their_turn() {
    let mut rig = rig(None);
    rig.check(&[
        ("consume; consume consumer=2 queue=R; stop-reading", ""),
        ("b: send 1 kib=4096; send 2 queue=R; send 3 kib=2048", ""),
        ("keep-alive?", ""),
    ]);
    assert!(rig.peer("a").output.remaining() < MIB);
    rig.check(&[("read", "m1, m2, keep-alive, m3")]);
}

#[test]
fn keep_alive_is_not_due_while_content_waits_for_the_disk() {
    rig(None).check(&[
        ("send? 1 durable kib=2048", "ok m1"),
        ("hold-syncs", ""),
        ("consume", ""),
        ("wait 25000", ""),
        ("sync", "m1"),
    ]);
}

#[test]
fn window_composite_and_transaction_count_and_carry_the_content() {
    let mut rig = rig(None);
    rig.check(&[
        ("produce window=1; begin 1; send 1 kib=2048 queue=Q,R tx=1; commit 1", "refund 2098176"),
        ("b: consume; consume consumer=2 queue=R", "b: m1, m1"),
    ]);
    assert!(rig.peer("b").contents.iter().all(|it| it.len() == 2 * MIB));
}

#[test]
fn refused_content_is_skipped_and_the_connection_goes_on() {
    rig(Some(4 << 20)).check(&[
        ("send? 1 kib=2048 tx=9; keep-alive?", "JMSException m1, keep-alive"),
        (
            "send? 2 kib=16384; keep-alive?",
            "paused, reading, ResourceAllocationException m2, keep-alive",
        ),
        ("depth Q", "0"),
    ]);
}

#[test]
fn upload_that_trickles_or_breaks_off_ends_the_connection() {
    // In the content, and in the fields after it.
    for missing_bytes in [MIB, 1] {
        let mut rig = rig(None);
        let (frame, _) = frame(&mut rig, "send 1", 3 * MIB);
        write(&mut rig, &frame[..frame.len() - missing_bytes - 1]);
        rig.step("wait 29000");
        write(&mut rig, &frame[frame.len() - missing_bytes - 1..][..1]);
        rig.check(&[("wait 1000", "closed Stalled")]);
    }
    let mut rig = rig(None);
    let (frame, _) = frame(&mut rig, "send 1", 3 * MIB);
    write(&mut rig, &frame[..2 * MIB]);
    rig.check(&[("hang-up", "logged Truncated, finished"), ("depth Q", "0")]);
}

#[test]
fn content_with_a_false_length_ends_the_connection() {
    let to_the_end = |frame: &[u8], start: usize| (frame.len() - start) as i32;
    for excess in [Some(0), Some(1), Some(1 << 30), None] {
        let mut rig = rig(None);
        let (mut frame, start) = frame(&mut rig, "send 1", 2 * MIB);
        let length = excess.map_or(-1, |excess| to_the_end(&frame, start) + excess);
        frame[start - 4..start].copy_from_slice(&length.to_be_bytes());
        assert_eq!(write(&mut rig, &frame), "closed Malformed", "{length}");
        rig.check(&[("depth Q", "0")]);
    }
}
