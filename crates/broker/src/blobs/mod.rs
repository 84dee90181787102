//! Bodies that are too large to be held whole.
//!
//! A blob is a run of chunks, each an ordinary body with an entry in `QueueId::BLOBS`. They are
//! appended before the message that names the blob, so its confirm covers them. A blob lives
//! while a message in memory refers to it or a stored one names it, and the sweep frees it after.

mod download;
mod rows;
mod sweep;
mod tracking;
mod upload;

use std::sync::atomic::{AtomicBool, AtomicU64};

pub use download::Download;
use ferrymq_message::{BlobId, BlobWatch, Priority};
use ferrymq_store::EntryKey;
use foldhash::HashMap;
use parking_lot::Mutex;
#[cfg(test)]
pub(crate) use rows::TABLE;
pub(crate) use tracking::TrackedStore;
pub use upload::Upload;

use crate::mailbox::Waiters;
use crate::timers::Warning;

pub const MAX_BLOB_BYTES: u64 = 2 << 30;
/// Only a blob's last chunk is smaller. Stored positions depend on this and on the limit.
pub(crate) const CHUNK_BYTES: usize = 256 << 10;
const MAX_CHUNKS: u64 = MAX_BLOB_BYTES / CHUNK_BYTES as u64;

#[derive(Default)]
pub(crate) struct Blobs {
    /// Each blob that has been in memory since the sweep last cleared out the dead watches.
    in_memory: Mutex<HashMap<BlobId, BlobWatch>>,
    /// Whether the table may have rows that the current pass has not seen.
    may_exist: AtomicBool,
    /// Whether one may have lost a holder since the current pass began.
    may_be_unused: AtomicBool,
    /// What unfinished uploads have stored.
    arriving_bytes: AtomicU64,
    /// Connections whose upload waits for a full store.
    waiters: Mutex<Waiters>,
    warned_at: Warning,
    sweep: Mutex<sweep::Sweep>,
}

fn chunk_key(blob: BlobId, index: u64) -> EntryKey {
    EntryKey::new(Priority::DEFAULT, blob.0.saturating_mul(MAX_CHUNKS).saturating_add(index))
}
