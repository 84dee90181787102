//! The choice of where messages are kept.

use std::path::PathBuf;
use std::time::Duration;

use ferrymq_config::Overrides;
use ferrymq_store::SyncPolicy;
use ferrymq_uri::Secret;

/// Where a broker keeps persistent messages.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Store {
    /// Nowhere but in memory. The broker writes no file, and its messages go when it stops.
    Memory,
    /// In a journal on disk, which is the default.
    Journal(Journal),
    /// In PostgreSQL, MySQL or MariaDB.
    Database(Database),
}

/// The settings of [`Store::Database`]. The rest come from the file, or are the defaults.
///
/// ```
/// use ferrymq::{Broker, Database};
///
/// let builder = Broker::builder().store(Database::new("postgresql://app:secret@db.example.com/messages"));
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Database {
    url: Secret,
}

impl Database {
    /// The URL starts with `postgresql://`, `mysql://` or `mariadb://`, or is a JDBC URL. It is
    /// checked when the broker is built, and never shown.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: Secret::new(url) }
    }
}

impl From<Database> for Store {
    fn from(database: Database) -> Self {
        Self::Database(database)
    }
}

/// The settings of [`Store::Journal`]. What is not set comes from the file, or is the default.
///
/// ```
/// use ferrymq::{Broker, Journal};
///
/// let builder = Broker::builder().store(Journal::new().directory("/mnt/fast").segment_size(8 << 20));
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[must_use]
pub struct Journal {
    directory: Option<PathBuf>,
    segment_bytes: Option<u64>,
    syncing: Option<Syncing>,
}

/// When the journal is synced to disk. With any but `Always`, a power cut can lose messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syncing {
    /// Before each confirm, which is the default.
    Always,
    /// At this interval, of at least a millisecond.
    Every(Duration),
    /// Only when a segment is full, and at the stop.
    Never,
}

impl Journal {
    /// One with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Where the journal's own directory goes, in place of the data directory.
    pub fn directory(self, directory: impl Into<PathBuf>) -> Self {
        Self { directory: Some(directory.into()), ..self }
    }

    /// The size of each file in bytes, from 64 KiB to 1 GiB. The default is 32 MiB.
    pub fn segment_size(self, bytes: u64) -> Self {
        Self { segment_bytes: Some(bytes), ..self }
    }

    /// When it is synced to disk.
    pub fn syncing(self, syncing: Syncing) -> Self {
        Self { syncing: Some(syncing), ..self }
    }
}

impl From<Journal> for Store {
    fn from(journal: Journal) -> Self {
        Self::Journal(journal)
    }
}

impl Store {
    pub(crate) fn choose(self, overrides: &mut Overrides) {
        overrides.persistent = Some(self != Self::Memory);
        overrides.sql_url = match &self {
            Self::Database(database) => Some(database.url.clone()),
            _ => None,
        };
        let Self::Journal(Journal { directory, segment_bytes, syncing }) = self else { return };
        (overrides.store_directory, overrides.segment_bytes) = (directory, segment_bytes);
        overrides.sync = syncing.map(|syncing| match syncing {
            Syncing::Always => SyncPolicy::Always,
            Syncing::Every(interval) => {
                SyncPolicy::Periodic { interval_ms: crate::builder::milliseconds(interval).max(1) }
            }
            Syncing::Never => SyncPolicy::Never,
        });
    }
}
