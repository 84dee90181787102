//! A body that is too large to be held whole.

use std::sync::{Arc, Weak};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlobId(pub u64);

/// The broker keeps a blob for as long as a stored message names it, or a clone of a reference
/// that it watches exists.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BlobRef(Arc<(BlobId, u64)>);

pub struct BlobWatch(Weak<(BlobId, u64)>);

impl BlobRef {
    pub fn new(id: BlobId, size_bytes: u64) -> Self {
        Self(Arc::new((id, size_bytes)))
    }

    pub fn id(&self) -> BlobId {
        self.0.0
    }

    pub fn size_bytes(&self) -> u64 {
        self.0.1
    }

    pub fn watch(&self) -> BlobWatch {
        BlobWatch(Arc::downgrade(&self.0))
    }
}

impl BlobWatch {
    /// `None` once every clone has gone.
    pub fn reference(&self) -> Option<BlobRef> {
        self.0.upgrade().map(BlobRef)
    }
}
