//! The segment files: their names, and how one is made, reused and let go.
//!
//! A file has a segment's name only while it has that segment's header, synced. Until then,
//! and once it is retired, it is a spare, whose content means nothing.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::format::{Salt, SegmentHeader};
use crate::disk::{Disk, DiskFile};
use crate::index::{Generation, IndexFile};
use crate::{CollectionSettings, JournalSettings, StoreError};

/// The first segment is small, so that a new broker starts at once.
pub(super) const FIRST_SEGMENT_BYTES: u64 = 1 << 20;
const ZERO_CHUNK_BYTES: u64 = 256 << 10;
/// When the disk fills up, these let consumers go on, and the index be written.
const RESERVE_FILES: usize = 2;
pub(super) const SEGMENT_SUFFIX: &str = ".seg";
pub(super) const SPARE_SUFFIX: &str = ".spare";

pub(super) fn segment_name(generation: Generation) -> String {
    format!("{generation:010}{SEGMENT_SUFFIX}")
}

fn spare_name() -> String {
    format!("{:010}{SPARE_SUFFIX}", fastrand::u32(..))
}

pub(super) fn parse_name(name: &str, suffix: &str) -> Option<Generation> {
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
    pub collection: CollectionSettings,
    archive_directory: Option<PathBuf>,
    /// Spare files of the right size. Overwriting one is cheaper than zeroing a new one.
    free: Mutex<Vec<String>>,
    has_adopted_spares: AtomicBool,
}

/// The limit does not count spares, so they get no more room than the log has.
fn fit_collection(settings: &JournalSettings, segment_bytes: u64) -> CollectionSettings {
    let (asked, percents) = (settings.collection, CollectionSettings::COMPACT_PERCENTS);
    let fitting = settings.limit_bytes.map_or(u64::MAX, |limit| limit / segment_bytes);
    let most = fitting.min(CollectionSettings::MAX_SEGMENTS.into()) as u16;
    let most_kept = most.max(CollectionSettings::default().pool_segments);
    CollectionSettings {
        compact_percent: asked.compact_percent.clamp(*percents.start(), *percents.end()),
        min_segments: asked.min_segments.min(most),
        pool_segments: asked.pool_segments.max(asked.min_segments).min(most_kept),
        ..asked
    }
}

impl SegmentFiles {
    pub fn new(disk: Arc<dyn Disk>, settings: &JournalSettings) -> Self {
        // Room comes back a segment at a time.
        let segment_bytes =
            settings.segment_bytes.min(settings.limit_bytes.unwrap_or(u64::MAX) / 8);
        let segment_bytes = segment_bytes
            .clamp(JournalSettings::MIN_SEGMENT_BYTES, JournalSettings::MAX_SEGMENT_BYTES)
            .next_multiple_of(SegmentHeader::BYTES as u64);
        let archive_directory = settings.archive_directory.clone();
        Self {
            disk,
            segment_bytes,
            collection: fit_collection(settings, segment_bytes),
            archive_directory,
            free: Mutex::default(),
            has_adopted_spares: false.into(),
        }
    }

    pub fn disk(&self) -> &Arc<dyn Disk> {
        &self.disk
    }

    pub fn error(&self, action: &'static str, segment: Generation, cause: io::Error) -> StoreError {
        self.file_error(action, &segment_name(segment), cause)
    }

    fn file_error(&self, action: &'static str, name: &str, cause: io::Error) -> StoreError {
        StoreError::io(action, self.disk.path_of(name), cause)
    }

    pub fn path_of(&self, segment: Generation) -> PathBuf {
        self.disk.path_of(&segment_name(segment))
    }

    pub fn damaged(&self, segment: Generation, offset: u64, problem: &str) -> StoreError {
        StoreError::Damaged { path: self.path_of(segment), offset, problem: problem.to_owned() }
    }

