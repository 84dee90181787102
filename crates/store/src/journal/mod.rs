//! The journal: one append-only log for all queues, in zero-filled, recycled segments.
//!
//! Locks are taken in the order `checkpoints`, `retiring`, `log`, `next_segment`, `index`, `pending`.

mod as_part;
mod checkpointing;
mod collector;
mod commit;
pub mod data;
mod format;
mod log;
mod reader;
mod recovery;
mod segment_reader;
mod segments;
mod signal;

use std::collections::BTreeMap;
use std::collections::VecDeque;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use ferrymq_message::MessageId;
use parking_lot::{Condvar, Mutex, RwLock};

use crate::disk::{Disk, FileLock, OsDisk};
use crate::index::{Index, Reading};
use crate::{
    BacklogQuery, Confirm, Fate, Fullness, JournalSettings, OnTermLost, Page, QueueId, QueueSize,
    Record, Recovered, Reply, Row, Seek, Sought, Store, StoreError, SyncPolicy, TableId, Term,
};
use checkpointing::Checkpoints;
use commit::Pending;
use log::Log;
use segments::{OpenSegment, SegmentFiles};
use signal::Signal;

/// Consuming a backlog frees segments without filling new ones, so nothing asks for a look.
const MAINTENANCE_PERIOD: Duration = Duration::from_secs(1);

type Question = Box<dyn FnOnce(&Shared) + Send>;

struct Shared {
    files: SegmentFiles,
    has_threads: bool,
    sync: SyncPolicy,
    limit_bytes: Option<u64>,
    /// By the segments, up to the tail.
    used_bytes: AtomicU64,
    /// What is left of the active segment once the batch that is being written is in it.
    room_bytes: AtomicU64,
    /// The size of the active segment, which may be from a start with smaller ones.
    active_bytes: AtomicU64,
    pending_bytes: AtomicU64,
    /// All that has come through the append buffer, with its padding.
    appended_bytes: AtomicU64,
    /// What that was when the last collection ended.
    collected_at_bytes: AtomicU64,
    is_disk_full: AtomicBool,
    is_indexing: AtomicBool,
    /// The disk has room for neither a checkpoint nor a rewrite that would drop the old nodes.
    is_index_stuck: AtomicBool,
    pending: Mutex<Pending>,
    writer_wake: Condvar,
    congested: AtomicBool,
    typical_sync_us: AtomicU64,
    log: Mutex<Log>,
    /// Held while the segment is being prepared.
    next_segment: Mutex<Option<OpenSegment>>,
    newest_segment: AtomicU32,
    index: Mutex<Index>,
    checkpoints: Mutex<Checkpoints>,
    /// Readers share it, so that no segment is reused under them.
    retiring: RwLock<()>,
    /// Each asker waits for its answer before it asks more.
    questions: Mutex<VecDeque<Question>>,
    reading: Signal,
    maintenance: Signal,
    syncing: Signal,
}

