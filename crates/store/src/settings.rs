//! What an operator can set on the journal.

use std::ops::RangeInclusive;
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
    /// Whether segments bypass the page cache, where the file system can. Syncs are the same.
    pub has_direct_io: bool,
    pub collection: CollectionSettings,
}

/// How much disk the journal trades for less copying and fewer new files.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CollectionSettings {
    /// Old segments are copied forward once less than this share of the log is alive.
    pub compact_percent: u8,
    /// A log of no more segments than this is copied only for producers that wait for room.
    pub compact_min_segments: u16,
    /// This many files are made ahead of need, from the start on.
    pub min_segments: u16,
    /// Retired segments stay as spares while there are fewer files than this.
    pub pool_segments: u16,
}

impl CollectionSettings {
    /// Below it, disk use would hardly follow the live data. Above it, the unused ends of segments
    /// could keep the collector copying for ever.
    pub const COMPACT_PERCENTS: RangeInclusive<u8> = 10..=50;
    /// For each of the counts.
    pub const MAX_SEGMENTS: u16 = 1000;
}

impl Default for CollectionSettings {
    fn default() -> Self {
        Self { compact_percent: 50, compact_min_segments: 0, min_segments: 0, pool_segments: 4 }
    }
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
            has_direct_io: true,
            collection: CollectionSettings::default(),
        }
    }
}
