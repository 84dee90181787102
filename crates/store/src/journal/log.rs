//! The end of the log: turns records into a synced batch, and the batch into index state.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;

use super::codec::{self, Decoded};
use super::format::{BatchHeader, SegmentHeader};
use super::segments::OpenSegment;
use super::{BodyLocation, Shared};
use crate::index::{Generation, Index};
use crate::{Fate, StoreError, Term};

/// A segment that takes no more batches.
#[derive(Debug, Clone, Copy)]
pub(super) struct SealedSegment {
    pub generation: Generation,
    pub used_bytes: u64,
    pub size_bytes: u64,
}

/// Whoever holds its lock is the one thread that writes.
pub(super) struct Log {
    pub sealed: VecDeque<SealedSegment>,
    pub active: OpenSegment,
    /// Where the next batch goes in the active segment.
    pub tail: u64,
    pub last_index: u64,
    pub term: Term,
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
        self.tail == SegmentHeader::BYTES as u64
            || (end <= self.active.size_bytes && self.tail.is_multiple_of(block_bytes))
    }

    /// Writes and syncs `batch`, then applies it to the index.
    pub fn write(&mut self, shared: &Shared, batch: &mut Vec<u8>) -> Fate {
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
            index: self.last_index + 1,
            synced_index: self.last_index,
            highest_id: shared.index.lock().highest_id(),
            oldest_segment: self.sealed.front().map_or(generation, |oldest| oldest.generation),
            newest_segment: shared.newest_segment.load(Relaxed),
        };
        batch[..BatchHeader::BYTES].copy_from_slice(&header.encode(salt));
        if let Err(cause) = self.active.file.write_synced_at(self.tail, batch) {
            return Fate::Unknown(shared.files.error("write and sync", generation, cause));
        }

        let mut index = shared.index.lock();
        apply(&mut index, &batch[records], generation, self.tail)
            .expect("records decode as encoded");
        index.sweep();
        drop(index);

        let prepare_at = self.active.size_bytes / 8;
        let was_below = self.tail <= prepare_at.max(SegmentHeader::BYTES as u64);
        self.last_index = header.index;
        self.tail += batch.len() as u64;
        self.active.size_bytes = self.active.size_bytes.max(self.tail);
        if was_below && self.wants_next_segment() {
            shared.maintenance.request();
        }
        Fate::Durable
    }

    /// A broker that stores next to nothing never pays for a second segment.
    pub fn wants_next_segment(&self) -> bool {
        self.tail > self.active.size_bytes / 8
    }

    fn roll(&mut self, shared: &Shared) -> Result<(), StoreError> {
        let mut next = shared.next_segment.lock();
        let segment = match next.take() {
            Some(segment) => segment,
            None => shared.prepare_segment()?,
        };
        let OpenSegment { header, size_bytes, .. } = std::mem::replace(&mut self.active, segment);
        let generation = header.generation;
        self.sealed.push_back(SealedSegment { generation, used_bytes: self.tail, size_bytes });
        self.tail = SegmentHeader::BYTES as u64;
        shared.maintenance.request();
        Ok(())
    }
}

/// Applies the records of the batch at `batch_offset`. Fails with a bad record's file offset.
pub(super) fn apply(
    index: &mut Index<BodyLocation>,
    records: &[u8],
    segment: Generation,
    batch_offset: u64,
) -> Result<(), u64> {
    let file_offset = |offset: usize| batch_offset + (BatchHeader::BYTES + offset) as u64;
    let mut offset = 0;
    while offset < records.len() {
        let (decoded, next) = codec::decode(records, offset).ok_or(file_offset(offset))?;
        match decoded {
            Decoded::Body(id, fields) => {
                let start = u32::try_from(file_offset(fields.start));
                let offset = start.map_err(|_| file_offset(offset))?;
                index.store_body(id, BodyLocation { offset, length: fields.len() as u32 }, segment);
            }
            Decoded::Other(record) => index.apply(record, segment),
        }
        offset = next;
    }
    Ok(())
}
