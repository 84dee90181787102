//! Appends the nodes of a changed tree to its file.

use std::ops::ControlFlow;

use super::{Generation, Item, Items, Key, Pointer, Tree, take_before};
use crate::StoreError;
use crate::disk::DiskFile;

const BUFFER_BYTES: usize = 256 << 10;

pub(crate) struct TreeWriter<'a> {
    pub tree: Tree,
    file: &'a mut dyn DiskFile,
    /// Where the buffer goes, on a block boundary.
    end: u64,
    buffer: Vec<u8>,
}

/// Given a change and the item that it meets, writes the new value and returns its home, or
/// returns `None` to leave no item.
pub(crate) trait Merge<T>:
    FnMut(&T, Option<Item<'_>>, &mut Vec<u8>) -> Option<Generation>
{
}

impl<T, F: FnMut(&T, Option<Item<'_>>, &mut Vec<u8>) -> Option<Generation>> Merge<T> for F {}

impl<'a> TreeWriter<'a> {
    pub fn new(tree: Tree, file: &'a mut dyn DiskFile, end: u64) -> Self {
        let end = end.next_multiple_of(file.block_bytes() as u64);
        Self { tree, file, end, buffer: Vec::new() }
    }

    /// `changes` are sorted by key. Afterwards the tree can be read, though it is not synced.
    pub fn update<T>(
        &mut self,
        changes: &[(Key, T)],
        mut merge: impl FnMut(&T, Option<Item<'_>>, &mut Vec<u8>) -> Option<Generation>,
    ) -> Result<(), StoreError> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut top = Items::default();
        self.update_node(self.tree.root, changes, &mut merge, &mut top)?;
        self.crown(top)
    }

    /// Fills an empty tree with the items of another, in full nodes.
    pub fn copy(&mut self, source: &Tree) -> Result<(), StoreError> {
        let (mut items, mut top, mut written) = (Items::default(), Items::default(), Ok(()));
        source.scan(&[], |item| {
            items.push(item);
            if items.size_bytes() >= BUFFER_BYTES {
                written = self.pack(&std::mem::take(&mut items), true, &mut top);
            }
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        written?;
        self.pack(&items, true, &mut top)?;
        self.crown(top)
    }

    pub fn append(&mut self, bytes: &[u8]) -> Pointer {
        let offset = self.end + self.buffer.len() as u64;
        self.buffer.extend_from_slice(bytes);
        Pointer { offset, length: bytes.len() as u32, checksum: crc32fast::hash(bytes) }
    }

    /// Returns where the file's content ends.
    pub fn flush(&mut self) -> Result<u64, StoreError> {
        if !self.buffer.is_empty() {
            self.buffer.resize(self.buffer.len().next_multiple_of(self.file.block_bytes()), 0);
            let written = self.file.write_at(self.end, &self.buffer);
            written.map_err(|cause| StoreError::io("write", (*self.tree.path).clone(), cause))?;
            self.end += self.buffer.len() as u64;
            self.buffer.clear();
        }
        Ok(self.end)
    }

    /// Adds the nodes that take the place of this one to `parent`.
    fn update_node<T>(
        &mut self,
        at: Option<Pointer>,
        mut changes: &[(Key, T)],
        merge: &mut impl Merge<T>,
        parent: &mut Items,
    ) -> Result<(), StoreError> {
        let (old, is_leaf) = at.map_or(Ok((Items::default(), true)), |at| self.tree.node(at))?;
        self.tree.size_bytes -= at.map_or(0, |at| u64::from(at.length));
        let Some(at) = at.filter(|_| !is_leaf) else {
            return self.pack(&merged(&old, changes, merge), true, parent);
        };
        let mut children = Items::default();
        for (index, child) in old.iter_from(0).enumerate() {
            match take_before(&mut changes, old.get(index + 1)) {
                [] => children.push(child),
                its => {
                    self.update_node(Some(self.tree.child(at, child)?), its, merge, &mut children)?
                }
            }
        }
        self.pack(&children, false, parent)
    }

    fn pack(&mut self, items: &Items, is_leaf: bool, parent: &mut Items) -> Result<(), StoreError> {
        if let (Some(only), 1, false) = (items.get(0), items.len(), is_leaf) {
            parent.push(only);
            return Ok(());
        }
        items.encode(is_leaf, |node| {
            let mut pointer = Vec::new();
            self.append(node.value).encode(&mut pointer);
            self.tree.size_bytes += node.value.len() as u64;
            parent.push(Item { value: &pointer, ..node });
        });
        if self.buffer.len() >= BUFFER_BYTES { self.flush().map(drop) } else { Ok(()) }
    }

    /// Puts branches over `top` until there is one root.
    fn crown(&mut self, mut top: Items) -> Result<(), StoreError> {
        while top.len() > 1 {
            let below = std::mem::take(&mut top);
            self.pack(&below, false, &mut top)?;
        }
        self.tree.root = top.get(0).and_then(|mut root| Pointer::decode(&mut root.value));
        self.flush().map(drop)
    }
}

fn merged<T>(old: &Items, changes: &[(Key, T)], merge: &mut impl Merge<T>) -> Items {
    let (mut old, mut new, mut value) = (old.iter_from(0).peekable(), Items::default(), Vec::new());
    for (key, change) in changes {
        while let Some(unchanged) = old.next_if(|item| item.key < &key[..]) {
            new.push(unchanged);
        }
        value.clear();
        if let Some(home) = merge(change, old.next_if(|item| item.key == key), &mut value) {
            new.push(Item { key, home, value: &value });
        }
    }
    old.for_each(|unchanged| new.push(unchanged));
    new
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::sync::Arc;

    use super::*;
    use crate::disk::{Disk, SimulatedDisk};

    type Model = BTreeMap<Key, (Generation, Vec<u8>)>;

    fn read(tree: &Tree, from: &[u8], through: Generation) -> Model {
        let mut found = Model::new();
        let note = |item: Item<'_>| {
            found.insert(item.key.to_vec(), (item.home, item.value.to_vec()));
            ControlFlow::Continue(())
        };
        tree.scan_old(from, through, note).unwrap();
        found
    }

    #[test]
    fn tree_agrees_with_a_map_and_old_roots_stay_readable() {
        let (disk, mut random) = (SimulatedDisk::default(), fastrand::Rng::with_seed(1));
        let mut file = disk.create("tree").unwrap();
        let empty = Tree {
            file: disk.open("tree").unwrap().into(),
            path: Arc::default(),
            root: None,
            size_bytes: 0,
        };
        let (mut writer, mut model) = (TreeWriter::new(empty.clone(), &mut *file, 0), Model::new());
        for round in 0..40 {
            let before = (writer.tree.clone(), model.clone());
            // Long keys make for a deep tree.
            let key = |number: u16| [&number.to_be_bytes()[..], &[7; 300]].concat();
            let (start, deletes) = (random.u16(..4000), random.u8(..3) == 0);
            let changes = (start..start + random.u16(1..1500)).step_by(random.usize(1..4));
            let change =
                |number| (key(number), (!deletes).then(|| (round, vec![1; random.usize(..50)])));
            let changes: Vec<_> = changes.map(change).collect();
            let merge = |new: &Option<(_, Vec<u8>)>, _: Option<Item<'_>>, out: &mut Vec<u8>| {
                new.as_ref().map(|(home, value)| (out.extend(value), *home).1)
            };
            writer.update(&changes, merge).unwrap();
            for (key, new) in changes.iter().cloned() {
                match new {
                    Some(new) => model.insert(key, new),
                    None => model.remove(&key),
                };
            }

            let (from, through) = (key(random.u16(..4000)), random.u32(..=round));
            let old = model.range(from.clone()..).filter(|(_, (home, _))| *home <= through);
            assert!(
                read(&writer.tree, &from, through)
                    == old.map(|(key, it)| (key.clone(), it.clone())).collect()
            );
            let mut found_count = 0;
            writer.tree.look_up(&changes, |_, _| found_count += 1).unwrap();
            assert_eq!(found_count, if deletes { 0 } else { changes.len() });
            assert!(read(&before.0, &[], u32::MAX) == before.1);
        }
        let full = std::mem::replace(&mut writer.tree, empty);
        writer.copy(&full).unwrap();
        assert!(read(&writer.tree, &[], u32::MAX) == model);
    }
}
