//! A full disk and the size limit hold producers back, and never consumers.

use std::ops::Range;
use std::sync::Arc;

use ferrymq_message::MessageId;
use ferrymq_store::disk::{Disk, SimulatedDisk};
use ferrymq_store::suite::{Fixture, binding, entry, key, message};
use ferrymq_store::{Fullness, Journal, JournalSettings, QueueId, Record, Store};

use crate::{SEGMENT_BYTES, ids, open_stepped, open_with, small_segments};

const QUEUE: QueueId = QueueId(1);
const FORGOTTEN: QueueId = QueueId(2);

/// Sends as a producer that heeds the store does.
fn fill(journal: &Journal, store: &Fixture, from: u64, body_bytes: usize) -> Range<u64> {
    let is_refused = |id: &u64| {
        store.send(QUEUE, *id, body_bytes);
        journal.maintain().unwrap();
        journal.fullness().is_some()
    };
    from..(from..from + 5000).find(is_refused).expect("it fills up") + 1
}

fn consume(journal: &Journal, store: &Fixture, ids: Range<u64>) {
    for id in ids {
        store.commit(&[Record::Removed(QUEUE, key(id))]);
        journal.maintain().unwrap();
    }
}

fn small_disk() -> SimulatedDisk {
    let disk = SimulatedDisk::default();
    disk.set_capacity(Some(30 * SEGMENT_BYTES as usize));
    let bindings = [QUEUE, FORGOTTEN].map(|queue| Record::Bound(binding(queue)));
    open_stepped(&disk).unwrap().1.commit(&bindings);
    disk
}

#[test]
fn consumers_drain_a_full_disk_and_producers_resume() {
    let disk = small_disk();
    let (journal, store) = open_stepped(&disk).unwrap();
    for round in 1..=3 {
        let sent = fill(&journal, &store, round * 10_000, 2000);
        assert_eq!(journal.fullness(), Some(Fullness::DiskFull));
        assert!(sent.end - sent.start > 400, "{sent:?}");
        assert_eq!(ids(&store, QUEUE), Vec::from_iter(sent.clone()));
        consume(&journal, &store, sent);
        assert_eq!(journal.fullness(), None);
    }
}

#[test]
fn full_disk_drains_behind_a_backlog_that_stays() {
    let disk = small_disk();
    let (journal, store) = open_stepped(&disk).unwrap();
    (10..310).for_each(|id| store.send(FORGOTTEN, id, 4000));
    let sent = fill(&journal, &store, 1000, 200);
    consume(&journal, &store, sent);
    assert_eq!((journal.fullness(), ids(&store, FORGOTTEN).len()), (None, 300));
}

#[test]
fn producers_resume_when_the_disk_has_room_again() {
    let disk = small_disk();
    let (journal, store) = open_stepped(&disk).unwrap();
    fill(&journal, &store, 10, 2000);
    disk.set_capacity(None);
    journal.maintain().unwrap();
    assert_eq!(journal.fullness(), None);
}

#[test]
fn start_needs_no_room() {
    let sizes = [500, 2000, 3000, 9000];
    for (body_bytes, keeps_index) in sizes.into_iter().flat_map(|it| [(it, true), (it, false)]) {
        let disk = small_disk();
        let (journal, store) = open_stepped(&disk).unwrap();
        let sent = fill(&journal, &store, 10, body_bytes);
        drop((journal, store));
        if !keeps_index {
            disk.tamper("index", |index| index.fill(0));
        }
        disk.set_capacity(Some(disk.used_bytes()));

        let (journal, store) = open_stepped(&disk).unwrap();
        journal.maintain().unwrap();
        assert_eq!(journal.fullness(), Some(Fullness::DiskFull));
        assert_eq!(ids(&store, QUEUE), Vec::from_iter(sent.clone()));
        consume(&journal, &store, sent);
        assert_eq!(journal.fullness(), None);
    }
}

#[test]
fn limit_holds_producers_back_until_consumers_make_room() {
    // Two of the larger fill a segment, and leave a third of it unused.
    for body_bytes in [2000, 21_000] {
        let (disk, limit_bytes) = (SimulatedDisk::default(), 20 * SEGMENT_BYTES);
        let settings = JournalSettings { limit_bytes: Some(limit_bytes), ..small_segments("") };
        let (journal, store) = open_with(&disk, &settings).unwrap();
        store.commit(&[Record::Bound(binding(QUEUE))]);
        // Copying round and round would never return.
        disk.fail_after(50_000);
        let sent = fill(&journal, &store, 10, body_bytes);
        assert_eq!(journal.fullness(), Some(Fullness::AtLimit { limit_bytes }));
        assert!(journal.usage_bytes().0 <= limit_bytes + 2 * SEGMENT_BYTES);
        consume(&journal, &store, sent.start..sent.end / 2 + 5);
        assert_eq!(journal.fullness(), None);
    }
}

