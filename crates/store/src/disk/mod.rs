//! All of the journal's file access, so that tests can tear, drop, reorder and fail writes.

mod file_lock;
mod lock_file;
mod os;
#[cfg(feature = "testing")]
mod simulated;

use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;

pub use file_lock::FileLock;
pub use os::OsDisk;
pub(crate) use os::create_durably;
#[cfg(feature = "testing")]
pub use simulated::SimulatedDisk;

/// The unit in which a write can tear.
pub const SECTOR_BYTES: usize = 512;

/// One directory. A change to its names is durable only after [`Disk::sync_directory`].
pub trait Disk: Send + Sync {
    /// For messages to the operator.
    fn path_of(&self, name: &str) -> PathBuf;
    fn list(&self) -> io::Result<Vec<String>>;
    /// Creates an empty file, in place of any of that name.
    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync_directory(&self) -> io::Result<()>;
    /// Moves a file into another directory, which is created if need be.
    fn move_out(&self, name: &str, directory: &Path) -> io::Result<()>;
    /// Keeps other processes from starting to read the segments while the result is held, or
    /// returns `None` if one is reading.
    fn exclude_readers(&self) -> Option<Box<dyn Send>> {
        Some(Box::new(()))
    }
    /// Lets another process use the directory.
    fn unlock(&self) {}
}

pub trait DiskFile: Send + Sync {
    fn size_bytes(&self) -> io::Result<u64>;
    /// Writes start and end on multiples of this: a power of two from one sector to 4096.
    fn block_bytes(&self) -> usize;
    /// Returns fewer bytes only at the end of the file.
    fn read_at(&self, offset: u64, length: usize) -> io::Result<Bytes>;
    fn write_at(&mut self, offset: u64, data: &[u8]) -> io::Result<()>;
    fn sync(&mut self) -> io::Result<()>;

    /// Makes `data` durable, but not necessarily earlier writes.
    fn write_synced_at(&mut self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.write_at(offset, data)?;
        self.sync()
    }
}
