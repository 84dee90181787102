//! The index's file. It only saves replaying the log, from which it can always be rebuilt.
//!
//! Two heads of 4,096 bytes, written in turn, are followed by nodes and checkpoints. A head is
//! `magic: 8 | version: u32 | checksum of the rest: u32 | serial: u64`, little-endian, and a
//! pointer to a checkpoint.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use bytes::{Buf, BufMut};

use super::memory_file::MemoryFile;
use super::merge::Merge;
use super::tree::{Pointer, Tree, TreeWriter};
use super::{Checkpoint, Layer, LogPlace};
use crate::StoreError;
use crate::disk::{Disk, DiskFile};

pub(crate) const NAME: &str = "index";
/// It has this name until it has a whole checkpoint.
const DRAFT_NAME: &str = "index.new";
/// An index of any other version is rebuilt.
const PREFIX: &[u8; 12] = b"FerryMQX\x02\0\0\0";
const HEAD_BYTES: usize = 4096;
const START: u64 = 2 * HEAD_BYTES as u64;

pub(crate) struct IndexFile {
    disk: Arc<dyn Disk>,
    file: Box<dyn DiskFile>,
    is_draft: bool,
    pub is_in_memory: bool,
    serial: u64,
    end: u64,
    /// The latest, which may not be published yet.
    checkpoint: Arc<Checkpoint>,
}

