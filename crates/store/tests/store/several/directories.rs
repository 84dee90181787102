//! What becomes of the parts' directories, and of a start without one.

use std::fs;
use std::path::{Path, PathBuf};

use ferrymq_store::several::{self, Layout};
use ferrymq_store::suite::{Fixture, binding};
use ferrymq_store::{Fullness, QueueId, Record, StoreError, TableId};
use tempfile::TempDir;

use super::layout;
use crate::ids;

fn start(layout: Layout) -> Fixture {
    Fixture::recover(several::open(layout, None).unwrap())
}

/// Queues 1 to 4, each in another journal, and each with the message 10 above it.
fn filled() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    let store = start(layout(root.path()));
    for queue in (1..=4).map(QueueId) {
        store.commit(&[Record::Bound(binding(queue))]);
        store.send(queue, queue.0 + 10, 100);
    }
    store.store.close().unwrap();
    root
}

fn parts_in(directory: PathBuf) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|it| it.unwrap().path()).collect()
}

fn copy_journal(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in parts_in(from.into()) {
        fs::copy(&file, to.join(file.file_name().unwrap())).unwrap();
    }
}

#[track_caller]
fn check_refusal(root: &Path, expected: &str) {
    let refusal = several::open(layout(root), None).err().expect("it starts").to_string();
    assert!(refusal.contains(expected), "{refusal}");
}

fn held(store: &Fixture) -> Vec<u64> {
    (1..=4).flat_map(|queue| ids(store, QueueId(queue))).collect()
}

#[test]
fn a_missing_or_swapped_disk_stops_the_start_and_nothing_is_lost() {
    let root = filled();
    let rename = |from, to| fs::rename(root.path().join(from), root.path().join(to)).unwrap();
    let swap = || [("one", "away"), ("three", "one"), ("away", "three")].map(|(a, b)| rename(a, b));
    swap();
    check_refusal(root.path(), "is missing, and may hold messages; mount its disk");
    swap();
    rename("main", "away");
    check_refusal(root.path(), "is unknown to the main journal");
    fs::remove_dir_all(root.path().join("main")).unwrap();
    rename("away", "main");
    rename("each", "away");
    check_refusal(root.path(), "is missing");
    rename("away", "each");
    assert_eq!(held(&start(layout(root.path()))), [11, 12, 13, 14]);
}

#[test]
fn a_loss_or_an_older_copy_is_accepted_only_with_consent() {
    let root = filled();
    let (part, copy) = (parts_in(root.path().join("one")).remove(0), root.path().join("copy"));
    copy_journal(&part, &copy);
    start(layout(root.path())).store.close().unwrap();
    fs::remove_dir_all(&part).and_then(|()| fs::rename(copy, &part)).unwrap();
    check_refusal(root.path(), "is older than the main one");

    fs::remove_dir_all(root.path().join("three")).unwrap();
    let consent = root.path().join("main/journal/accept-loss");
    fs::write(&consent, "").unwrap();
    start(layout(root.path())).store.close().unwrap();
    assert!(!consent.exists());
    assert_eq!(held(&start(layout(root.path()))), [11, 12, 14]);
}

#[test]
fn a_queue_stays_where_it_is_when_its_filter_goes_and_follows_its_files() {
    let root = filled();
    fs::rename(root.path().join("one"), root.path().join("moved")).unwrap();
    let mut changed = layout(root.path());
    changed.filters[0].journal.directory = root.path().join("moved");
    start(changed).store.close().unwrap();

    let plain = || Layout { filters: vec![], choose: Box::new(|_| None), ..layout(root.path()) };
    let store = start(plain());
    assert_eq!(held(&store), [11, 12, 13, 14]);
    store.commit(&[Record::Unbound(QueueId(1))]);
    store.store.close().unwrap();
    let counts = ["moved", "each", "three"].map(|it| parts_in(root.path().join(it)).len());
    assert_eq!(counts, [0, 1, 1]);
}

#[test]
fn a_deleted_destination_takes_its_directory_and_leaves_its_rows_and_ids() {
    let root = filled();
    let store = start(layout(root.path()));
    store.send(QueueId(2), 500, 10);
    let row = Record::RowPut { table: TableId(22), key: "id".into(), value: "1".into() };
    store.commit(&[row, Record::Removed(QueueId(2), ferrymq_store::suite::key(12))]);
    assert_eq!(parts_in(root.path().join("each")).len(), 2);
    store.commit(&[Record::Unbound(QueueId(2))]);
    store.store.close().unwrap();
    assert_eq!(parts_in(root.path().join("each")).len(), 1);

    let store = start(layout(root.path()));
    assert_eq!((store.recovered.highest_id, store.rows(TableId(22), "", 9).len()), (500, 1));
}

#[test]
fn a_full_journal_holds_back_only_its_own_queues() {
    let root = filled();
    let mut limited = layout(root.path());
    limited.filters[0].journal.limit_bytes = Some(200_000);
    let store = start(limited);
    (20..24).for_each(|id| store.send(QueueId(1), id, 60_000));
    let is_full = |queue| matches!(store.store.fullness_for(queue), Some(Fullness::AtLimit { .. }));
    assert_eq!([1, 2, 3, 4].map(QueueId).map(is_full), [true, false, false, false]);
}

#[test]
fn emptying_the_store_empties_every_part() {
    let root = filled();
    let mut emptying = layout(root.path());
    emptying.main.delete_all_on_start = true;
    assert_eq!(start(emptying).recovered.queues, []);
    assert_eq!(parts_in(root.path().join("each")).len(), 1);
}

#[test]
fn emptying_the_store_spares_the_parts_of_a_broker_that_runs() {
    let root = filled();
    let running = start(layout(root.path()));
    let mut other = layout(root.path());
    other.main.directory = root.path().join("other/journal");
    other.main.delete_all_on_start = true;
    assert!(matches!(several::open(other, None), Err(StoreError::Locked { .. })));
    running.store.close().unwrap();
    assert_eq!(held(&start(layout(root.path()))), [11, 12, 13, 14]);
}

#[test]
fn a_backup_that_is_started_takes_no_message_from_the_original() {
    let root = filled();
    let backup = root.path().join("backup");
    let originals =
        ["main", "one", "each", "three"].map(|it| parts_in(root.path().join(it))).concat();
    originals.iter().for_each(|it| copy_journal(it, &backup.join(it.file_name().unwrap())));
    let mut copied = layout(root.path());
    copied.main.directory = backup.join("journal");
    let store = start(copied);
    assert_eq!(held(&store), [11, 12, 13, 14]);
    store.commit(&[Record::Removed(QueueId(1), ferrymq_store::suite::key(11))]);
    store.store.close().unwrap();

    // Its filters have made new parts beside the originals.
    let all = ["one", "each", "three"].map(|it| parts_in(root.path().join(it))).concat();
    all.iter().filter(|it| !originals.contains(it)).for_each(|it| fs::remove_dir_all(it).unwrap());
    assert_eq!(held(&start(layout(root.path()))), [11, 12, 13, 14]);
}
