//! A journal that is only read, and that its broker may be adding to.
//!
//! The directory's shared lock keeps the broker from retiring segments. It goes with the reader's
//! process, and a broker that is out of room ignores it.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use super::replace::is_committed_replacement;
use super::{DataError, IndexState, Progress, names_in};
use crate::disk::{Disk, OsDisk};
use crate::index::{Checkpoint, Generation, IndexFile};
use crate::journal::segments::{SEGMENT_SUFFIX, SegmentFiles, parse_name};
use crate::{JournalSettings, StoreError};

pub(super) struct Source<'a> {
    pub files: SegmentFiles,
    /// Those that there were at the start, which bounds the work. There is one at least.
    pub segments: Vec<Generation>,
    /// Its batch is in one of them, if it belongs to this log.
    pub checkpoint: Result<Arc<Checkpoint>, IndexState>,
    pub progress: Progress<'a>,
}

/// Whether the directory has any of a journal's segments.
pub fn is_journal(directory: &Path) -> Result<bool, StoreError> {
    match names_in(directory) {
        Err(StoreError::Io { cause, .. })
            if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
        {
            Ok(false)
        }
        names => Ok(names?.iter().any(|name| is_of_journal(name))),
    }
}

pub(crate) fn is_of_journal(name: &str) -> bool {
    parse_name(name, SEGMENT_SUFFIX).is_some() || is_committed_replacement(name)
}

impl<'a> Source<'a> {
    pub fn open(settings: &JournalSettings, progress: Progress<'a>) -> Result<Self, DataError> {
        let directory = settings.directory.clone();
        if !is_journal(&directory)? {
            return Err(DataError::NoJournal { directory });
        }
        if names_in(&directory)?.iter().any(|name| is_committed_replacement(name)) {
            return Err(DataError::Unfinished { directory });
        }
        Self::on(Arc::new(OsDisk::pinned(&directory)), settings, progress)
    }

    pub fn on(
        disk: Arc<dyn Disk>,
        settings: &JournalSettings,
        progress: Progress<'a>,
    ) -> Result<Self, DataError> {
        let checkpoint = match IndexFile::open(&disk) {
            Ok(file) => file.map(|it| it.checkpoint()).ok_or(IndexState::Absent),
            Err(StoreError::IndexDamaged { offset, .. }) => Err(IndexState::Damaged { offset }),
            Err(error) => return Err(error.into()),
        };
        let files = SegmentFiles::new(disk, settings);
        // A listing can miss a name that is made during it, and yet show a later one.
        let newest = files.list_segments()?.pop();
        let mut segments = files.list_segments()?;
        segments.retain(|segment| Some(*segment) <= newest);
        if segments.is_empty() {
            return Err(DataError::NoJournal { directory: settings.directory.clone() });
        }
        Ok(Self { files, segments, checkpoint, progress })
    }

    pub fn oldest(&self) -> Generation {
        self.segments[0]
    }

    pub fn newest(&self) -> Generation {
        self.segments[self.segments.len() - 1]
    }

    /// What `read` finds counts only if the segments stayed, and the oldest is the first to go.
    pub fn read<T>(
        &self,
        read: impl FnOnce(&Self) -> Result<T, StoreError>,
    ) -> Result<T, DataError> {
        let result = read(self);
        match self.files.open(self.oldest()) {
            Err(StoreError::MissingSegment { .. }) => {
                Err(DataError::Overtaken { directory: self.files.disk().path_of("") })
            }
            _ => Ok(result?),
        }
    }
}
