//! The journal: one append-only log for all queues, in zero-filled, recycled segments.
//!
//! Locks are taken in the order `log`, `next_segment`, `retiring`, `index`, `pending`.

mod codec;
mod collector;
mod commit;
mod format;
mod log;
mod reader;
mod recovery;
mod segments;
mod signal;

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::{Condvar, Mutex, RwLock};

use crate::disk::{Disk, OsDisk};
use crate::index::{Body, Index};
use crate::{
    BacklogQuery, Confirm, Fate, JournalSettings, OnTermLost, Page, Record, Recovered, Reply, Row,
    Store, StoreError, TableId, Term,
};
use commit::Pending;
use log::Log;
use segments::{OpenSegment, SegmentFiles};
use signal::Signal;

/// Consuming a backlog frees segments without filling new ones, so nothing asks for a look.
const MAINTENANCE_PERIOD: Duration = Duration::from_secs(1);

/// The fields of a [`Record::Stored`] in its segment.
#[derive(Debug, Clone, Copy)]
struct BodyLocation {
    offset: u32,
    length: u32,
}

impl BodyLocation {
    fn start(self) -> u64 {
        self.offset.into()
    }

    fn end(self) -> u64 {
        self.start() + u64::from(self.length)
    }
}

impl Body for BodyLocation {
    fn stored_bytes(&self) -> u64 {
        self.length.into()
    }
}

struct Shared {
    files: SegmentFiles,
    has_threads: bool,
    pending: Mutex<Pending>,
    writer_wake: Condvar,
    congested: AtomicBool,
    typical_sync_us: AtomicU64,
    log: Mutex<Log>,
    /// Held while the segment is being prepared.
    next_segment: Mutex<Option<OpenSegment>>,
    newest_segment: AtomicU32,
    index: Mutex<Index<BodyLocation>>,
    /// Readers share it, so that no segment is reused under them.
    retiring: RwLock<()>,
    /// At most one for each queue.
    reads: Mutex<VecDeque<(BacklogQuery, Reply<Page>)>>,
    reading: Signal,
    maintenance: Signal,
}

pub struct Journal {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Journal {
    /// Locks the directory, replays it, and starts the journal's threads.
    pub fn open(settings: &JournalSettings) -> Result<Self, StoreError> {
        Self::open_on(Arc::new(OsDisk::lock(&settings.directory)?), settings)
    }

    /// The same on any disk, which stands for the settings' directory.
    pub fn open_on(disk: Arc<dyn Disk>, settings: &JournalSettings) -> Result<Self, StoreError> {
        let journal = Self::replay(disk, settings, true)?;
        let jobs = [
            ("journal-writer", Shared::run_writer as fn(&Shared)),
            ("journal-reader", Shared::run_reader),
            ("journal-collect", Shared::run_collector),
        ];
        for (name, job) in jobs {
            let shared = Arc::clone(&journal.shared);
            let thread = std::thread::Builder::new().name(name.into()).spawn(move || job(&shared));
            let failed =
                |cause| StoreError::io("start a thread for", settings.directory.clone(), cause);
            journal.threads.lock().push(thread.map_err(failed)?);
        }
        Ok(journal)
    }

    /// Opens with no threads, so that a test decides when everything happens: [`Store::flush`]
    /// writes and reads, and [`Journal::maintain`] collects.
    #[cfg(feature = "testing")]
    pub fn open_stepped(
        disk: Arc<dyn Disk>,
        settings: &JournalSettings,
    ) -> Result<Self, StoreError> {
        Self::replay(disk, settings, false)
    }

    #[cfg(feature = "testing")]
    pub fn maintain(&self) -> Result<(), StoreError> {
        self.shared.maintain().inspect_err(|error| self.shared.stop(error.clone()))
    }

    fn replay(
        disk: Arc<dyn Disk>,
        settings: &JournalSettings,
        has_threads: bool,
    ) -> Result<Self, StoreError> {
        let segment_bytes = settings
            .segment_bytes
            .clamp(JournalSettings::MIN_SEGMENT_BYTES, JournalSettings::MAX_SEGMENT_BYTES);
        let files = SegmentFiles::new(disk, segment_bytes);
        if settings.delete_all_on_start {
            files.remove_segments()?;
        }
        let recovery::Replayed { index, log, next_segment } = recovery::replay(&files)?;
        let newest_segment = next_segment.as_ref().unwrap_or(&log.active).header.generation;
        let shared = Shared {
            files,
            has_threads,
            pending: Mutex::new(Pending::new(log.term)),
            writer_wake: Condvar::new(),
            congested: AtomicBool::new(false),
            typical_sync_us: AtomicU64::new(0),
            log: Mutex::new(log),
            next_segment: Mutex::new(next_segment),
            newest_segment: AtomicU32::new(newest_segment),
            index: Mutex::new(index),
            retiring: RwLock::new(()),
            reads: Mutex::default(),
            reading: Signal::default(),
            maintenance: Signal::default(),
        };
        Ok(Self { shared: Arc::new(shared), threads: Mutex::default() })
    }

