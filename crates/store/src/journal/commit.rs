//! Group commit. It has no timer: whatever arrives during one sync goes into the next.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Shared;
use super::format::BatchHeader;
use super::log::{Log, start_batch};
use crate::{Confirm, Fate, OnTermLost, Record, StoreError, SyncPolicy, Term, codec};

/// Above this, producers wait for the disk.
const CONGESTED_BYTES: usize = 8 << 20;
/// Keeps every offset in a segment within 32 bits.
const MAX_BATCH_BYTES: usize = 2 << 30;
/// A caller syncs on its own thread only batches up to this size, and only while syncs take
/// less than [`QUICK_SYNC`]: waking another thread costs more than a quick sync does.
const INLINE_BYTES: usize = 256 << 10;
const QUICK_SYNC: Duration = Duration::from_millis(1);
/// A batch that nobody waits for is written after one to two of these.
const WRITER_TICK: Duration = Duration::from_millis(10);
const KEPT_BUFFER_BYTES: usize = 1 << 20;

/// The append buffer.
pub(super) struct Pending {
    pub term: Term,
    pub on_lost: Option<OnTermLost>,
    batch: Vec<u8>,
    confirms: Vec<Confirm>,
    /// Why nothing more is accepted. After a failed sync the disk's state is unknown, and a
    /// second try could report success for data that is gone.
    stopped: Option<StoreError>,
    batches_taken: u64,
    write_requested: bool,
    writer_is_asleep: bool,
}

impl Pending {
    pub fn new(term: Term) -> Self {
        Self {
            term,
            on_lost: None,
            batch: vec![0; BatchHeader::BYTES],
            confirms: Vec::new(),
            stopped: None,
            batches_taken: 0,
            write_requested: false,
            writer_is_asleep: false,
        }
    }

    pub fn check_running(&self) -> Result<(), StoreError> {
        self.stopped.clone().map_or(Ok(()), Err)
    }

    fn is_empty(&self) -> bool {
        self.batch.len() == BatchHeader::BYTES && self.confirms.is_empty()
    }
}

impl Shared {
    /// Without a term, this is a barrier of the journal's own, whose confirm always runs.
    pub fn append(
        &self,
        term: Option<Term>,
        records: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        self.append_with(term, |out| codec::encode(records, out), confirm)
    }

    pub fn append_with(
        &self,
        term: Option<Term>,
        encode: impl FnOnce(&mut Vec<u8>),
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        let mut pending = self.pending.lock();
        if let Some(term) = term {
            pending.check_running()?;
            if term != pending.term {
                return Err(StoreError::Fenced);
            }
        }
        let start = pending.batch.len();
        encode(&mut pending.batch);
        let size_bytes = pending.batch.len();
        if size_bytes > MAX_BATCH_BYTES {
            pending.batch.truncate(start);
            return Err(StoreError::BatchTooLarge { size_bytes, limit_bytes: MAX_BATCH_BYTES });
        }
        pending.confirms.extend(confirm);
        self.pending_bytes.store(size_bytes as u64, Relaxed);
        if size_bytes > CONGESTED_BYTES {
            self.congested.store(true, Relaxed);
        }
        let is_worth_writing = size_bytes > KEPT_BUFFER_BYTES / 2 && !pending.write_requested;
        pending.write_requested |= is_worth_writing;
        if std::mem::take(&mut pending.writer_is_asleep) || is_worth_writing {
            self.writer_wake.notify_one();
        }
        Ok(())
    }

    pub fn flush(&self) {
        let mut pending = self.pending.lock();
        if pending.confirms.is_empty() {
            return;
        }
        let is_quick = pending.batch.len() <= INLINE_BYTES
            && self.typical_sync_us.load(Relaxed) < QUICK_SYNC.as_micros() as u64;
        // With no writer thread there is nobody to hand over to.
        let must_write = !self.has_threads || pending.stopped.is_some();
        if (is_quick || must_write)
            && let Some(mut log) = self.log.try_lock()
            && (must_write || (log.has_room_for(pending.batch.len()) && !self.must_collect_first()))
        {
            drop(pending);
            self.write_pending(&mut log);
            while must_write && !self.pending.lock().confirms.is_empty() {
                self.write_pending(&mut log);
            }
        } else if !pending.write_requested {
            pending.write_requested = true;
            self.writer_wake.notify_one();
        }
    }

