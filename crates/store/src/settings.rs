//! What an operator can set on the journal.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JournalSettings {
    /// Holds the segments and the lock file, and nothing else.
    pub directory: PathBuf,
    /// The size of a segment file. A larger message gets a segment of its own size.
    pub segment_bytes: u64,
    /// Discards everything stored, once the directory's lock is held.
    pub delete_all_on_start: bool,
}

impl JournalSettings {
    pub const DEFAULT_SEGMENT_BYTES: u64 = 32 << 20;
    pub const MIN_SEGMENT_BYTES: u64 = 64 << 10;
    pub const MAX_SEGMENT_BYTES: u64 = 1 << 30;

    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self {
            directory: directory.into(),
            segment_bytes: Self::DEFAULT_SEGMENT_BYTES,
            delete_all_on_start: false,
        }
    }
}
