//! The end of the log: turns records into a synced batch, and the batch into index state.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::Shared;
use super::checkpointing::{OVERDUE_CHANGES, is_worth_a_checkpoint};
use super::format::{BatchHeader, SegmentHeader};
use super::segments::OpenSegment;
use crate::codec::{self, Decoded, Records};
use crate::index::{Body, Generation, Index, Location, LogPlace, Outline};
use crate::{Fate, StoreError, Term};

/// A segment that takes no more batches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct SealedSegment {
    pub generation: Generation,
    pub size_bytes: u64,
}

/// Whoever holds its lock is the one thread that writes.
pub(super) struct Log {
    pub sealed: VecDeque<SealedSegment>,
    pub sealed_bytes: u64,
    pub active: OpenSegment,
    /// Where the next batch goes in the active segment.
    pub tail: u64,
    pub last_batch: LogPlace,
    pub synced_index: u64,
    /// When the first batch after that one was written.
    pub unsynced_since: Option<Instant>,
    pub uncheckpointed_bytes: u64,
    pub term: Term,
    /// The first batch of a term is always synced. Whatever a power cut has left beyond the tail
    /// is then of an older term than what is written over it, and cannot pass for its sequel.
    pub synced_term: Term,
    /// Reused for the batches that come from the append buffer.
    pub batch: Vec<u8>,
}

/// A batch is built with room for its header in front.
pub(super) fn start_batch(batch: &mut Vec<u8>) {
    batch.clear();
    batch.resize(BatchHeader::BYTES, 0);
}

impl Log {
    /// Whether a batch can be written without opening the next segment.
    pub fn has_room_for(&self, batch_bytes: usize) -> bool {
        let block_bytes = self.active.file.block_bytes() as u64;
        let end = self.tail + (batch_bytes as u64).next_multiple_of(block_bytes);
        // An empty segment grows to take any batch. The tail is off a block boundary when the
        // directory came from a disk with smaller blocks.
        self.is_active_empty()
            || (end <= self.active.size_bytes && self.tail.is_multiple_of(block_bytes))
    }

    pub fn room_bytes(&self) -> u64 {
        self.active.size_bytes.saturating_sub(self.tail)
    }

    pub fn is_active_empty(&self) -> bool {
        self.tail == SegmentHeader::BYTES as u64
    }

    /// A failure stops the journal.
    pub fn sync(&mut self, shared: &Shared) -> Result<(), StoreError> {
        if self.unsynced_since.take().is_some() {
            let failed = |cause| shared.files.error("sync", self.active.header.generation, cause);
            self.active
                .file
                .sync()
                .map_err(failed)
                .inspect_err(|error| shared.stop(error.clone()))?;
            self.synced_index = self.last_batch.index;
        }
        Ok(())
    }

    /// Writes `batch`, then applies it to the index. If it `syncs`, all before it must be synced.
    pub fn write(&mut self, shared: &Shared, batch: &mut Vec<u8>, syncs: bool) -> Fate {
        if !self.has_room_for(batch.len())
            && let Err(error) = self.roll(shared)
        {
            return Fate::Failed(error);
        }
        let SegmentHeader { generation, salt, .. } = self.active.header;
        let records = BatchHeader::BYTES..batch.len();
        batch.resize(batch.len().next_multiple_of(self.active.file.block_bytes()), 0);
        let header = BatchHeader {
            records_checksum: salt.checksum(&batch[records.clone()]),
            records_bytes: records.len() as u32,
            padded_bytes: batch.len() as u32,
            term: self.term,
            index: self.last_batch.index + 1,
            synced_index: self.synced_index,
            highest_id: shared.index.lock().highest_id(),
            oldest_segment: self.sealed.front().map_or(generation, |oldest| oldest.generation),
            newest_segment: shared.newest_segment.load(Relaxed),
        };
        batch[..BatchHeader::BYTES].copy_from_slice(&header.encode(salt));
        // Recovery takes an empty segment that has a successor for a damaged one.
        let is_first = self.synced_term < self.term || self.is_active_empty();
        let (file, syncs) = (&mut self.active.file, syncs || is_first);
        let written = if syncs {
            file.write_synced_at(self.tail, batch)
        } else {
            file.write_at(self.tail, batch)
        };
        if let Err(cause) = written {
            return Fate::Unknown(shared.files.error("write and sync", generation, cause));
        }
        if syncs && self.unsynced_since.is_none() {
            (self.synced_index, self.synced_term) = (header.index, self.term);
        } else {
            self.unsynced_since.get_or_insert_with(Instant::now);
        }

        let mut index = shared.index.lock();
        apply(&mut index, &batch[records], generation, self.tail)
            .expect("records decode as encoded");
        index.sweep(false);
        let change_count = index.change_count();
        drop(index);
        shared.is_indexing.store(change_count >= OVERDUE_CHANGES, Relaxed);

        let prepare_at = self.active.size_bytes / 8;
        let was_below = self.tail <= prepare_at.max(SegmentHeader::BYTES as u64);
        self.last_batch = header.place(generation, self.tail);
        self.uncheckpointed_bytes += batch.len() as u64;
        self.tail += batch.len() as u64;
        self.active.size_bytes = self.active.size_bytes.max(self.tail);
        shared.used_bytes.store(self.sealed_bytes + self.tail, Relaxed);
        shared.room_bytes.store(self.room_bytes(), Relaxed);
        shared.active_bytes.store(self.active.size_bytes, Relaxed);
        if (was_below && self.wants_next_segment())
            || is_worth_a_checkpoint(
                change_count,
                self.uncheckpointed_bytes,
                shared.files.segment_bytes,
            )
        {
            shared.maintenance.request();
        }
        Fate::Durable
    }

    /// A broker that stores next to nothing never pays for a second segment.
    pub fn wants_next_segment(&self) -> bool {
        self.tail > self.active.size_bytes / 8
    }

    pub fn roll(&mut self, shared: &Shared) -> Result<(), StoreError> {
        self.sync(shared)?;
        let mut next = shared.next_segment.lock();
        let segment = match next.take() {
            Some(segment) => segment,
            // The disk may still have room for a small one, which grows to take the batch.
            None => shared.prepare_segment().or_else(|error| match error.is_disk_full() {
                true => shared.prepare_segment_of(shared.files.first_segment_bytes()),
                false => Err(error),
            })?,
        };
        let OpenSegment { header, size_bytes, .. } = std::mem::replace(&mut self.active, segment);
        self.sealed.push_back(SealedSegment { generation: header.generation, size_bytes });
        self.sealed_bytes += size_bytes;
        self.tail = SegmentHeader::BYTES as u64;
        shared.maintenance.request();
        Ok(())
    }
}

/// Applies the records of the batch at `batch_offset`. Fails with a bad record's file offset.
pub(super) fn apply(
    index: &mut Index,
    records: &[u8],
    segment: Generation,
    batch_offset: u64,
) -> Result<(), u64> {
    let file_offset = |offset: usize| batch_offset + (BatchHeader::BYTES + offset) as u64;
    for decoded in Records::new(records) {
        match decoded.map_err(file_offset)? {
            Decoded::Body(id, fields) => {
                let offset = u32::try_from(file_offset(fields.start)).map_err(|_| batch_offset)?;
                let location = Location { offset, length: fields.len() as u32 };
                let outline = codec::properties_of(&records[fields.clone()])
                    .and_then(|(format, properties)| Outline::of(format, properties, fields.len()));
                index.store_body(id, Body::InSegment(location, outline), segment);
            }
            Decoded::Other(record) => index.apply(record, segment),
        }
    }
    Ok(())
}
