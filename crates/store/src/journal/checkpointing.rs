//! Writes the index's changes to its file, so that neither memory nor a start grows with them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Shared;
use super::collector::Lap;
use crate::StoreError;
use crate::index::{IndexFile, Layer, LogPlace};

/// Each of these bounds what a start has to replay.
const MAX_CHANGES: usize = 49_152;
const MAX_LOG_BYTES: u64 = 32 << 20;
/// With this many, producers wait for the checkpoint.
pub(super) const OVERDUE_CHANGES: usize = 2 * MAX_CHANGES;
/// An index up to this size leaves a full disk, so that segments can still be freed.
const MAX_INDEX_IN_MEMORY_BYTES: u64 = 16 << 20;
/// Only a checkpoint finds out which segments removals have emptied.
const REMOVAL_DELAY: Duration = Duration::from_secs(1);

/// It belongs to whoever maintains the journal.
#[derive(Default)]
pub(super) struct Checkpoints {
    pub file: Option<IndexFile>,
    /// What a full disk has kept from being written, with the highest id then.
    frozen: Option<(Arc<Layer>, LogPlace, u64)>,
    is_unpublished: bool,
    written_at: Option<Instant>,
    pub lap: Option<Lap>,
}

impl Checkpoints {
    pub fn on(file: Option<IndexFile>) -> Self {
        Self { file, ..Self::default() }
    }

    /// Whether the checkpoint in use is also the one that a start would find.
    pub fn is_published(&self) -> bool {
        !self.is_unpublished
    }
}

/// Small segments make for small checkpoints too.
pub(super) fn is_worth_a_checkpoint(
    change_count: usize,
    log_bytes: u64,
    segment_bytes: u64,
) -> bool {
    change_count >= MAX_CHANGES.min(segment_bytes as usize / 512) || log_bytes >= MAX_LOG_BYTES
}

impl Shared {
    pub fn is_checkpoint_due(&self, checkpoints: &Checkpoints) -> bool {
        let (log, index) = (self.log.lock(), self.index.lock());
        let checkpointed = index.checkpoint().map_or(1, |it| it.last_batch.segment);
        let is_overdue = |at: Instant| at.elapsed() >= REMOVAL_DELAY || !self.has_threads;
        checkpoints.frozen.is_some()
            || checkpoints.is_unpublished
            || checkpointed < log.last_batch.segment
            || is_worth_a_checkpoint(
                index.change_count(),
                log.uncheckpointed_bytes,
                self.files.segment_bytes,
            )
            || (index.has_removals()
                && !log.sealed.is_empty()
                && checkpoints.written_at.is_none_or(is_overdue))
    }

    /// Without a checkpoint, no segment could be freed.
    pub fn checkpoint_even_if_full(&self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        let mut is_retry = false;
        // A pass of the collector may be counting on the last spare.
        let fits_in_memory = |file: &IndexFile| file.live_bytes() <= MAX_INDEX_IN_MEMORY_BYTES;
        let kept_spares = usize::from(checkpoints.file.as_ref().is_some_and(fits_in_memory));
        let mut result = self.files.even_if_full_keeping(kept_spares, || {
            // A spare's room goes to a rewrite first, or old nodes would come to fill it too.
            if std::mem::replace(&mut is_retry, true)
                && let Some(file) = &mut checkpoints.file
                && file.has_waste()
                && file.live_bytes() < self.files.segment_bytes
            {
                self.rewrite_if_there_is_room(file)?;
            }
            self.checkpoint(checkpoints)
        });
        if result.as_ref().is_err_and(StoreError::is_disk_full)
            && let Some(file) = &mut checkpoints.file
            && fits_in_memory(file)
        {
            self.move_to_memory(file)?;
            result = self.checkpoint(checkpoints);
        }
        let has_waste = checkpoints.file.as_ref().is_some_and(IndexFile::has_waste);
        let is_stuck = has_waste && result.as_ref().is_err_and(StoreError::is_disk_full);
        self.is_index_stuck.store(is_stuck, Relaxed);
        result
    }

    fn rewrite_if_there_is_room(&self, file: &mut IndexFile) -> Result<(), StoreError> {
        let rewritten = file.rewrite();
        self.index.lock().rebase(file.checkpoint());
        rewritten.or_else(|error| if error.is_disk_full() { Ok(()) } else { Err(error) })
    }

    fn move_to_memory(&self, file: &mut IndexFile) -> Result<(), StoreError> {
        file.move_to_memory()?;
        self.index.lock().rebase(file.checkpoint());
        Ok(())
    }

    fn checkpoint(&self, checkpoints: &mut Checkpoints) -> Result<(), StoreError> {
        if checkpoints.frozen.is_none() {
            let mut log = self.log.lock();
            log.sync(self)?;
            let mut index = self.index.lock();
            checkpoints.frozen = Some((index.freeze(), log.last_batch, index.highest_id()));
            log.uncheckpointed_bytes = 0;
            self.is_indexing.store(false, Relaxed);
        }
        let file = match &mut checkpoints.file {
            Some(file) => file,
            absent => absent.insert(IndexFile::create(self.files.disk())?),
        };
        if let Some((layer, last_batch, highest_id)) = &checkpoints.frozen {
            file.merge(layer, *last_batch, *highest_id, false)?;
        }
        self.index.lock().settle(file.checkpoint());
        (checkpoints.frozen, checkpoints.is_unpublished) = (None, true);
        file.publish()?;
        (checkpoints.is_unpublished, checkpoints.written_at) = (false, Some(Instant::now()));

        let slack_bytes = self.files.segment_bytes.min(MAX_LOG_BYTES) / 4;
        if file.is_in_memory || file.is_wasteful(slack_bytes) {
            self.rewrite_if_there_is_room(file)?;
        }
        if file.is_in_memory && file.is_wasteful(slack_bytes) {
            self.move_to_memory(file)?;
        }
        Ok(())
    }
}
