//! An ordered map of bytes in an append-only file. A change writes new nodes and leaves the old
//! ones alone, so any root is a snapshot, and a write that fails changes nothing.
//!
//! Each pointer carries its node's checksum, and the oldest home below it, by which the items
//! that keep an old segment alive are found without a look at the others.

mod node;
mod writer;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use super::Generation;
use crate::StoreError;
use crate::disk::DiskFile;
pub(crate) use node::{Item, Items, Pointer};
pub(crate) use writer::TreeWriter;

pub(crate) type Key = Vec<u8>;
/// The home of an item that keeps no segment alive.
pub(crate) const NO_HOME: Generation = Generation::MAX;

#[derive(Clone)]
pub(crate) struct Tree {
    pub file: Arc<dyn DiskFile>,
    pub path: Arc<PathBuf>,
    pub root: Option<Pointer>,
    /// What its nodes take.
    pub size_bytes: u64,
}

impl Tree {
    pub fn damaged(&self, offset: u64) -> StoreError {
        StoreError::IndexDamaged { path: (*self.path).clone(), offset }
    }

    pub fn read_checked(&self, at: Pointer) -> Result<bytes::Bytes, StoreError> {
        let read = self.file.read_at(at.offset, at.length as usize);
        let bytes = read.map_err(|cause| StoreError::io("read", (*self.path).clone(), cause))?;
        if crc32fast::hash(&bytes) == at.checksum {
            Ok(bytes)
        } else {
            Err(self.damaged(at.offset))
        }
    }

    /// Shows the items from `from` on, in order, until `visit` breaks.
    pub fn scan(
        &self,
        from: &[u8],
        visit: impl FnMut(Item<'_>) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.scan_old(from, NO_HOME, visit)
    }

    /// The same, of those whose home is not after `through`.
    pub fn scan_old(
        &self,
        from: &[u8],
        through: Generation,
        mut visit: impl FnMut(Item<'_>) -> ControlFlow<()>,
    ) -> Result<(), StoreError> {
        self.root.map_or(Ok(()), |root| self.scan_node(root, from, through, &mut visit).map(drop))
    }

    /// Shows the item of each of the sorted `keys` that has one, with what goes with the key.
    pub fn look_up<T>(
        &self,
        keys: &[(Key, T)],
        mut visit: impl FnMut(&T, Item<'_>),
    ) -> Result<(), StoreError> {
        let root = self.root.filter(|_| !keys.is_empty());
        root.map_or(Ok(()), |root| self.look_up_in(root, keys, &mut visit))
    }

    fn node(&self, at: Pointer) -> Result<(Items, bool), StoreError> {
        Items::decode(&self.read_checked(at)?).ok_or_else(|| self.damaged(at.offset))
    }

    fn child(&self, parent: Pointer, mut item: Item<'_>) -> Result<Pointer, StoreError> {
        Pointer::decode(&mut item.value).ok_or_else(|| self.damaged(parent.offset))
    }

    fn scan_node(
        &self,
        at: Pointer,
        from: &[u8],
        through: Generation,
        visit: &mut impl FnMut(Item<'_>) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, StoreError> {
        let (items, is_leaf) = self.node(at)?;
        let start = match is_leaf {
            true => items.count_before(|key| key < from),
            false => items.count_before(|key| key <= from).saturating_sub(1),
        };
        for item in items.iter_from(start).filter(|item| item.home <= through) {
            let flow = match is_leaf {
                true => visit(item),
                false => self.scan_node(self.child(at, item)?, from, through, visit)?,
            };
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn look_up_in<T>(
        &self,
        at: Pointer,
        mut keys: &[(Key, T)],
        visit: &mut impl FnMut(&T, Item<'_>),
    ) -> Result<(), StoreError> {
        let (items, is_leaf) = self.node(at)?;
        while let Some((key, tag)) = keys.first() {
            let index = items.count_before(|known| known <= &key[..]).saturating_sub(1);
            let Some(item) = items.get(index) else { break };
            if is_leaf {
                if item.key == key {
                    visit(tag, item);
                }
                keys = &keys[1..];
            } else {
                self.look_up_in(
                    self.child(at, item)?,
                    take_before(&mut keys, items.get(index + 1)),
                    visit,
                )?;
            }
        }
        Ok(())
    }
}

/// Splits off the keys that belong to the child before `next`.
fn take_before<'a, T>(keys: &mut &'a [(Key, T)], next: Option<Item<'_>>) -> &'a [(Key, T)] {
    let count =
        next.map_or(keys.len(), |next| keys.partition_point(|(key, _)| &key[..] < next.key));
    keys.split_off(..count).unwrap_or_default()
}