pub struct Journal {
    shared: Arc<Shared>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Journal {
    /// Locks the directory, replays it, and starts the journal's threads.
    pub fn open(settings: &JournalSettings) -> Result<Self, StoreError> {
        Self::open_with(settings, OsDisk::lock)
    }

    /// The same for the holder of `lock`. Once that is lost, nothing is written or confirmed.
    pub fn open_under(
        settings: &JournalSettings,
        lock: &Arc<FileLock>,
    ) -> Result<Self, StoreError> {
        Self::open_with(settings, |directory| OsDisk::under(directory, lock))
    }

    fn open_with(
        settings: &JournalSettings,
        claim: impl FnOnce(&Path) -> Result<OsDisk, StoreError>,
    ) -> Result<Self, StoreError> {
        if !settings.delete_all_on_start {
            recovery::refuse_newer_format(settings)?;
        }
        let disk = claim(&settings.directory)?.with_direct_io(settings.has_direct_io);
        data::finish_replacement(settings)?;
        Self::open_on(Arc::new(disk), settings)
    }

    /// The same on any disk, which stands for the settings' directory.
    pub fn open_on(disk: Arc<dyn Disk>, settings: &JournalSettings) -> Result<Self, StoreError> {
        let journal = Self::replay(disk, settings, true)?;
        let jobs = [
            ("journal-writer", Shared::run_writer as fn(&Shared)),
            ("journal-reader", Shared::run_reader),
            ("journal-collect", Shared::run_collector),
        ];
        let syncer = ("journal-sync", Shared::run_syncer as fn(&Shared));
        let is_periodic = matches!(settings.sync, SyncPolicy::Periodic { .. });
        for (name, job) in jobs.into_iter().chain(is_periodic.then_some(syncer)) {
            let shared = Arc::clone(&journal.shared);
            // The owner's span says whose log lines these are.
            let span = tracing::Span::current();
            let run = move || span.in_scope(|| job(&shared));
            let thread = std::thread::Builder::new().name(name.into()).spawn(run);
            let failed =
                |cause| StoreError::io("start a thread for", settings.directory.clone(), cause);
            journal.threads.lock().push(thread.map_err(failed)?);
        }
        // Producers should hear of a full disk before they have used what is left.
        journal.shared.maintenance.request();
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
        let files = SegmentFiles::new(disk, settings);
        if settings.delete_all_on_start {
            files.remove_all()?;
        }
        let recovery::Replayed { index, index_file, log, next_segment } = recovery::replay(&files)?;
        let newest_segment = next_segment.as_ref().unwrap_or(&log.active).header.generation;
        let shared = Shared {
            files,
            has_threads,
            sync: settings.sync,
            limit_bytes: settings.limit_bytes,
            used_bytes: AtomicU64::new(log.sealed_bytes + log.tail),
            room_bytes: AtomicU64::new(log.room_bytes()),
            active_bytes: AtomicU64::new(log.active.size_bytes),
            pending_bytes: AtomicU64::new(0),
            appended_bytes: AtomicU64::new(0),
            collected_at_bytes: AtomicU64::new(0),
            is_disk_full: AtomicBool::new(false),
            is_indexing: AtomicBool::new(false),
            is_index_stuck: AtomicBool::new(false),
            pending: Mutex::new(Pending::new(log.term)),
            writer_wake: Condvar::new(),
            congested: AtomicBool::new(false),
            typical_sync_us: AtomicU64::new(0),
            log: Mutex::new(log),
            next_segment: Mutex::new(next_segment),
            newest_segment: AtomicU32::new(newest_segment),
            index: Mutex::new(index),
            retiring: RwLock::new(()),
            checkpoints: Mutex::new(Checkpoints::on(index_file)),
            questions: Mutex::default(),
            reading: Signal::default(),
            maintenance: Signal::default(),
            syncing: Signal::default(),
        };
        Ok(Self { shared: Arc::new(shared), threads: Mutex::default() })
    }

    /// Has the reader answer, once the index reflects everything appended so far.
    fn ask<T: 'static>(
        &self,
        reply: Reply<T>,
        ask: impl FnOnce(&Shared) -> Result<T, StoreError> + Send + 'static,
    ) {
        let shared: Weak<Shared> = Arc::downgrade(&self.shared);
        let confirm = move |fate| match (fate, shared.upgrade()) {
            (Fate::Durable, Some(shared)) => shared.enqueue(Box::new(|shared| {
                let segments_stay = shared.retiring.read();
                let answer = ask(shared);
                drop(segments_stay);
                reply(answer.inspect_err(|error| shared.stop(error.clone())));
            })),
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
        self.prepare_segment_of(self.files.segment_bytes)
    }

    fn prepare_segment_of(&self, size_bytes: u64) -> Result<OpenSegment, StoreError> {
        let segment = self.files.prepare(self.newest_segment.load(Relaxed) + 1, size_bytes)?;
        self.newest_segment.store(segment.header.generation, Relaxed);
        Ok(segment)
    }

    fn enqueue(&self, question: Question) {
        self.questions.lock().push_back(question);
        if self.has_threads { self.reading.request() } else { self.answer_questions() }
    }

    fn answer_questions(&self) {
        let next = || self.questions.lock().pop_front();
        while let Some(question) = next() {
            question(self);
        }
    }

    fn is_out_of_room(&self) -> bool {
        matches!(self.fullness(), Some(Fullness::AtLimit { .. } | Fullness::DiskFull))
    }

    fn fullness(&self) -> Option<Fullness> {
        match self.limit_bytes {
            _ if self.is_disk_full.load(Relaxed) => Some(Fullness::DiskFull),
            Some(limit_bytes) if self.used_bytes.load(Relaxed) >= limit_bytes => {
                Some(Fullness::AtLimit { limit_bytes })
            }
            _ => (self.is_indexing.load(Relaxed) || self.is_short_of_room())
                .then_some(Fullness::Behind),
        }
    }

    /// Producers must not run on into a segment that the disk may turn out to have no room for.
    /// What they leave of the active one is for acknowledgements.
    fn is_short_of_room(&self) -> bool {
        let kept_bytes = self.files.first_segment_bytes().min(self.active_bytes.load(Relaxed)) / 2;
        self.has_threads
            && self.room_bytes.load(Relaxed) < self.pending_bytes.load(Relaxed) + kept_bytes
            && !self.files.has_spare()
            && self.next_segment.try_lock().is_none_or(|next| next.is_none())
    }

    fn run_syncer(&self) {
        let SyncPolicy::Periodic { interval_ms } = self.sync else { return };
        let is_running = || self.pending.lock().check_running().is_ok();
        while is_running() && self.log.lock().sync(self).is_ok() {
            self.syncing.wait(Duration::from_millis(interval_ms.max(1)));
        }
    }

    fn run_reader(&self) {
        while self.pending.lock().check_running().is_ok() {
            self.reading.wait(Duration::MAX);
            self.answer_questions();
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
        log.sync(shared)?;
        log.term = term;

        let mut index = shared.index.lock();
        let mut pending = shared.pending.lock();
        pending.check_running()?;
        pending.on_lost = Some(on_lost);
        drop(pending);
        let recovered = index.drop_open_transactions().and_then(|_| index.recovered(term));
        index.sweep(false);
        drop(index);
        recovered.inspect_err(|error| shared.stop(error.clone()))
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

    fn fullness(&self) -> Option<Fullness> {
        self.shared.fullness()
    }

    fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        self.ask(reply, move |shared| shared.page(&query));
    }

    fn seek(&self, query: BacklogQuery, seek: Seek, reply: Reply<Sought>) {
        self.ask(reply, move |shared| shared.seek(&query, &seek));
    }

    fn holds(&self, bodies: Vec<MessageId>, reply: Reply<Vec<bool>>) {
        self.ask(reply, move |shared| shared.holds(&bodies));
    }

    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>) {
        self.ask(reply, move |shared| shared.rows(table, from_key, max_rows));
    }

    fn queue_sizes(&self, reply: Reply<BTreeMap<QueueId, QueueSize>>) {
        self.ask(reply, |shared| shared.with_index(Index::recent_summaries).queue_sizes());
    }

    fn usage_bytes(&self) -> (u64, Option<u64>) {
        (self.shared.used_bytes.load(Relaxed), self.shared.limit_bytes)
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
