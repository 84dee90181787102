//! The [`Store`] interface, its records, the [`Journal`] and the [`MemoryStore`]. Internal:
//! its API may change in any release.
//!
//! A store derives its state from committed records alone. It knows nothing of consumers,
//! protocols or the broker's queues.

mod codec;
pub mod disk;
mod error;
mod index;
mod interface;
mod journal;
mod lock;
mod memory;
mod record;
mod settings;
pub mod several;
#[cfg(feature = "testing")]
pub mod suite;

pub use codec::{decode_overlay, decode_record, encode_overlay, encode_record};
pub use disk::FileLock;
pub use error::StoreError;
pub use interface::{
    Backlog, BacklogQuery, Confirm, Fate, Fullness, MessageTest, OnTermLost, Page, QueueSize,
    Recovered, RecoveredQueue, RecoveredTransaction, Reply, Row, Seek, Sought, Store, Term,
};
pub use journal::{Journal, data};
pub use lock::{Attempt, Lock, Pace};
pub use memory::MemoryStore;
pub use record::{
    Binding, Entry, EntryKey, Position, Prepared, QueueId, Record, TableId, TransactionId,
};
pub use settings::{CollectionSettings, JournalSettings, SyncPolicy};

/// For the fuzz target: reads bytes that have passed their checksum as a node of the index, and as
/// a batch. Returns whether they are a batch.
pub fn read_as_any_block(bytes: &[u8]) -> bool {
    index::read_as_node(bytes);
    several::rows::read_as_any_row(bytes);
    codec::properties_of(bytes);
    codec::Records::new(bytes).all(|record| record.is_ok())
}
