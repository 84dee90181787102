//! How the `ferrymq` command logs. A program that embeds the broker has its own subscriber.

use std::ops::RangeInclusive;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogSettings {
    pub format: LogFormat,
    pub level: LogLevel,
    /// `None` leaves it to the instance. Without one, no file is written.
    pub directory: Option<PathBuf>,
    pub file_bytes: u64,
    /// With the one that is being written.
    pub file_count: u32,
    /// Whether the whole audit log is kept, whatever the level.
    pub audits: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
}

impl LogSettings {
    /// The smallest has room for the longest line.
    pub const FILE_BYTES: RangeInclusive<u64> = 64 << 10..=1 << 40;
    pub const FILE_COUNTS: RangeInclusive<u32> = 1..=1000;
}

impl Default for LogSettings {
    fn default() -> Self {
        let (format, level) = (LogFormat::Text, LogLevel::Info);
        Self { format, level, directory: None, file_bytes: 10 << 20, file_count: 10, audits: false }
    }
}

impl LogFormat {
    pub const NAMES: [(&str, Self); 2] = [("text", Self::Text), ("json", Self::Json)];
}

impl LogLevel {
    pub const NAMES: [(&str, Self); 4] = [
        ("error", Self::Error),
        ("warn", Self::Warn),
        ("info", Self::Info),
        ("debug", Self::Debug),
    ];
}