    /// Writes the append buffer and runs its confirms, in order because `log` is held.
    pub fn write_pending(&self, log: &mut Log) {
        let mut batch = std::mem::take(&mut log.batch);
        start_batch(&mut batch);
        let mut pending = self.pending.lock();
        std::mem::swap(&mut pending.batch, &mut batch);
        let confirms = std::mem::take(&mut pending.confirms);
        let stopped = pending.stopped.clone();
        let record_bytes = (batch.len() - BatchHeader::BYTES) as u64;
        self.room_bytes.store(log.room_bytes().saturating_sub(record_bytes), Relaxed);
        self.pending_bytes.store(0, Relaxed);
        pending.batches_taken += 1;
        pending.write_requested = false;
        self.congested.store(false, Relaxed);
        drop(pending);

        let fate = match stopped {
            Some(error) => Fate::Failed(error),
            None if batch.len() == BatchHeader::BYTES => Fate::Durable,
            None => self.write_timed(log, &mut batch),
        };
        if batch.capacity() <= 2 * KEPT_BUFFER_BYTES {
            log.batch = batch;
        }
        for confirm in confirms {
            confirm(fate.clone());
        }
        // The error has gone to the confirms and to the term's holder.
        let _ = self.stop_unless_durable(fate);
    }

    fn write_timed(&self, log: &mut Log, batch: &mut Vec<u8>) -> Fate {
        let started = Instant::now();
        let fate = log.write(self, batch, self.sync == SyncPolicy::Always);
        self.appended_bytes.fetch_add(batch.len() as u64, Relaxed);
        if batch.len() <= INLINE_BYTES {
            // Capped, so that one stall does not keep a fast disk off the inline path for long.
            let took_us = started.elapsed().min(16 * QUICK_SYNC).as_micros() as u64;
            let typical_us = self.typical_sync_us.load(Relaxed);
            self.typical_sync_us.store((7 * typical_us + took_us) / 8, Relaxed);
        }
        fate
    }

    pub fn stop_unless_durable(&self, fate: Fate) -> Result<(), StoreError> {
        match fate {
            Fate::Durable => Ok(()),
            Fate::Failed(error) | Fate::Unknown(error) => {
                self.stop(error.clone());
                Err(error)
            }
        }
    }

    /// Refuses appends from now on. Only the first reason is kept.
    pub fn stop(&self, reason: StoreError) {
        // The next start rebuilds it, sound and without its old nodes.
        if matches!(reason, StoreError::IndexDamaged { .. })
            || (reason.is_disk_full() && self.is_index_stuck.load(Relaxed))
        {
            crate::index::IndexFile::remove(&**self.files.disk());
        }
        let mut pending = self.pending.lock();
        pending.stopped.get_or_insert(reason.clone());
        let on_lost = pending.on_lost.take();
        drop(pending);
        self.writer_wake.notify_one();
        self.maintenance.request();
        self.reading.request();
        self.syncing.request();
        if let Some(on_lost) = on_lost {
            on_lost(reason);
        }
    }

    /// The writer thread: takes the batches that are large, slow or waited for by nobody.
    pub fn run_writer(&self) {
        let mut pending = self.pending.lock();
        loop {
            if pending.stopped.is_none() && !pending.write_requested {
                let (taken, was_empty) = (pending.batches_taken, pending.is_empty());
                self.writer_wake.wait_for(&mut pending, WRITER_TICK);
                let is_quiet = pending.batches_taken == taken && pending.stopped.is_none();
                if is_quiet && pending.is_empty() && !pending.write_requested {
                    pending.writer_is_asleep = true;
                    self.writer_wake.wait(&mut pending);
                }
                let is_overdue = is_quiet && !was_empty;
                if !is_overdue {
                    continue;
                }
            }
            let is_last = pending.stopped.is_some();
            drop(pending);
            // This waits for a collection that is under way, and holds no lock that it needs.
            if !is_last
                && self.must_collect_first()
                && let Err(error) = self.maintain()
            {
                self.stop(error);
            }
            self.write_pending(&mut self.log.lock());
            if is_last {
                return;
            }
            pending = self.pending.lock();
        }
    }
}
