//! What an operator can set on the journal.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JournalSettings {
    /// Holds the segments, their index and the lock file. It is the journal's alone.
    pub directory: PathBuf,
    /// The size of a segment file. A larger message gets a segment of its own size.
    pub segment_bytes: u64,
    /// Discards everything stored, once the directory's lock is held.
    pub delete_all_on_start: bool,
    pub sync: SyncPolicy,
    /// Producers are held back while the files take this much. Consumers never are.
    pub limit_bytes: Option<u64>,
    /// Retired segments are moved there, in place of being reused.
    pub archive_directory: Option<PathBuf>,
}

/// With any but `Always`, a power cut can lose confirmed messages. The death of the process cannot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SyncPolicy {
    /// Before each confirm.
    Always,
    /// At least 1 ms.
    Periodic { interval_ms: u64 },
    /// Only when a segment is full, and at the stop.
    Never,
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
            sync: SyncPolicy::Always,
            limit_bytes: None,
            archive_directory: None,
        }
    }
}
