//! The store that a configuration names, and the lock under which it is opened.

use std::sync::Arc;
use std::time::Duration;

use ferrymq_config::{Config, JournalFilter, StoreConfig};
use ferrymq_store::data::is_journal;
use ferrymq_store::{FileLock, JournalSettings, Lock, MemoryStore, Store, StoreError, several};
use ferrymq_store_sql::{SqlLock, SqlStore};
use tracing::info;

use crate::running::FORMATS;

/// It touches nothing until its lock is tried.
pub(crate) enum Storage {
    Memory,
    Journal(JournalSettings, Arc<FileLock>, Vec<JournalFilter>),
    /// With whether a start would keep its messages.
    Sql(Arc<SqlLock>, bool),
}

impl Storage {
    pub fn of(config: &Config) -> Self {
        let period = config.failover.check_period_ms.map(Duration::from_millis);
        let period = period.unwrap_or(FileLock::DEFAULT_KEEP_PERIOD);
        match &config.store {
            StoreConfig::Memory => Self::Memory,
            StoreConfig::Sql(it) => {
                Self::Sql(SqlLock::new(it, &config.broker.name), !it.delete_all_on_start)
            }
            StoreConfig::Journal(it) => {
                let lock = Arc::new(FileLock::new(&it.directory, period));
                Self::Journal(it.clone(), lock, config.journal_filters.clone())
            }
        }
    }

    pub fn lock(&self) -> Option<Arc<dyn Lock>> {
        match self {
            Self::Memory => None,
            Self::Journal(_, lock, _) => Some(lock.clone()),
            Self::Sql(lock, _) => Some(lock.clone()),
        }
    }

    /// Then its lock keeps no start waiting: it is new, or is taken from whoever has it.
    pub fn is_had_at_once(&self) -> bool {
        match self {
            Self::Memory => true,
            Self::Journal(it, ..) => !it.directory.exists(),
            Self::Sql(lock, _) => lock.ousts_holder(),
        }
    }

    pub fn has_messages_to_recover(&self) -> bool {
        match self {
            Self::Memory => false,
            Self::Sql(_, keeps_messages) => *keeps_messages,
            Self::Journal(it, ..) => {
                !it.delete_all_on_start && is_journal(&it.directory).unwrap_or(true)
            }
        }
    }

    /// For a takeover, which must not delete what has been confirmed since this broker started.
    pub fn keep_messages(&mut self) {
        let deletes = match self {
            Self::Memory => false,
            Self::Journal(it, ..) => std::mem::take(&mut it.delete_all_on_start),
            Self::Sql(lock, keeps_messages) => {
                *keeps_messages = true;
                lock.keep_messages()
            }
        };
        if deletes {
            info!("a standby deletes no messages when it takes over, although a start would");
        }
    }

    /// The caller holds the lock.
    pub fn open(&self) -> Result<Arc<dyn Store>, StoreError> {
        match self {
            Self::Memory => {
                info!("storing messages in memory only; they are lost when the broker stops");
                Ok(Arc::new(MemoryStore::default()))
            }
            Self::Journal(settings, lock, filters) => {
                let store = several::open(JournalFilter::layout(settings, filters), Some(lock))?;
                info!("storing messages in {}", lock.subject());
                for JournalFilter { filter, .. } in filters {
                    let (name, directory) = (filter.name.escape_debug(), &filter.journal.directory);
                    info!("storing messages for the filter '{name}' in {}", directory.display());
                }
                Ok(store)
            }
            Self::Sql(lock, _) => {
                let store = SqlStore::open(lock, FORMATS)?;
                info!("storing messages in {}", lock.subject());
                Ok(Arc::new(store))
            }
        }
    }
}
