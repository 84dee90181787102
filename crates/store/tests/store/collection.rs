//! Disk use follows the live data.

use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::suite::{binding, key, message};
use ferrymq_store::{CollectionSettings, JournalSettings, QueueId, Record, TableId};

use crate::{SEGMENT_BYTES, ids, open_stepped, open_with, pass_through, small_segments};

const BUSY: QueueId = QueueId(1);
const FORGOTTEN: QueueId = QueueId(2);

fn disk_bytes(disk: &SimulatedDisk) -> u64 {
    disk.contents().values().map(|file| file.len() as u64).sum()
}

#[test]
fn consumed_segments_are_reused_and_definitions_outlive_them() {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    let row = Record::RowPut { table: TableId(1), key: "k".into(), value: "v".into() };
    store.commit(&[Record::Bound(binding(BUSY)), row]);
    pass_through(&journal, &store, BUSY, 10..1000);
    // Over 70 segments were filled. The count includes the spares and each rewrite of the index.
    assert!(disk.files_created() <= 15, "{} files were created", disk.files_created());

    let (_, store) = open_stepped(&disk).unwrap();
    assert_eq!(store.recovered.queues[0].binding, binding(BUSY));
    assert_eq!(store.rows(TableId(1), "", 9), [("k".into(), "v".into())]);
    assert_eq!(store.recovered.highest_id, 999);
}

#[test]
fn old_messages_do_not_pin_dead_ones() {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    store.commit(&[Record::Bound(binding(BUSY)), Record::Bound(binding(FORGOTTEN))]);
    for id in 10..2000 {
        if id % 100 == 0 {
            store.send(FORGOTTEN, id, 1000);
        } else {
            pass_through(&journal, &store, BUSY, id..id + 1);
        }
    }
    assert!(disk_bytes(&disk) <= 7 * SEGMENT_BYTES, "{} bytes are used", disk_bytes(&disk));

    let (_, store) = open_stepped(&disk).unwrap();
    let kept: Vec<_> = store.backlog(FORGOTTEN).into_iter().map(|(_, kept)| kept).collect();
    assert_eq!(kept, (1..20).map(|n| message(n * 100, 1000)).collect::<Vec<_>>());
}

#[test]
fn a_drained_backlog_gives_its_space_back() {
    let disk = SimulatedDisk::default();
    let (journal, store) = open_stepped(&disk).unwrap();
    store.commit(&[Record::Bound(binding(BUSY))]);
    // Some are larger than a segment.
    (10..200).for_each(|id| store.send(BUSY, id, if id % 50 == 0 { 150_000 } else { 8000 }));
    journal.maintain().unwrap();
    assert!(disk_bytes(&disk) > 25 * SEGMENT_BYTES);
    assert_eq!(store.backlog(BUSY)[40].1, message(50, 150_000));

    store.commit(&(10..200).map(|id| Record::Removed(BUSY, key(id))).collect::<Vec<_>>());
    journal.maintain().unwrap();
    // The active segment, the next, four spares and the index.
    assert!(disk_bytes(&disk) <= 7 * SEGMENT_BYTES, "{} bytes are used", disk_bytes(&disk));
}

/// With 32 MiB segments, the eight allowed here are 256 MiB.
#[test]
fn one_message_left_in_each_segment_keeps_the_disk_within_its_bound() {
    for body_bytes in [100, 5_000, 25_000] {
        let disk = SimulatedDisk::default();
        let (journal, store) = open_stepped(&disk).unwrap();
        store.commit(&[Record::Bound(binding(BUSY)), Record::Bound(binding(FORGOTTEN))]);
        for round in 1..=100 {
            store.send(FORGOTTEN, round * 100, body_bytes);
            pass_through(&journal, &store, BUSY, round * 100 + 1..round * 100 + 13);
            let bound = 2 * round * (body_bytes as u64 + 200) + 8 * SEGMENT_BYTES;
            assert!(disk.used_bytes() as u64 <= bound, "{} of {bound} bytes", disk.used_bytes());
        }
        assert_eq!(ids(&store, FORGOTTEN).len(), 100);
    }
}

