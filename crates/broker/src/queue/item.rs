//! One message in one queue, and the sum of what such items cost.

use std::sync::Arc;

use ferrymq_message::{Overlay, Timestamp};
use ferrymq_store::{Entry, EntryKey, Position};

use crate::HeldMessage;
use crate::budget::ENTRY_BYTES;

/// Where an entry and its body are kept. From either store they can be read again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Home {
    Memory,
    Store,
    Spool,
}

#[derive(Debug, Clone)]
pub(crate) struct Item {
    pub entry: Entry,
    pub home: Home,
    pub body: Option<Arc<HeldMessage>>,
}

impl Item {
    pub fn new(
        body: &Arc<HeldMessage>,
        key: EntryKey,
        overlay: Option<Arc<Overlay>>,
        home: Home,
    ) -> Self {
        let header = &body.message.header;
        let entry = Entry {
            key,
            message: body.id,
            size_bytes: body.message.whole_size_bytes().try_into().unwrap_or(u32::MAX),
            delivery_count: 0,
            expires_at: header.expires_at,
            group: header.group,
            correlation: header.correlation,
            overlay,
        };
        Self { entry, home, body: Some(Arc::clone(body)) }
    }

    pub fn is_stored(&self) -> bool {
        self.home == Home::Store
    }

    pub fn is_on_disk(&self) -> bool {
        self.home != Home::Memory
    }

    pub fn position(&self) -> Position {
        self.entry.key.position()
    }

    /// Turns a staged entry's offset into its position.
    pub fn shift(&mut self, base: Position) {
        self.entry.key = EntryKey::new(self.entry.key.priority(), base + self.position());
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.entry.expires_at.is_some_and(|expires_at| expires_at < now)
    }

    /// Whether its sender asked for it to be kept, even if this broker stores nothing.
    pub fn is_durable(&self) -> bool {
        self.is_stored() || self.body.as_ref().is_some_and(|body| body.message.header.durable)
    }

    fn pinned_blob_bytes(&self) -> u64 {
        let pinned = self.body.as_ref().filter(|_| !self.is_on_disk());
        pinned.and_then(|body| body.message.blob.as_ref()).map_or(0, |blob| blob.size_bytes())
    }

    fn body_bytes(&self) -> u64 {
        self.body.as_ref().map_or(0, |body| body.cost_bytes())
    }
}

/// Covers a queue's items wherever they are: waiting, in flight or in a transaction.
#[derive(Debug, Clone, Default)]
pub(super) struct Usage {
    pub stored_count: u64,
    pub spooled_count: u64,
    pub pinned_count: u64,
    /// Bodies that exist only in memory.
    pub pinned_bytes: u64,
    /// The blobs that those keep in the store.
    pub pinned_blob_bytes: u64,
    /// Bodies that are on disk too.
    pub cached_bytes: u64,
    pub body_count: u64,
    /// Of all its messages.
    pub size_bytes: u64,
    /// Of those in the store.
    pub stored_bytes: u64,
}

impl Usage {
    pub fn add(&mut self, item: &Item) {
        self.add_unread(item);
        self.add_body(item);
    }

    pub fn add_unread(&mut self, item: &Item) {
        *self.count_at(item.home) += 1;
        self.size_bytes += u64::from(item.entry.size_bytes);
        self.stored_bytes += if item.is_stored() { item.entry.size_bytes.into() } else { 0 };
    }

    pub fn remove_unread(&mut self, home: Home, size_bytes: u32) {
        *self.count_at(home) -= 1;
        self.size_bytes = self.size_bytes.saturating_sub(size_bytes.into());
        if home == Home::Store {
            self.stored_bytes = self.stored_bytes.saturating_sub(size_bytes.into());
        }
    }

    pub fn remove(&mut self, item: &Item) {
        self.remove_unread(item.home, item.entry.size_bytes);
        self.remove_body(item);
    }

    pub fn add_body(&mut self, item: &Item) {
        *self.bytes_of(item) += item.body_bytes();
        self.pinned_blob_bytes += item.pinned_blob_bytes();
        self.body_count += u64::from(item.body.is_some());
    }

    fn remove_body(&mut self, item: &Item) {
        *self.bytes_of(item) -= item.body_bytes();
        self.pinned_blob_bytes -= item.pinned_blob_bytes();
        self.body_count -= u64::from(item.body.is_some());
    }

    pub fn take_body(&mut self, item: &mut Item) -> Option<Arc<HeldMessage>> {
        self.remove_body(item);
        item.body.take()
    }

    pub fn count(&self) -> u64 {
        self.stored_count + self.spooled_count + self.pinned_count
    }

    /// What only consuming can free.
    pub fn unstored_bytes(&self) -> u64 {
        self.pinned_bytes + self.pinned_count * ENTRY_BYTES
    }

    fn count_at(&mut self, home: Home) -> &mut u64 {
        match home {
            Home::Memory => &mut self.pinned_count,
            Home::Store => &mut self.stored_count,
            Home::Spool => &mut self.spooled_count,
        }
    }

    fn bytes_of(&mut self, item: &Item) -> &mut u64 {
        if item.is_on_disk() { &mut self.cached_bytes } else { &mut self.pinned_bytes }
    }
}
