mod collection;
mod damage;
mod directory;
mod power_loss;

use std::cell::RefCell;
use std::sync::Arc;

use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::suite::{self, Fixture};
use ferrymq_store::{Journal, JournalSettings, MemoryStore, Store, StoreError};

const SEGMENT_BYTES: u64 = JournalSettings::MIN_SEGMENT_BYTES;

fn small_segments(directory: impl Into<std::path::PathBuf>) -> JournalSettings {
    JournalSettings { segment_bytes: SEGMENT_BYTES, ..JournalSettings::new(directory) }
}

fn open_stepped(disk: &SimulatedDisk) -> Result<(Arc<Journal>, Fixture), StoreError> {
    let journal = Arc::new(Journal::open_stepped(Arc::new(disk.clone()), &small_segments(""))?);
    Ok((journal.clone(), Fixture::recover(journal)))
}

#[test]
fn memory_store_passes_the_suite() {
    suite::check(&|| Arc::new(MemoryStore::default()), &|store| store);
}

#[test]
fn journal_passes_the_suite_on_the_real_disk() {
    let directory = RefCell::new(tempfile::tempdir().unwrap());
    let open = || -> Arc<dyn Store> {
        Arc::new(Journal::open(&small_segments(directory.borrow().path())).unwrap())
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
