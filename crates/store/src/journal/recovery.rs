//! Replays the segments, and tells a torn tail from damage. Writes nothing until it knows.

use std::collections::VecDeque;

use bytes::Bytes;

use super::BodyLocation;
use super::format::{BadSegmentHeader, BatchHeader, FORMAT_VERSION, SegmentHeader};
use super::log::{self, Log, SealedSegment};
use super::segments::{OpenSegment, SegmentFiles};
use crate::StoreError;
use crate::disk::SECTOR_BYTES;
use crate::index::{Generation, Index};

const READ_AHEAD_BYTES: usize = 1 << 20;
const START: u64 = SegmentHeader::BYTES as u64;

pub(super) struct Replayed {
    pub index: Index<BodyLocation>,
    pub log: Log,
    pub next_segment: Option<OpenSegment>,
}

pub(super) fn replay(files: &SegmentFiles) -> Result<Replayed, StoreError> {
    let generations = files.list_segments()?;
    let missing = |segment| StoreError::MissingSegment { path: files.path_of(segment) };
    if let Some(pair) = generations.windows(2).find(|pair| pair[0] + 1 != pair[1]) {
        return Err(missing(pair[0] + 1));
    }

    let mut replay = Replay { files, index: Index::new(), last: None };
    let mut sealed = VecDeque::new();
    for &generation in &generations {
        let mut reader = SegmentReader::open(files, generation)?;
        let used_bytes = replay.replay_segment(&mut reader)?;
        // A segment is only left once it has a batch, and only one is prepared ahead.
        if let Some(&SealedSegment { generation, used_bytes: START, .. }) = sealed.back()
            && (used_bytes > START || sealed.len() > 1)
        {
            return Err(files.damaged(generation, START, "its first batch is unreadable"));
        }
        let size_bytes = reader.segment.size_bytes;
        sealed.push_back(SealedSegment { generation, used_bytes, size_bytes });
    }
    let Replay { mut index, last, .. } = replay;

    let last = last.map(|(header, _)| header);
    if let (Some(&oldest), Some(&newest)) = (generations.first(), generations.last()) {
        let needed = last.map_or((1, 1), |last| (last.oldest_segment, last.newest_segment));
        if needed.0 < oldest {
            return Err(missing(oldest - 1));
        }
        if needed.1 > newest {
            return Err(missing(newest + 1));
        }
    }
    index.drop_open_transactions();
    if let Some(entry) = index.entry_without_body() {
        let problem = format!("no segment holds message {}", entry.value.message.0);
        return Err(files.damaged(entry.home, 0, &problem));
    }

    files.remove_spares()?;
    let has_next = sealed.len() > 1 && sealed.back().is_some_and(|last| last.used_bytes == START);
    let next_segment = sealed.pop_back_if(|_| has_next).map(|next| reopen(files, next));
    let (active, tail) = match sealed.pop_back() {
        Some(active) => (reopen(files, active)?, active.used_bytes),
        None => (files.prepare(1)?, START),
    };
    // The last run may have died between a rename and its sync.
    files.sync_directory()?;
    let BatchHeader { index: last_index, term, .. } = last.unwrap_or_default();
    let log = Log { sealed, active, tail, last_index, term, batch: Vec::new() };
    Ok(Replayed { index, log, next_segment: next_segment.transpose()? })
}

/// Syncs as well: the last run may have left a whole batch in the page cache only, and the next
/// batch will vouch for it.
fn reopen(files: &SegmentFiles, segment: SealedSegment) -> Result<OpenSegment, StoreError> {
    let mut open = SegmentReader::open(files, segment.generation)?.segment;
    open.file.sync().map_err(|cause| files.error("sync", segment.generation, cause))?;
    Ok(open)
}

struct Replay<'a> {
    files: &'a SegmentFiles,
    index: Index<BodyLocation>,
    /// The last good batch, with the segment and offset at which it ends.
    last: Option<(BatchHeader, (Generation, u64))>,
}