    pub fn missing(&self, segment: Generation) -> StoreError {
        StoreError::MissingSegment { path: self.path_of(segment) }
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
        self.disk.open(&segment_name(segment)).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => self.missing(segment),
            _ => self.error("open", segment, cause),
        })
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

    fn list_spares(&self) -> Result<impl Iterator<Item = String>, StoreError> {
        Ok(self.list(SPARE_SUFFIX)?.into_iter().map(|it| format!("{it:010}{SPARE_SUFFIX}")))
    }

    /// Keeps the last run's reserve, since on a full disk its room might never come back.
    pub fn adopt_spares(&self) -> Result<(), StoreError> {
        let mut free = Vec::new();
        let most = RESERVE_FILES.max(self.collection.pool_segments.into());
        for name in self.list_spares()? {
            let size = self.disk.open(&name).and_then(|file| file.size_bytes());
            if free.len() < most && size.is_ok_and(|size| size == self.segment_bytes) {
                free.push(name);
            } else {
                self.remove(&name)?;
            }
        }
        *self.free.lock() = free;
        self.has_adopted_spares.store(true, Relaxed);
        Ok(())
    }

    pub fn has_spare(&self) -> bool {
        !self.free.lock().is_empty()
    }

    pub fn is_reserve_full(&self) -> bool {
        self.free.lock().len() >= RESERVE_FILES
    }

    /// The spares go too, since a recycled one still has the bytes of old messages.
    pub fn remove_all(&self) -> Result<(), StoreError> {
        IndexFile::remove(&*self.disk);
        self.list_spares()?.try_for_each(|spare| self.remove(&spare))?;
        self.list_segments()?.into_iter().try_for_each(|old| self.remove(&segment_name(old)))?;
        self.sync_directory()
    }

    pub fn first_segment_bytes(&self) -> u64 {
        self.segment_bytes.min(FIRST_SEGMENT_BYTES)
    }

    /// Makes a segment whose blocks all exist already, so that syncing a write to it changes
    /// no metadata.
    pub fn prepare(
        &self,
        generation: Generation,
        size_bytes: u64,
    ) -> Result<OpenSegment, StoreError> {
        let header = SegmentHeader {
            generation,
            salt: Salt(fastrand::u32(1..)),
            prepared_bytes: size_bytes as u32,
        };
        let reused = self.free.lock().pop_if(|_| size_bytes == self.segment_bytes);
        let name = reused.map_or_else(|| self.create_spare(size_bytes), Ok)?;
        let write = || {
            let mut file = self.disk.open(&name)?;
            file.write_at(0, &header.encode())?;
            file.sync()?;
            Ok(file)
        };
        let file = write().map_err(|cause| self.file_error("write", &name, cause))?;
        self.rename(&name, &segment_name(generation))?;
        self.sync_directory()?;
        Ok(OpenSegment { header, file, size_bytes })
    }

    pub fn fill_reserve(&self) -> Result<(), StoreError> {
        while !self.is_reserve_full() {
            let name = self.create_spare(self.segment_bytes)?;
            self.free.lock().push(name);
        }
        Ok(())
    }

    /// Makes one of the files that are asked for ahead of need. Returns false if none is missing,
    /// or if the disk has no room for it, which holds nobody back.
    pub fn add_spare_ahead(&self, segment_count: usize) -> Result<bool, StoreError> {
        if self.free.lock().len() + segment_count >= self.collection.min_segments.into() {
            return Ok(false);
        }
        match self.create_spare(self.segment_bytes) {
            Ok(name) => self.free.lock().push(name),
            Err(error) if error.is_disk_full() => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// Returns false if there is none to give.
    fn give_up_spare(&self, kept_spares: usize) -> Result<bool, StoreError> {
        let mut free = self.free.lock();
        if (1..=kept_spares).contains(&free.len()) {
            return Ok(false);
        }
        let spare = free.pop();
        drop(free);
        // A start may need the room before it has adopted them. Later, any other is on its way to
        // being a segment.
        let spare = match spare {
            None if !self.has_adopted_spares.load(Relaxed) => self.list_spares()?.next(),
            spare => spare,
        };
        spare.map_or(Ok(false), |name| self.remove(&name).map(|()| true))
    }

    /// Tries again with the room of each spare, since without an index no segment could be freed.
    pub fn even_if_full<T>(
        &self,
        write: impl FnMut() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.even_if_full_keeping(0, write)
    }

    pub fn even_if_full_keeping<T>(
        &self,
        kept_spares: usize,
        mut write: impl FnMut() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        loop {
            match write() {
                Err(error) if error.is_disk_full() && self.give_up_spare(kept_spares)? => {}
                result => return result,
            }
        }
    }

    /// It leaves nothing behind on a full disk.
    fn create_spare(&self, size_bytes: u64) -> Result<String, StoreError> {
        let (name, zeros) = (spare_name(), vec![0; ZERO_CHUNK_BYTES.min(size_bytes) as usize]);
        let write = || {
            let mut file = self.disk.create(&name)?;
            for offset in (0..size_bytes).step_by(zeros.len()) {
                file.write_at(offset, &zeros[..zeros.len().min((size_bytes - offset) as usize)])?;
            }
            file.sync()
        };
        write().map_err(|cause| {
            let _ = self.disk.remove(&name);
            self.file_error("write", &name, cause)
        })?;
        Ok(name)
    }

    pub fn retire(
        &self,
        segment: Generation,
        size_bytes: u64,
        sealed_count: usize,
    ) -> Result<(), StoreError> {
        let (name, free_count) = (segment_name(segment), self.free.lock().len());
        let is_wanted = free_count < RESERVE_FILES
            || free_count + sealed_count < self.collection.pool_segments.into();
        let mut spare = None;
        if let Some(archive) = &self.archive_directory {
            self.disk
                .move_out(&name, archive)
                .map_err(|cause| self.file_error("archive", &name, cause))?;
        } else if is_wanted && size_bytes == self.segment_bytes {
            self.rename(&name, spare.insert(spare_name()))?;
        } else {
            self.remove(&name)?;
        }
        // One at a time, so that a crash leaves no gap among the segments.
        self.sync_directory()?;
        self.free.lock().extend(spare);
        Ok(())
    }

    pub fn unlock(&self) {
        self.disk.unlock();
    }
}
