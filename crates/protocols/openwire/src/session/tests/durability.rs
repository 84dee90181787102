//! Answers that wait for the journal.

use std::sync::Arc;

use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::{Journal, JournalSettings};

use super::Rig;

fn on(disk: &SimulatedDisk) -> Rig {
    let segment_bytes = JournalSettings::MIN_SEGMENT_BYTES;
    let settings = JournalSettings { segment_bytes, ..JournalSettings::new("") };
    let journal = Journal::open_stepped(Arc::new(disk.clone()), &settings).unwrap();
    Rig::on(Arc::new(journal), Default::default())
}

#[test]
fn answer_follows_the_sync() {
    let cases = [
        ("send? 2 durable queue=R; send? 3 queue=R", "ok m2, ok m3"),
        ("send 2 durable queue=R; close?", "ok close"),
        ("begin 1; send 2 durable queue=R tx=1; commit? 1", "ok commit"),
        ("begin 1; ack 1 tx=1; commit? 1", "ok commit"),
        ("ack? 1", "ok ack"),
        ("ack 1; unsubscribe?", "ok unsubscribe"),
    ];
    for (request, answer) in cases {
        on(&SimulatedDisk::default()).check(&[
            ("send? 1 durable", "ok m1"),
            ("consume", "m1"),
            ("hold-syncs", ""),
            (request, ""),
            ("sync", answer),
        ]);
    }
}

#[test]
fn failed_store_answers_nothing_and_closes_the_connection() {
    for request in ["send? 2 durable", "begin 1; send 2 durable tx=1; commit? 1"] {
        let disk = SimulatedDisk::default();
        let mut rig = on(&disk);
        rig.check(&[("send? 1 durable", "ok m1")]);
        disk.fail_after(0);
        rig.check(&[(request, "")]);
        assert!(rig.halts.try_recv().is_ok());
        rig.check(&[
            ("send? 3 durable", "closed Halted"),
            ("b: consume? queue=R", "b: closed Halted"),
        ]);
    }
}