#[test]
fn disk_without_room_for_a_second_segment_holds_back_a_producer_that_awaits_no_confirm() {
    for body_bytes in [2000, 900_000] {
        let disk = SimulatedDisk::default();
        disk.set_capacity(Some(6 << 20));
        let settings = JournalSettings { segment_bytes: 8 << 20, ..JournalSettings::new("") };
        let journal = Arc::new(Journal::open_on(Arc::new(disk), &settings).unwrap());
        let store = Fixture::recover(journal.clone());
        store.commit(&[Record::Bound(binding(QUEUE))]);
        store.send(QUEUE, 9, 200_000);
        let mut sent = 9..10;
        loop {
            match journal.fullness() {
                Some(Fullness::DiskFull) => break,
                Some(_) => std::thread::yield_now(),
                None => {
                    let (id, body) = (sent.end, message(sent.end, body_bytes));
                    let entry = Record::Enqueued(QUEUE, entry(id, id, &body));
                    let batch = [Record::Stored(MessageId(id), &body), entry];
                    journal.append(store.recovered.term, &batch, None).unwrap();
                    sent.end += 1;
                }
            }
        }
        assert_eq!(ids(&store, QUEUE), Vec::from_iter(sent.clone()));
        sent.for_each(|id| store.commit(&[Record::Removed(QUEUE, key(id))]));
    }
}

/// Each acknowledgement takes a block, which is several times what its message frees.
fn drain_small_messages(has_threads: bool) {
    let disk = SimulatedDisk::default();
    disk.set_capacity(Some(40 * SEGMENT_BYTES as usize));
    let (mut journal, mut store) = open_stepped(&disk).unwrap();
    store.commit(&[Record::Bound(binding(QUEUE))]);
    let mut sent = 10..10;
    while journal.fullness().is_none() {
        for id in sent.end..sent.end + 50 {
            let body = message(id, 20);
            let entry = Record::Enqueued(QUEUE, entry(id, id, &body));
            journal
                .append(store.term(), &[Record::Stored(MessageId(id), &body), entry], None)
                .unwrap();
        }
        sent.end += 50;
        store.commit(&[]);
        journal.maintain().unwrap();
    }
    if has_threads {
        journal.close().unwrap();
        journal = Arc::new(Journal::open_on(Arc::new(disk), &small_segments("")).unwrap());
        store = Fixture::recover(journal.clone());
    }
    let consumed = sent.start..sent.start + 800;
    for id in consumed.clone() {
        store.commit(&[Record::Removed(QUEUE, key(id))]);
        if !has_threads && id % 16 == 0 {
            journal.maintain().unwrap();
        }
    }
    assert_eq!(ids(&store, QUEUE), Vec::from_iter(consumed.end..sent.end));
}

#[test]
fn padding_of_acknowledgements_is_collected_on_a_full_disk() {
    drain_small_messages(false);
}

#[test]
fn acknowledgements_cannot_outrun_the_collector() {
    drain_small_messages(true);
}

#[test]
fn checkpoint_leaves_a_spare_that_is_becoming_a_segment() {
    let (disk, in_use) = (small_disk(), "0000000007.spare");
    let (journal, store) = open_stepped(&disk).unwrap();
    disk.create(in_use).unwrap();
    (10..30).for_each(|id| store.send(QUEUE, id, 4000));
    disk.set_capacity(Some(disk.used_bytes()));
    journal.maintain().unwrap();
    assert!(disk.contents().contains_key(in_use));
}

#[test]
fn empty_store_has_room_after_its_limit_is_lowered_below_a_segment() {
    let disk = SimulatedDisk::default();
    let settings = JournalSettings { segment_bytes: 1 << 20, ..JournalSettings::new("") };
    let (journal, store) = open_with(&disk, &settings).unwrap();
    store.commit(&[Record::Bound(binding(QUEUE))]);
    crate::pass_through(&journal, &store, QUEUE, 10..150);
    assert!(disk.contents().contains_key("0000000002.seg"));

    let lowered = JournalSettings { limit_bytes: Some(8 * SEGMENT_BYTES), ..settings };
    let (journal, store) = open_with(&disk, &lowered).unwrap();
    // The second round is in the segment that had been prepared at the old size.
    for round in 1..=2 {
        journal.maintain().unwrap();
        assert_eq!(journal.fullness(), None);
        consume(&journal, &store, fill(&journal, &store, round * 1000, 4000));
    }
    assert_eq!(journal.fullness(), None);
}