#[test]
fn archive_gets_every_retired_segment() {
    let disk = SimulatedDisk::default();
    let settings = JournalSettings { archive_directory: Some("old".into()), ..small_segments("") };
    let (journal, store) = open_with(&disk, &settings).unwrap();
    store.commit(&[Record::Bound(binding(BUSY))]);
    pass_through(&journal, &store, BUSY, 10..200);
    let names = Vec::from_iter(disk.contents().into_keys().filter(|name| name.ends_with(".seg")));
    let (archived, kept): (Vec<_>, Vec<_>) = names.iter().partition(|it| it.starts_with("old/"));
    assert!(archived.len() >= 10 && kept.len() <= 5, "{names:?}");
    let in_order = archived.iter().map(|it| &it[4..]).chain(kept.iter().map(|it| &it[..]));
    assert!(in_order.eq((1..=names.len()).map(|it| format!("{it:010}.seg"))), "{names:?}");
}

/// The most segments that the log had, while a message was left in each.
fn longest_log(collection: CollectionSettings, body_bytes: usize) -> usize {
    let disk = SimulatedDisk::default();
    let settings = JournalSettings { collection, ..small_segments("") };
    let (journal, store) = open_with(&disk, &settings).unwrap();
    store.commit(&[Record::Bound(binding(BUSY)), Record::Bound(binding(FORGOTTEN))]);
    let lengths = (1..=60).map(|round| {
        store.send(FORGOTTEN, round * 100, body_bytes);
        pass_through(&journal, &store, BUSY, round * 100 + 1..round * 100 + 13);
        count_files(&disk, ".seg")
    });
    let longest = lengths.max().unwrap();
    assert_eq!(ids(&store, FORGOTTEN).len(), 60);
    longest
}

fn count_files(disk: &SimulatedDisk, suffix: &str) -> usize {
    disk.contents().keys().filter(|name| name.ends_with(suffix)).count()
}

#[test]
fn compaction_waits_for_its_percentage_and_its_number_of_segments() {
    let usual = CollectionSettings::default();
    // Under five segments are alive in the end.
    assert!(longest_log(usual, 5000) <= 15);
    let lazy = longest_log(CollectionSettings { compact_percent: 20, ..usual }, 5000);
    assert!((20..=30).contains(&lazy), "{lazy} segments");
    let late = longest_log(CollectionSettings { compact_min_segments: 20, ..usual }, 100);
    assert!((20..=23).contains(&late), "{late} segments");
}

#[test]
fn files_are_made_ahead_and_pooled_as_asked_but_within_the_limit() {
    let usual = CollectionSettings::default();
    let spares = |collection, limit_bytes, backlog: u64| {
        let disk = SimulatedDisk::default();
        let settings = JournalSettings { collection, limit_bytes, ..small_segments("") };
        let (journal, store) = open_with(&disk, &settings).unwrap();
        store.commit(&[Record::Bound(binding(BUSY))]);
        (10..10 + backlog).for_each(|id| store.send(BUSY, id, 8000));
        store.commit(&Vec::from_iter((10..10 + backlog).map(|id| Record::Removed(BUSY, key(id)))));
        (0..20).for_each(|_| journal.maintain().unwrap());
        count_files(&disk, ".spare")
    };
    let ahead = CollectionSettings { min_segments: 12, ..usual };
    assert_eq!((spares(usual, None, 0), spares(ahead, None, 0)), (0, 11));
    assert_eq!(spares(ahead, Some(8 * SEGMENT_BYTES), 0), 7);
    let pooled = |pool_segments| spares(CollectionSettings { pool_segments, ..usual }, None, 200);
    assert_eq!((pooled(0), pooled(10)), (2, 10));
}
