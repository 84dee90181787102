//! The policies that confirm before a sync.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrymq_store::disk::SimulatedDisk;
use ferrymq_store::suite::{Fixture, binding};
use ferrymq_store::{Journal, JournalSettings, QueueId, Record, SyncPolicy};

use crate::{open_with, small_segments};

const QUEUE: QueueId = QueueId(1);
const SEGMENT: &str = "0000000001.seg";

fn after_a_send(sync: SyncPolicy) -> (SimulatedDisk, Fixture) {
    let (disk, settings) =
        (SimulatedDisk::default(), JournalSettings { sync, ..small_segments("") });
    let store =
        Fixture::recover(Arc::new(Journal::open_on(Arc::new(disk.clone()), &settings).unwrap()));
    store.commit(&[Record::Bound(binding(QUEUE))]);
    store.send(QUEUE, 10, 10);
    (disk, store)
}

#[test]
fn never_syncs_at_the_stop() {
    let (disk, store) = after_a_send(SyncPolicy::Never);
    assert!(disk.has_unsynced_writes(SEGMENT));
    store.store.close().unwrap();
    assert!(!disk.has_unsynced_writes(SEGMENT));
}

#[test]
fn periodic_syncs_by_itself() {
    let (disk, _store) = after_a_send(SyncPolicy::Periodic { interval_ms: 20 });
    let deadline = Instant::now() + Duration::from_secs(60);
    while disk.has_unsynced_writes(SEGMENT) {
        assert!(Instant::now() < deadline);
        std::thread::yield_now();
    }
}

/// The next segment may be prepared at any moment, and two empty ones would pass for damage.
#[test]
fn first_batch_of_a_segment_is_always_synced() {
    let disk = SimulatedDisk::default();
    let settings = JournalSettings { sync: SyncPolicy::Never, ..small_segments("") };
    let (_, store) = open_with(&disk, &settings).unwrap();
    (10..12).for_each(|id| store.send(QUEUE, id, 40_000));
    assert!(!disk.has_unsynced_writes("0000000002.seg"));
}