impl IndexFile {
    /// `None` if there is none.
    pub fn open(disk: &Arc<dyn Disk>) -> Result<Option<Self>, StoreError> {
        let failed = |cause| StoreError::io("read", disk.path_of(NAME), cause);
        let file = match disk.open(NAME) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.map_err(failed)?,
        };
        let tree = empty_tree(&**disk, NAME).map_err(failed)?;
        // From the tree's own file, since a running broker may replace it between the two opens.
        let heads = tree.file.read_at(0, START as usize).map_err(failed)?;
        let newest =
            heads.chunks(HEAD_BYTES).filter_map(decode_head).max_by_key(|(serial, _)| *serial);
        let (serial, at) = newest.ok_or_else(|| tree.damaged(0))?;
        let checkpoint = Checkpoint::decode(&tree.read_checked(at)?, tree.clone());
        let checkpoint = Arc::new(checkpoint.ok_or_else(|| tree.damaged(at.offset))?);
        let end = at.offset + u64::from(at.length);
        Ok(Some(Self {
            disk: Arc::clone(disk),
            file,
            is_draft: false,
            is_in_memory: false,
            serial,
            end,
            checkpoint,
        }))
    }

    pub fn create(disk: &Arc<dyn Disk>) -> Result<Self, StoreError> {
        let failed = |cause| StoreError::io("create", disk.path_of(DRAFT_NAME), cause);
        let file = disk.create(DRAFT_NAME).map_err(failed)?;
        let checkpoint =
            Arc::new(Checkpoint::empty(empty_tree(&**disk, DRAFT_NAME).map_err(failed)?));
        Ok(Self {
            disk: Arc::clone(disk),
            file,
            is_draft: true,
            is_in_memory: false,
            serial: 0,
            end: START,
            checkpoint,
        })
    }

    /// If this fails, the next start finds the index unusable by itself.
    pub fn remove(disk: &dyn Disk) {
        let _ = disk.remove(NAME);
    }

    pub fn remove_draft(disk: &dyn Disk) {
        let _ = disk.remove(DRAFT_NAME);
    }

    pub fn checkpoint(&self) -> Arc<Checkpoint> {
        Arc::clone(&self.checkpoint)
    }

    /// Adds the changes up to `last_batch`. After an error, it is as it was.
    pub fn merge(
        &mut self,
        layer: &Layer,
        last_batch: LogPlace,
        highest_id: u64,
        keeps_bodies: bool,
    ) -> Result<(), StoreError> {
        self.change(|merge| merge.add(layer, keeps_bodies))?;
        let checkpoint = Arc::make_mut(&mut self.checkpoint);
        (checkpoint.last_batch, checkpoint.highest_id) = (last_batch, highest_id);
        Ok(())
    }

    /// Ends a rebuild. Returns the id of a message that has an entry and no body, if there is one.
    pub fn drop_unreferenced_bodies(&mut self) -> Result<Option<u64>, StoreError> {
        self.change(|merge| merge.drop_unreferenced_bodies())
    }

    /// Makes the latest checkpoint the one that a start finds. The log must be synced up to it.
    pub fn publish(&mut self) -> Result<(), StoreError> {
        let mut writer = TreeWriter::new(self.checkpoint.tree.clone(), &mut *self.file, self.end);
        let at = writer.append(&self.checkpoint.encode());
        self.end = writer.flush()?;
        let serial = self.serial + 1;
        let mut write = || {
            self.file.sync()?;
            self.file.write_at(serial % 2 * HEAD_BYTES as u64, &encode_head(serial, at))?;
            self.file.sync()?;
            if self.is_draft {
                self.disk.rename(DRAFT_NAME, NAME)?;
                self.is_draft = false;
            }
            self.disk.sync_directory()
        };
        write().map_err(|cause| StoreError::io("write", self.disk.path_of(NAME), cause))?;
        self.serial = serial;
        Ok(())
    }

    /// Whether more of the file is old nodes than live ones, by more than `slack_bytes`.
    pub fn is_wasteful(&self, slack_bytes: u64) -> bool {
        self.end > START + 2 * self.checkpoint.tree.size_bytes + slack_bytes
    }

    pub fn live_bytes(&self) -> u64 {
        self.checkpoint.tree.size_bytes
    }

    /// Whether a rewrite would give back room that is worth having on a full disk.
    pub fn has_waste(&self) -> bool {
        !self.is_draft && self.end > START + self.live_bytes() + self.live_bytes() / 8
    }

    /// Moves to a new file that has only the live nodes. Readers keep the old one open.
    pub fn rewrite(&mut self) -> Result<(), StoreError> {
        let mut new = Self::create(&self.disk)?;
        let published = new.fill_from(&self.checkpoint).and_then(|()| new.publish());
        if new.is_draft {
            Self::remove_draft(&*self.disk)
        } else {
            *self = new
        }
        published
    }

    /// Makes an empty index a copy of another's checkpoint.
    pub fn fill_from(&mut self, source: &Checkpoint) -> Result<(), StoreError> {
        let mut writer = TreeWriter::new(self.checkpoint.tree.clone(), &mut *self.file, self.end);
        writer.copy(&source.tree)?;
        self.end = writer.flush()?;
        self.checkpoint = Arc::new(Checkpoint { tree: writer.tree, ..source.clone() });
        Ok(())
    }

    /// Gives its room on the disk back, until a rewrite. A start meanwhile rebuilds it.
    pub fn move_to_memory(&mut self) -> Result<(), StoreError> {
        let (mut file, old) = (MemoryFile::default(), &self.checkpoint.tree);
        let empty = Tree { file: Arc::new(file.clone()), root: None, size_bytes: 0, ..old.clone() };
        let mut writer = TreeWriter::new(empty, &mut file, START);
        writer.copy(old)?;
        self.end = writer.flush()?;
        self.checkpoint = Arc::new(Checkpoint { tree: writer.tree, ..(*self.checkpoint).clone() });
        (self.file, self.is_draft, self.is_in_memory) = (Box::new(file), false, true);
        Self::remove(&*self.disk);
        Self::remove_draft(&*self.disk);
        Ok(())
    }

    fn change<T>(
        &mut self,
        change: impl FnOnce(&mut Merge<'_>) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let writer = TreeWriter::new(self.checkpoint.tree.clone(), &mut *self.file, self.end);
        let mut merge = Merge::new(writer, self.checkpoint.live_bytes.clone());
        let result = change(&mut merge)?;
        let (end, tree, live_bytes) = merge.finish()?;
        self.checkpoint = Arc::new(Checkpoint { tree, live_bytes, ..*self.checkpoint });
        self.end = end;
        Ok(result)
    }
}

fn empty_tree(disk: &dyn Disk, name: &str) -> io::Result<Tree> {
    Ok(Tree {
        file: disk.open(name)?.into(),
        path: Arc::new(disk.path_of(NAME)),
        root: None,
        size_bytes: 0,
    })
}

fn encode_head(serial: u64, checkpoint: Pointer) -> Vec<u8> {
    let mut rest = serial.to_le_bytes().to_vec();
    checkpoint.encode(&mut rest);
    rest.resize(HEAD_BYTES - PREFIX.len() - size_of::<u32>(), 0);
    let mut head = PREFIX.to_vec();
    head.put_u32_le(crc32fast::hash(&rest));
    head.put_slice(&rest);
    head
}

fn decode_head(head: &[u8]) -> Option<(u64, Pointer)> {
    let mut rest = head.strip_prefix(PREFIX)?;
    (rest.try_get_u32_le().ok()? == crc32fast::hash(rest)).then_some(())?;
    Some((rest.try_get_u64_le().ok()?, Pointer::decode(&mut rest)?))
}
