//! A disk in memory that loses power on cue.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::{Disk, DiskFile, SECTOR_BYTES};

type Inode = usize;
/// One atomic change of names: the name to drop, and the name to give a file.
type Relink = (Option<String>, Option<(String, Inode)>);

#[derive(Clone, Default)]
pub struct SimulatedDisk {
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    files: Vec<Content>,
    names: BTreeMap<String, Inode>,
    durable_names: BTreeMap<String, Inode>,
    unsynced_renames: Vec<Relink>,
    changes_until_failure: Option<u64>,
    ignores_syncs: bool,
    capacity_bytes: Option<usize>,
    bytes_read: usize,
}

#[derive(Default)]
struct Content {
    visible: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
}

fn overwrite(file: &mut Vec<u8>, offset: usize, data: &[u8]) {
    if file.len() < offset + data.len() {
        file.resize(offset + data.len(), 0);
    }
    file[offset..offset + data.len()].copy_from_slice(data);
}

impl State {
    fn begin_change(&mut self) -> io::Result<()> {
        match &mut self.changes_until_failure {
            Some(0) => return Err(io::Error::other("simulated disk failure")),
            Some(remaining) => *remaining -= 1,
            None => {}
        }
        Ok(())
    }

    fn used_bytes(&self) -> usize {
        self.names.values().map(|inode| self.files[*inode].visible.len()).sum()
    }

    fn inode(&self, name: &str) -> io::Result<Inode> {
        self.names.get(name).copied().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn relink(&mut self, from: Option<&str>, to: Option<(&str, Inode)>) {
        let change = (from.map(str::to_owned), to.map(|(name, inode)| (name.to_owned(), inode)));
        relink(&mut self.names, change.clone());
        self.unsynced_renames.push(change);
    }
}

fn relink(names: &mut BTreeMap<String, Inode>, change: Relink) {
    if let Some(from) = change.0 {
        names.remove(&from);
    }
    names.extend(change.1);
}

impl SimulatedDisk {
    /// Lets `changes` more writes, syncs and renames succeed, and fails every one after them.
    pub fn fail_after(&self, changes: u64) {
        self.state.lock().changes_until_failure = Some(changes);
    }

    /// Ends a failure with nothing lost, as when only the process died.
    pub fn heal(&self) {
        self.state.lock().changes_until_failure = None;
    }

    /// From now on, a write fails that would take the files beyond this size in all.
    pub fn set_capacity(&self, capacity_bytes: Option<usize>) {
        self.state.lock().capacity_bytes = capacity_bytes;
    }

    pub fn used_bytes(&self) -> usize {
        self.state.lock().used_bytes()
    }

    /// Makes file syncs do nothing, to show that a test notices.
    pub fn ignore_syncs(&self) {
        self.state.lock().ignores_syncs = true;
    }

    /// Keeps what was synced. Of the rest, each write and each rename is kept, dropped or, for
    /// a write, torn: any of its sectors may be there, be missing or hold noise.
    pub fn lose_power(&self, random: &mut fastrand::Rng) {
        let state = &mut *self.state.lock();
        state.changes_until_failure = None;
        for change in std::mem::take(&mut state.unsynced_renames) {
            if random.bool() {
                relink(&mut state.durable_names, change);
            }
        }
        state.names = state.durable_names.clone();
        for file in &mut state.files {
            for (offset, data) in std::mem::take(&mut file.unsynced) {
                let (kept, torn) = (random.bool(), random.bool());
                for (number, sector) in data.chunks(SECTOR_BYTES).enumerate() {
                    let mut sector = sector.to_vec();
                    if torn && random.u8(..8) == 0 {
                        random.fill(&mut sector);
                    }
                    if if torn { random.bool() } else { kept } {
                        overwrite(&mut file.durable, offset + number * SECTOR_BYTES, &sector);
                    }
                }
            }
            file.visible.clone_from(&file.durable);
        }
    }

    /// Changes a file behind the journal's back.
    pub fn tamper(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let state = &mut *self.state.lock();
        let file = &mut state.files[state.names[name]];
        change(&mut file.visible);
        file.durable.clone_from(&file.visible);
    }

    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let state = self.state.lock();
        let files = state.names.iter();
        files.map(|(name, inode)| (name.clone(), state.files[*inode].visible.clone())).collect()
    }

    /// Whether a power cut now could lose a write to this file.
    pub fn has_unsynced_writes(&self, name: &str) -> bool {
        let state = self.state.lock();
        !state.files[state.names[name]].unsynced.is_empty()
    }

    pub fn bytes_read(&self) -> usize {
        self.state.lock().bytes_read
    }

    /// How many files were ever created.
    pub fn files_created(&self) -> usize {
        self.state.lock().files.len()
    }
}

impl Disk for SimulatedDisk {
    fn path_of(&self, name: &str) -> PathBuf {
        name.into()
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.state.lock().names.keys().cloned().collect())
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.state.lock();
        state.begin_change()?;
        let inode = state.files.len();
        state.files.push(Content::default());
        state.relink(None, Some((name, inode)));
        Ok(Box::new(SimulatedFile { disk: self.clone(), inode }))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let inode = self.state.lock().inode(name)?;
        Ok(Box::new(SimulatedFile { disk: self.clone(), inode }))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut state = self.state.lock();
        state.begin_change()?;
        let inode = state.inode(from)?;
        state.relink(Some(from), Some((to, inode)));
        Ok(())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut state = self.state.lock();
        state.begin_change()?;
        state.inode(name)?;
        state.relink(Some(name), None);
        Ok(())
    }

    fn move_out(&self, name: &str, directory: &Path) -> io::Result<()> {
        self.rename(name, &directory.join(name).to_string_lossy())
    }

    fn sync_directory(&self) -> io::Result<()> {
        let mut state = self.state.lock();
        state.begin_change()?;
        state.unsynced_renames.clear();
        state.durable_names = state.names.clone();
        Ok(())
    }
}

struct SimulatedFile {
    disk: SimulatedDisk,
    inode: Inode,
}

impl DiskFile for SimulatedFile {
    fn size_bytes(&self) -> io::Result<u64> {
        Ok(self.disk.state.lock().files[self.inode].visible.len() as u64)
    }

    fn block_bytes(&self) -> usize {
        SECTOR_BYTES
    }

    fn read_at(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        let state = &mut *self.disk.state.lock();
        let rest = state.files[self.inode].visible.get(offset as usize..).unwrap_or_default();
        state.bytes_read += length.min(rest.len());
        Ok(Bytes::copy_from_slice(&rest[..length.min(rest.len())]))
    }

    fn write_at(&mut self, offset: u64, data: &[u8]) -> io::Result<()> {
        let offset = offset as usize;
        assert_eq!((offset | data.len()) % SECTOR_BYTES, 0, "writes are whole blocks");
        let mut state = self.disk.state.lock();
        state.begin_change()?;
        let growth = (offset + data.len()).saturating_sub(state.files[self.inode].visible.len());
        if state.capacity_bytes.is_some_and(|most| growth > 0 && state.used_bytes() + growth > most)
        {
            return Err(io::ErrorKind::StorageFull.into());
        }
        let file = &mut state.files[self.inode];
        overwrite(&mut file.visible, offset, data);
        file.unsynced.push((offset, data.to_vec()));
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut state = self.disk.state.lock();
        state.begin_change()?;
        if !state.ignores_syncs {
            let file = &mut state.files[self.inode];
            for (offset, data) in std::mem::take(&mut file.unsynced) {
                overwrite(&mut file.durable, offset, &data);
            }
        }
        Ok(())
    }
}
