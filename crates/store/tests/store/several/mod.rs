//! One store over several journals.

mod directories;
mod power_loss;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrymq_message::{Destination, MessageId};
use ferrymq_store::disk::{Disk, SimulatedDisk};
use ferrymq_store::several::{self, Filter, Layout, Site};
use ferrymq_store::suite::{self, Fixture, binding, entry, message};
use ferrymq_store::{Journal, JournalSettings, QueueId, Record, Store, StoreError, TableId};
use parking_lot::Mutex;

use crate::small_segments;

/// By its number's remainder by 4, a queue is in the main journal, in `one`, in a journal of its
/// own in `each`, or in `three`.
fn layout(root: &Path) -> Layout {
    let filter = |name: &str| Filter {
        name: name.to_owned(),
        is_per_destination: name == "each",
        journal: small_segments(root.join(name)),
    };
    let choose = |it: &Destination| {
        (it.address.strip_prefix("queue-")?.parse::<usize>().ok()? % 4).checked_sub(1)
    };
    let (main, filters) =
        (small_segments(root.join("main/journal")), ["one", "each", "three"].map(filter));
    Layout { main, filters: filters.into(), choose: Box::new(choose) }
}

/// A simulated disk for each journal.
#[derive(Clone, Default)]
struct Disks {
    all: Arc<Mutex<BTreeMap<PathBuf, SimulatedDisk>>>,
    /// How many more directories can be made or removed.
    changes_left: Arc<Mutex<Option<u32>>>,
}

impl Disks {
    fn open_store(&self, layout: Layout) -> Result<Arc<dyn Store>, StoreError> {
        several::open_stepped(layout, Box::new(self.clone()))
    }

    fn each(&self) -> Vec<SimulatedDisk> {
        self.all.lock().values().cloned().collect()
    }

    fn change(&self) -> io::Result<()> {
        let mut left = self.changes_left.lock();
        *left = left.map(|it| it.checked_sub(1).ok_or(io::ErrorKind::Other)).transpose()?;
        Ok(())
    }
}

impl Site for Disks {
    fn open(&self, settings: &JournalSettings) -> Result<Journal, StoreError> {
        let disk = self.all.lock().entry(settings.directory.clone()).or_default().clone();
        self.change().map_err(|_| StoreError::Closed)?;
        Journal::open_stepped(Arc::new(disk), settings)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<String>> {
        let all = self.all.lock();
        let below = all.keys().filter_map(|it| it.strip_prefix(directory).ok()?.to_str());
        all.get(directory).map_or_else(|| Ok(below.map(str::to_owned).collect()), Disk::list)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.change()?;
        self.all.lock().remove(path);
        self.change()
    }
}

#[test]
fn it_passes_the_suite_on_the_real_disk() {
    let root = RefCell::new(tempfile::tempdir().unwrap());
    let open = || several::open(layout(root.borrow().path()), None).unwrap();
    let create = || {
        root.replace(tempfile::tempdir().unwrap());
        open()
    };
    suite::check(&create, &|store| store.close().map(|()| open()).unwrap());
}

#[test]
fn it_passes_the_suite_when_each_restart_is_a_power_cut() {
    let disks = RefCell::new(Disks::default());
    let open = || disks.borrow().open_store(layout("/".as_ref())).unwrap();
    let restart = |store| {
        drop(store);
        let mut random = fastrand::Rng::with_seed(1);
        disks.borrow().each().iter().for_each(|it| it.lose_power(&mut random));
        open()
    };
    suite::check(&|| (disks.take(), open()).1, &restart);
}

#[test]
fn a_send_with_its_sequence_is_one_write_to_one_disk() {
    let disks = Disks::default();
    let store = Fixture::recover(disks.open_store(layout("/".as_ref())).unwrap());
    store.commit(&[Record::Bound(binding(QueueId(1)))]);
    store.commit(&[]);
    for (path, disk) in disks.all.lock().iter() {
        // A write and its sync, for each of two sends.
        disk.fail_after(if path.starts_with("/one") { 4 } else { 0 });
    }
    for id in [10, 11] {
        let (body, key) = (message(id, 100), "producer".into());
        store.commit(&[
            Record::RowPut { table: TableId(3), key, value: id.to_string().into() },
            Record::Stored(MessageId(id), &body),
            Record::Enqueued(QueueId(1), entry(id, id, &body)),
        ]);
    }
    assert_eq!(store.rows(TableId(3), "", 9), [("producer".into(), "11".into())]);
}

#[test]
fn destinations_beyond_the_bound_share_their_filters_journal() {
    let disks = Disks::default();
    let store = Fixture::recover(disks.open_store(layout("/".as_ref())).unwrap());
    let (before, most) = (disks.each().len(), Layout::MAX_OWN_JOURNALS);
    let queues = Vec::from_iter((0..most as u64 + 2).map(|it| QueueId(4 * it + 2)));
    store.commit(&Vec::from_iter(queues.iter().map(|it| Record::Bound(binding(*it)))));
    assert_eq!(disks.each().len(), before + most);
    store.send(queues[most], 1000, 10);
    assert_eq!(store.places(queues[most]), [(1000, 1000)]);
}
