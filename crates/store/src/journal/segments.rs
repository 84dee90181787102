//! The segment files: their names, and how one is made, reused and let go.
//!
//! A file has a segment's name only while it has that segment's header, synced. Until then,
//! and once it is retired, it has a name that recovery deletes.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::format::{Salt, SegmentHeader};
use crate::StoreError;
use crate::disk::{Disk, DiskFile};
use crate::index::Generation;

/// The first segment is small, so that a new broker starts at once.
const FIRST_SEGMENT_BYTES: u64 = 1 << 20;
const ZERO_CHUNK_BYTES: u64 = 256 << 10;
const MAX_FREE_FILES: usize = 2;
const SEGMENT_SUFFIX: &str = ".seg";
const SPARE_SUFFIX: &str = ".spare";

pub(super) fn segment_name(generation: Generation) -> String {
    format!("{generation:010}{SEGMENT_SUFFIX}")
}

fn spare_name(generation: Generation) -> String {
    format!("{generation:010}{SPARE_SUFFIX}")
}

fn parse_name(name: &str, suffix: &str) -> Option<Generation> {
    let digits = name.strip_suffix(suffix).filter(|digits| digits.len() == 10)?;
    digits.parse().ok()
}

/// A segment that is being written, or is next.
pub(super) struct OpenSegment {
    pub header: SegmentHeader,
    pub file: Box<dyn DiskFile>,
    pub size_bytes: u64,
}

pub(super) struct SegmentFiles {
    disk: Arc<dyn Disk>,
    pub segment_bytes: u64,
    /// Retired files of the right size. Overwriting one is cheaper than zeroing a new one.
    free: Mutex<Vec<String>>,
}

impl SegmentFiles {
    pub fn new(disk: Arc<dyn Disk>, segment_bytes: u64) -> Self {
        let segment_bytes = segment_bytes.next_multiple_of(SegmentHeader::BYTES as u64);
        Self { disk, segment_bytes, free: Mutex::default() }
    }

    pub fn error(&self, action: &'static str, segment: Generation, cause: io::Error) -> StoreError {
        self.file_error(action, &segment_name(segment), cause)
    }

    fn file_error(&self, action: &'static str, name: &str, cause: io::Error) -> StoreError {
        StoreError::io(action, self.disk.path_of(name), cause)
    }

    pub fn path_of(&self, segment: Generation) -> std::path::PathBuf {
        self.disk.path_of(&segment_name(segment))
    }

    pub fn damaged(&self, segment: Generation, offset: u64, problem: &str) -> StoreError {
        StoreError::Damaged { path: self.path_of(segment), offset, problem: problem.to_owned() }
    }

    fn list(&self, suffix: &str) -> Result<Vec<Generation>, StoreError> {
        let names = self.disk.list().map_err(|cause| self.file_error("list", "", cause))?;
        let mut found: Vec<_> = names.iter().filter_map(|name| parse_name(name, suffix)).collect();
        found.sort_unstable();
        Ok(found)
    }

    pub fn list_segments(&self) -> Result<Vec<Generation>, StoreError> {
        self.list(SEGMENT_SUFFIX)
    }

    pub fn open(&self, segment: Generation) -> Result<Box<dyn DiskFile>, StoreError> {
        self.disk.open(&segment_name(segment)).map_err(|cause| self.error("open", segment, cause))
    }

    fn remove(&self, name: &str) -> Result<(), StoreError> {
        self.disk.remove(name).map_err(|cause| self.file_error("delete", name, cause))
    }

    fn rename(&self, from: &str, to: &str) -> Result<(), StoreError> {
        self.disk.rename(from, to).map_err(|cause| self.file_error("rename", from, cause))
    }

    pub fn sync_directory(&self) -> Result<(), StoreError> {
        self.disk.sync_directory().map_err(|cause| self.file_error("sync", "", cause))
    }

    pub fn remove_spares(&self) -> Result<(), StoreError> {
        self.list(SPARE_SUFFIX)?.into_iter().try_for_each(|spare| self.remove(&spare_name(spare)))
    }

    pub fn remove_segments(&self) -> Result<(), StoreError> {
        self.list_segments()?.into_iter().try_for_each(|old| self.remove(&segment_name(old)))?;
        self.sync_directory()
    }

    /// Makes a segment whose blocks all exist already, so that syncing a write to it changes
    /// no metadata.
    pub fn prepare(&self, generation: Generation) -> Result<OpenSegment, StoreError> {
        let size_bytes = match generation {
            1 => self.segment_bytes.min(FIRST_SEGMENT_BYTES),
            _ => self.segment_bytes,
        };
        let header = SegmentHeader {
            generation,
            salt: Salt(fastrand::u32(1..)),
            prepared_bytes: size_bytes as u32,
        };
        let reused = self.free.lock().pop();
        let name = reused.clone().unwrap_or_else(|| spare_name(generation));
        let write = || {
            let mut file = match reused {
                Some(_) => self.disk.open(&name)?,
                None => self.create_zeroed(&name, size_bytes)?,
            };
            file.write_at(0, &header.encode())?;
            file.sync()?;
            Ok(file)
        };
        let file = write().map_err(|cause| self.file_error("write", &name, cause))?;
        self.rename(&name, &segment_name(generation))?;
        self.sync_directory()?;
        Ok(OpenSegment { header, file, size_bytes })
    }

    fn create_zeroed(&self, name: &str, size_bytes: u64) -> io::Result<Box<dyn DiskFile>> {
        let mut file = self.disk.create(name)?;
        let zeros = vec![0; ZERO_CHUNK_BYTES.min(size_bytes) as usize];
        for offset in (0..size_bytes).step_by(zeros.len()) {
            file.write_at(offset, &zeros[..zeros.len().min((size_bytes - offset) as usize)])?;
        }
        Ok(file)
    }

    pub fn retire(&self, segment: Generation, size_bytes: u64) -> Result<(), StoreError> {
        let keep = size_bytes == self.segment_bytes && self.free.lock().len() < MAX_FREE_FILES;
        if keep {
            self.rename(&segment_name(segment), &spare_name(segment))?;
        } else {
            self.remove(&segment_name(segment))?;
        }
        // One at a time, so that a crash leaves no gap among the segments.
        self.sync_directory()?;
        if keep {
            self.free.lock().push(spare_name(segment));
        }
        Ok(())
    }

    pub fn unlock(&self) {
        self.disk.unlock();
    }
}
