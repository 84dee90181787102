//! Notes each way in which a message with a blob enters or leaves the store.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use bytes::Bytes;
use ferrymq_message::{BlobRef, BlobWatch};
use ferrymq_store::{BacklogQuery, Confirm, Page, Record, Reply, Store, StoreError, Term};

use super::Blobs;
use super::rows::{BlobRow, TABLE};
use crate::broker::wait_for;

/// The broker's store. Its own `append` and `read` hide the store's, so no caller can forget
/// the blobs.
pub(crate) struct TrackedStore {
    store: Arc<dyn Store>,
    pub(super) blobs: Arc<Blobs>,
}

impl TrackedStore {
    pub fn recover(store: Arc<dyn Store>) -> Result<Self, StoreError> {
        let rows = wait_for(&*store, |reply| {
            store.scan(TABLE, Bytes::new(), 1, reply);
            Ok(())
        })??;
        let may_exist = (!rows.is_empty()).into();
        let blobs = Blobs { may_exist, may_be_unused: true.into(), ..Blobs::default() };
        Ok(Self { store, blobs: Arc::new(blobs) })
    }

    #[cfg(test)]
    pub fn untracked(&self) -> Arc<dyn Store> {
        Arc::clone(&self.store)
    }

    /// A body that names a blob gets a row that says so, in the same batch.
    pub fn append(
        &self,
        term: Term,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError> {
        let (mut rows, mut has_removal) = (Vec::new(), false);
        for record in batch {
            match record {
                Record::Stored(body, message) => {
                    if let Some(blob) = &message.blob {
                        rows.push(BlobRow::NamedBy(blob.id(), *body).put());
                    }
                }
                Record::Removed(..)
                | Record::Unbound(_)
                | Record::Committed(..)
                | Record::RolledBack(_) => has_removal = true,
                _ => {}
            }
        }
        if rows.is_empty() {
            self.store.append(term, batch, confirm)?;
        } else {
            self.store.append(term, &[batch, &rows].concat(), confirm)?;
        }
        // Reading first leaves the flag's cache line shared between threads.
        if has_removal && !self.blobs.may_be_unused.load(Relaxed) {
            self.blobs.may_be_unused.store(true, SeqCst);
        }
        Ok(())
    }

    /// A store answers in the order it was asked. So a message that this finds is watched before
    /// the sweep can hear that its body has gone.
    pub fn read(&self, query: BacklogQuery, reply: Reply<Page>) {
        let blobs = Arc::clone(&self.blobs);
        let watching = move |mut page: Result<Page, StoreError>| {
            let entries = page.iter_mut().flat_map(|page| &mut page.entries);
            entries.filter_map(|(_, message)| message.blob.as_mut()).for_each(|it| blobs.adopt(it));
            reply(page);
        };
        self.store.read(query, Box::new(watching));
    }
}

impl Deref for TrackedStore {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        &*self.store
    }
}

impl Blobs {
    pub(super) fn watch(&self, blob: &BlobRef) {
        self.in_memory.lock().insert(blob.id(), blob.watch());
    }

    /// Makes a decoded reference one with those that are in memory already.
    fn adopt(&self, blob: &mut BlobRef) {
        let mut in_memory = self.in_memory.lock();
        match in_memory.get(&blob.id()).and_then(BlobWatch::reference) {
            Some(known) => *blob = known,
            None => drop(in_memory.insert(blob.id(), blob.watch())),
        }
    }
}