    /// Runs `then` once the index reflects everything appended so far.
    fn after_barrier<T: 'static>(
        &self,
        reply: Reply<T>,
        then: impl FnOnce(&Shared, Reply<T>) + Send + 'static,
    ) {
        let shared: Weak<Shared> = Arc::downgrade(&self.shared);
        let confirm = move |fate| match (fate, shared.upgrade()) {
            (Fate::Durable, Some(shared)) => then(&shared, reply),
            (Fate::Durable, None) => reply(Err(StoreError::Closed)),
            (Fate::Failed(error) | Fate::Unknown(error), _) => reply(Err(error)),
        };
        let appended = self.shared.append(None, &[], Some(Box::new(confirm)));
        appended.expect("an empty batch without a term is always taken");
    }

    fn join_threads(&self) {
        for thread in std::mem::take(&mut *self.threads.lock()) {
            // A callback can hold the last reference, and so drop the journal on its own thread.
            if thread.thread().id() != std::thread::current().id() {
                let _ = thread.join();
            }
        }
    }
}

impl Shared {
    /// The caller holds `next_segment`.
    fn prepare_segment(&self) -> Result<OpenSegment, StoreError> {
        let segment = self.files.prepare(self.newest_segment.load(Relaxed) + 1)?;
        self.newest_segment.store(segment.header.generation, Relaxed);
        Ok(segment)
    }

    fn serve_reads(&self) {
        let next = || self.reads.lock().pop_front();
        while let Some((query, reply)) = next() {
            reply(self.read_page(&query));
        }
    }

    fn run_reader(&self) {
        while self.pending.lock().check_running().is_ok() {
            self.reading.wait(Duration::MAX);
            self.serve_reads();
        }
    }

    fn run_collector(&self) {
        loop {
            self.maintenance.wait(MAINTENANCE_PERIOD);
            if let Err(error) = self.maintain() {
                return self.stop(error);
            }
        }
    }
}

impl Store for Journal {
    fn recover(&self, on_lost: OnTermLost) -> Result<Recovered, StoreError> {
        let shared = &self.shared;
        let mut log = shared.log.lock();
        let mut pending = shared.pending.lock();
        pending.term.0 += 1;
        let (term, previous) = (pending.term, pending.on_lost.take());
        drop(pending);
        if let Some(on_lost) = previous {
            on_lost(StoreError::Fenced);
        }
        // What the old term had already appended still counts.
        shared.write_pending(&mut log);
        log.term = term;

        let mut index = shared.index.lock();
        let mut pending = shared.pending.lock();
        pending.check_running()?;
        pending.on_lost = Some(on_lost);
        drop(pending);
        index.drop_open_transactions();
        Ok(index.recovered(term))
    }

    fn append(
        &self,
        term: Term,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        self.shared.append(Some(term), batch, confirm)
    }

    fn flush(&self) {
        self.shared.flush();
    }

    fn is_congested(&self) -> bool {
        self.shared.congested.load(Relaxed)
    }

    fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        self.after_barrier(reply, move |shared, reply| {
            shared.reads.lock().push_back((query, reply));
            if shared.has_threads {
                shared.reading.request();
            } else {
                shared.serve_reads();
            }
        });
    }

    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>) {
        self.after_barrier(reply, move |shared, reply| {
            let rows = shared.index.lock().rows(table, from_key, max_rows);
            reply(Ok(rows));
        });
    }

    fn live_bytes(&self) -> u64 {
        self.shared.index.lock().live_bytes()
    }

    fn is_persistent(&self) -> bool {
        true
    }

    fn close(&self) -> Result<(), StoreError> {
        let shared = &self.shared;
        let mut log = shared.log.lock();
        shared.write_pending(&mut log);
        // An empty batch vouches for the last real one, whose damage would pass for a torn tail.
        let result = shared.write_records(&mut log, &[]);
        shared.pending.lock().on_lost = None;
        shared.stop(StoreError::Closed);
        drop(log);
        self.join_threads();
        shared.files.unlock();
        match result {
            Err(StoreError::Closed) => Ok(()),
            result => result,
        }
    }
}

/// Dropping without [`Store::close`] is a crash: what was not yet written is lost.
impl Drop for Journal {
    fn drop(&mut self) {
        self.shared.pending.lock().on_lost = None;
        self.shared.stop(StoreError::Closed);
        self.join_threads();
    }
}
