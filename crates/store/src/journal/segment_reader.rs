//! Reads a segment's batches in order.

use bytes::Bytes;

use super::format::{BadSegmentHeader, BatchHeader, FORMAT_VERSION, Salt, SegmentHeader};
use super::segments::{OpenSegment, SegmentFiles};
use crate::StoreError;
use crate::index::{Generation, LogPlace};

const READ_AHEAD_BYTES: usize = 1 << 20;

pub(super) struct SegmentReader<'a> {
    files: &'a SegmentFiles,
    pub segment: OpenSegment,
    window: Bytes,
    window_offset: u64,
}

impl<'a> SegmentReader<'a> {
    pub fn open(files: &'a SegmentFiles, generation: Generation) -> Result<Self, StoreError> {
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

    /// For a segment whose header is damaged, with the salt that its first batch was written under.
    pub fn salvage(files: &'a SegmentFiles, generation: Generation) -> Result<Self, StoreError> {
        let failed = |cause| files.error("read", generation, cause);
        let file = files.open(generation)?;
        let size_bytes = file.size_bytes().map_err(failed)?;
        let first =
            file.read_at(SegmentHeader::BYTES as u64, BatchHeader::BYTES).map_err(failed)?;
        let header = SegmentHeader { generation, salt: Salt::of_batch(&first), prepared_bytes: 0 };
        let segment = OpenSegment { header, file, size_bytes };
        Ok(Self { files, segment, window: Bytes::new(), window_offset: 0 })
    }

    pub fn check_size(&self) -> Result<(), StoreError> {
        let OpenSegment { header, size_bytes, .. } = self.segment;
        if size_bytes < header.prepared_bytes.into() {
            return Err(self.files.damaged(
                header.generation,
                size_bytes,
                "the file was cut short",
            ));
        }
        Ok(())
    }

    /// A checkpoint's batch had been synced, so what is left of it is no torn tail. Its salted
    /// checksum tells it from what another journal, or an older copy of this one, has there.
    pub fn check_checkpointed(&mut self, place: LogPlace) -> Result<(), StoreError> {
        if self.batch_at(place.offset)?.is_some() {
            return Ok(());
        }
        let header = self.read(place.offset, BatchHeader::BYTES)?;
        let Some((checksum, records_bytes)) = BatchHeader::unchecked_records(&header) else {
            return Ok(());
        };
        let records =
            self.read(place.offset + BatchHeader::BYTES as u64, records_bytes as usize)?;
        let SegmentHeader { generation, salt, .. } = self.segment.header;
        if checksum == place.checksum
            || (!records.is_empty() && salt.checksum(&records) == place.checksum)
        {
            let problem = "a batch that had been synced does not match its checksum";
            return Err(self.files.damaged(generation, place.offset, problem));
        }
        Ok(())
    }

    /// Makes the next read go to the file, which another process may have written to.
    pub fn forget(&mut self) {
        self.window.clear();
    }

    /// Returns fewer bytes at the end of the file.
    pub fn read(&mut self, offset: u64, length: usize) -> Result<Bytes, StoreError> {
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

    pub fn batch_at(&mut self, offset: u64) -> Result<Option<(BatchHeader, Bytes)>, StoreError> {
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