impl Replay<'_> {
    /// Returns where the segment's good batches end.
    fn replay_segment(&mut self, reader: &mut SegmentReader<'_>) -> Result<u64, StoreError> {
        let generation = reader.segment.header.generation;
        let mut offset = START;
        while let Some((header, records)) = reader.batch_at(offset)? {
            if let Some((last, (segment, end))) = self.last
                && header.index != last.index + 1
            {
                let problem = format!("batch {} is unreadable or missing", last.index + 1);
                return Err(self.files.damaged(segment, end, &problem));
            }
            log::apply(&mut self.index, &records, generation, offset).map_err(|offset| {
                self.files.damaged(generation, offset, "the record there cannot be decoded")
            })?;
            self.index.note_id(header.highest_id);
            offset += u64::from(header.padded_bytes);
            self.last = Some((header, (generation, offset)));
        }
        self.check_tail(reader, offset)?;
        Ok(offset)
    }

    /// What follows the last good batch is a torn write or unused space, unless a later batch
    /// says that more had been synced.
    fn check_tail(&self, reader: &mut SegmentReader<'_>, tail: u64) -> Result<(), StoreError> {
        let SegmentHeader { generation, salt, prepared_bytes } = reader.segment.header;
        let last_index = self.last.map_or(0, |(last, _)| last.index);
        let size_bytes = reader.segment.size_bytes;
        if size_bytes < prepared_bytes.into() {
            return Err(self.files.damaged(generation, size_bytes, "the file was cut short"));
        }
        for offset in (tail..size_bytes).step_by(SECTOR_BYTES) {
            let header = BatchHeader::decode(&reader.read(offset, BatchHeader::BYTES)?, salt);
            if header.is_some_and(|header| header.synced_index > last_index) {
                let problem = "a batch that had been synced does not match its checksum";
                return Err(self.files.damaged(generation, tail, problem));
            }
        }
        Ok(())
    }
}

struct SegmentReader<'a> {
    files: &'a SegmentFiles,
    segment: OpenSegment,
    window: Bytes,
    window_offset: u64,
}

impl<'a> SegmentReader<'a> {
    fn open(files: &'a SegmentFiles, generation: Generation) -> Result<Self, StoreError> {
        let failed = |cause| files.error("read", generation, cause);
        let file = files.open(generation)?;
        let size_bytes = file.size_bytes().map_err(failed)?;
        let block = file.read_at(0, SegmentHeader::BYTES).map_err(failed)?;
        let header = SegmentHeader::decode(&block).map_err(|bad| match bad {
            BadSegmentHeader::Version(found) => {
                let path = files.path_of(generation);
                StoreError::NewerFormat { path, found, supported: FORMAT_VERSION }
            }
            BadSegmentHeader::Damaged => files.damaged(generation, 0, "it has no valid header"),
        })?;
        if header.generation != generation {
            let problem = format!("its header says that it is segment {}", header.generation);
            return Err(files.damaged(generation, 0, &problem));
        }
        let segment = OpenSegment { header, file, size_bytes };
        Ok(Self { files, segment, window: Bytes::new(), window_offset: 0 })
    }

    /// Returns fewer bytes at the end of the file.
    fn read(&mut self, offset: u64, length: usize) -> Result<Bytes, StoreError> {
        let length = length.min(self.segment.size_bytes.saturating_sub(offset) as usize);
        let window_end = self.window_offset + self.window.len() as u64;
        if offset < self.window_offset || offset + length as u64 > window_end {
            let read = self.segment.file.read_at(offset, length.max(READ_AHEAD_BYTES));
            let generation = self.segment.header.generation;
            self.window = read.map_err(|cause| self.files.error("read", generation, cause))?;
            self.window_offset = offset;
        }
        let start = (offset - self.window_offset) as usize;
        Ok(self.window.slice(start..self.window.len().min(start + length)))
    }

    fn batch_at(&mut self, offset: u64) -> Result<Option<(BatchHeader, Bytes)>, StoreError> {
        let salt = self.segment.header.salt;
        let Some(header) = BatchHeader::decode(&self.read(offset, BatchHeader::BYTES)?, salt)
        else {
            return Ok(None);
        };
        let records =
            self.read(offset + BatchHeader::BYTES as u64, header.records_bytes as usize)?;
        let is_whole = offset + u64::from(header.padded_bytes) <= self.segment.size_bytes
            && salt.checksum(&records) == header.records_checksum;
        Ok(is_whole.then_some((header, records)))
    }
}
