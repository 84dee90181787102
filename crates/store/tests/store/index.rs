//! The index shortens a start, and the log can always do without it.

use std::sync::Arc;

use ferrymq_message::MessageId;
use ferrymq_store::data::{self, IndexState};
use ferrymq_store::disk::{Disk, SimulatedDisk};
use ferrymq_store::suite::{Fixture, binding, entry, key, message, whole};
use ferrymq_store::{Prepared, QueueId, Record, TransactionId};

use crate::{SEGMENT_BYTES, ids, open_stepped, pass_through};

const BUSY: QueueId = QueueId(1);
const KEPT: QueueId = QueueId(2);
const DEAD: QueueId = QueueId(3);

#[test]
fn start_reads_only_the_log_after_the_checkpoint() {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    store.commit(&[Record::Bound(binding(KEPT))]);
    (10..1000).for_each(|id| store.send(KEPT, id, 8000));
    journal.maintain().unwrap();
    store.send(KEPT, 1000, 10);
    store.commit(&[Record::Removed(KEPT, key(10))]);

    let before = disk.bytes_read();
    let (_, store) = open_stepped(&disk).unwrap();
    let read_bytes = (disk.bytes_read() - before) as u64;
    let header_bytes = 4096 * disk.contents().len() as u64;
    assert!(
        read_bytes < 5 * SEGMENT_BYTES + header_bytes,
        "{read_bytes} of {} bytes",
        disk.used_bytes()
    );
    assert_eq!(store.recovered.queues[0].backlogs[0].count, 990);
    assert_eq!(ids(&store, KEPT), Vec::from_iter(11..=1000));
}

/// Each kind of fact, stated in segments that have retired. Also returns an index of earlier on.
fn lived_in() -> (SimulatedDisk, Vec<u8>) {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    store.commit(&[BUSY, KEPT, DEAD].map(|queue| Record::Bound(binding(queue))));
    (10..15).for_each(|id| store.send(KEPT, id, 500));
    let [prepared, committed, open] = [20, 21, 22].map(|id| {
        let (transaction, body) = (TransactionId(id - 15), message(id, 500));
        let staged = Record::Staged(transaction, KEPT, entry(0, id, &body));
        store.commit(&[Record::Stored(MessageId(id), &body), staged]);
        transaction
    });
    let consumed = vec![(KEPT, key(13))];
    store.commit(&[Record::Prepared(Prepared {
        transaction: prepared,
        name: "x".into(),
        consumed,
    })]);
    pass_through(&journal, &store, BUSY, 100..200);
    store.commit(&[
        Record::Committed(committed, vec![(KEPT, 50)]),
        Record::Redelivered { queue: KEPT, key: key(10), delivery_count: 4 },
        Record::Removed(KEPT, key(11)),
        Record::Enqueued(DEAD, entry(1, 11, &message(11, 500))),
        Record::Removed(KEPT, key(12)),
    ]);
    let mut earlier = Vec::new();
    for id in 200..300 {
        let before = disk.contents();
        pass_through(&journal, &store, BUSY, id..id + 1);
        if before.keys().any(|it| it.ends_with(".seg") && disk.open(it).is_err()) {
            earlier = if earlier.is_empty() { before["index"].clone() } else { earlier };
        }
    }
    store.commit(&[Record::RolledBack(open)]);
    assert!(disk.open("0000000009.seg").is_err());
    (disk, earlier)
}

fn check_whole(store: &Fixture) {
    let kept = store.backlog(KEPT);
    let kept = kept.iter().map(|(it, _)| (it.key.position(), it.message.0, it.delivery_count));
    assert_eq!(Vec::from_iter(kept), [(10, 10, 4), (13, 13, 0), (14, 14, 0), (50, 21, 0)]);
    assert_eq!((store.places(DEAD), store.places(BUSY)), (vec![(1, 11)], vec![]));
    assert_eq!((store.recovered.highest_id, store.recovered.queues.len()), (299, 3));
    let [prepared] = &store.recovered.prepared[..] else { panic!("one was prepared") };
    assert_eq!((prepared.staged.len(), prepared.consumed.len()), (1, 1));
    store.commit(&[Record::Committed(prepared.transaction, vec![(KEPT, 60)])]);
    assert_eq!(store.backlog(KEPT)[4].1, message(20, 500));
}

#[test]
fn unusable_index_is_rebuilt_with_every_kind_of_fact() {
    let foreign = lived_in().0.contents().remove("index").unwrap();
    for case in ["whole", "lost", "empty", "cut", "heads", "nodes", "foreign", "outdated"] {
        let (disk, earlier) = lived_in();
        disk.tamper("index", |index| match case {
            "empty" => index.clear(),
            "cut" => index.truncate(index.len() - 512),
            "heads" => index[..8192].fill(7),
            "nodes" => {
                let last_block = index.len() - 512;
                index[8192..last_block].fill(7)
            }
            "foreign" => index.clone_from(&foreign),
            "outdated" => *index = earlier,
            _ => {}
        });
        if case == "lost" {
            disk.remove("index").unwrap();
        }
        let verify = || data::verify_on(Arc::new(disk.clone())).unwrap();
        assert!(verify().damage.is_empty(), "{case}");
        let is_damaged = matches!(verify().index, IndexState::Damaged { .. });
        assert_eq!(is_damaged, ["empty", "cut", "heads", "nodes"].contains(&case), "{case}");
        check_whole(&open_stepped(&disk).expect(case).1);
        assert_eq!(verify().index, IndexState::Sound, "{case}");
    }
}

#[test]
fn index_damaged_while_in_use_stops_the_journal_until_it_is_rebuilt() {
    let (disk, _) = lived_in();
    let (_, store) = open_stepped(&disk).unwrap();
    disk.tamper("index", |index| index[8192..].fill(7));
    let error = store.read(whole(KEPT)).unwrap_err().to_string();
    assert!(
        error.contains("the next start rebuilds it") && store.lost.try_recv().is_ok(),
        "{error}"
    );
    check_whole(&open_stepped(&disk).unwrap().1);
}
