mod collection;
mod damage;
mod directory;
mod index;
mod locking;
mod power_loss;
mod room;
mod several;
mod syncs;
mod tools;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::suite::{self, Fixture};
use ferrymq_store::{Journal, JournalSettings, MemoryStore, QueueId, Record, Store, StoreError};

const SEGMENT_BYTES: u64 = JournalSettings::MIN_SEGMENT_BYTES;

fn small_segments(directory: impl Into<std::path::PathBuf>) -> JournalSettings {
    JournalSettings { segment_bytes: SEGMENT_BYTES, ..JournalSettings::new(directory) }
}

fn open_stepped(disk: &SimulatedDisk) -> Result<(Arc<Journal>, Fixture), StoreError> {
    open_with(disk, &small_segments(""))
}

fn open_with(
    disk: &SimulatedDisk,
    settings: &JournalSettings,
) -> Result<(Arc<Journal>, Fixture), StoreError> {
    let journal = Arc::new(Journal::open_stepped(Arc::new(disk.clone()), settings)?);
    Ok((journal.clone(), Fixture::recover(journal)))
}

/// Sends and removes each message, and collects as it goes.
fn pass_through(journal: &Journal, store: &Fixture, queue: QueueId, ids: Range<u64>) {
    for id in ids {
        store.send(queue, id, 4000);
        store.commit(&[Record::Removed(queue, suite::key(id))]);
        journal.maintain().unwrap();
    }
}

fn ids(store: &Fixture, queue: QueueId) -> Vec<u64> {
    store.places(queue).into_iter().map(|(_, id)| id).collect()
}

#[test]
fn memory_store_passes_the_suite() {
    suite::check(&|| Arc::new(MemoryStore::default()), &|store| store);
}

#[test]
fn journal_passes_the_suite_on_the_real_disk() {
    let directory = RefCell::new(tempfile::tempdir().unwrap());
    let has_direct_io = Cell::new(true);
    let open = || -> Arc<dyn Store> {
        // Each start reads what the other way of writing has left.
        let has_direct_io = has_direct_io.replace(!has_direct_io.get());
        let settings = small_segments(directory.borrow().path());
        Arc::new(Journal::open(&JournalSettings { has_direct_io, ..settings }).unwrap())
    };
    let create = || {
        directory.replace(tempfile::tempdir().unwrap());
        open()
    };
    suite::check(&create, &|store| {
        store.close().unwrap();
        open()
    });
}

#[test]
fn journal_passes_the_suite_when_each_restart_finds_everything_restated() {
    for keeps_index in [true, false] {
        let (disk, journal) = (RefCell::new(SimulatedDisk::default()), RefCell::new(None));
        let open = || -> Arc<dyn Store> {
            journal.borrow_mut().insert(open_stepped(&disk.borrow()).unwrap().0).clone()
        };
        let create = || {
            disk.take();
            open()
        };
        suite::check(&create, &|store| {
            let (store, journal) = (Fixture::recover(store), journal.take().unwrap());
            // Rows, since messages would raise the highest id.
            let (table, key) = (ferrymq_store::TableId(999), "filler".into());
            let filler = [Record::RowPut { table, key, value: vec![0; 10_000].into() }];
            for _ in 0..60 {
                store.commit(&filler);
                journal.maintain().unwrap();
            }
            assert!(!disk.borrow().contents().contains_key("0000000001.seg"));
            if !keeps_index {
                disk.borrow().tamper("index", Vec::clear);
            }
            open()
        });
    }
}

#[test]
fn journal_passes_the_suite_when_each_restart_is_a_power_cut() {
    let disk = RefCell::new(SimulatedDisk::default());
    let open = || -> Arc<dyn Store> { open_stepped(&disk.borrow()).unwrap().0 };
    let create = || {
        disk.take();
        open()
    };
    suite::check(&create, &|store| {
        drop(store);
        disk.borrow().lose_power(&mut fastrand::Rng::with_seed(1));
        open()
    });
}
