//! The real disk: a locked directory, and direct I/O where the file system has it.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::lock_file::{self, LockFile};
use super::{Disk, DiskFile, FileLock, SECTOR_BYTES};
use crate::StoreError;

/// Direct I/O wants buffers and reads aligned; a page suits every device.
const PAGE_BYTES: usize = 4096;
const BOUNCE_BYTES: usize = 1 << 20;

pub struct OsDisk {
    directory: PathBuf,
    lock: Option<File>,
    fence: Fence,
    is_read_only: bool,
    has_direct_io: bool,
}

/// Refuses a change to the directory once the broker's lock is lost.
#[derive(Clone, Default)]
struct Fence(Option<Arc<FileLock>>);

impl Fence {
    /// A change that took long may have come too late for the next holder's recovery.
    fn around<T>(&self, change: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let Some(lock) = &self.0 else { return change() };
        lock.fence()?;
        let outcome = change();
        lock.fence().and(outcome)
    }
}

impl OsDisk {
    /// Creates `directory` if need be and takes its lock. Changes nothing if another holds it.
    pub fn lock(directory: &Path) -> Result<Self, StoreError> {
        create_durably(directory)
            .map_err(|cause| StoreError::io("create the directory", directory.into(), cause))?;
        let failed = |cause| StoreError::io("lock", directory.join(lock_file::NAME), cause);
        let lock = LockFile::open(directory).map_err(failed)?;
        if !lock.try_lock().map_err(failed)? {
            return Err(StoreError::Locked { directory: directory.into(), holder: lock.holder() });
        }
        lock.sign();
        Ok(Self { lock: Some(lock.into_file()), is_read_only: false, ..Self::read_only(directory) })
    }

    /// It changes only while `lock` is held. If that is another directory's, it takes its own too.
    pub(crate) fn under(directory: &Path, lock: &Arc<FileLock>) -> Result<Self, StoreError> {
        let disk = match lock.is_in(directory) {
            true => Self { is_read_only: false, ..Self::read_only(directory) },
            false => Self::lock(directory)?,
        };
        Ok(Self { fence: Fence(Some(Arc::clone(lock))), ..disk })
    }

    /// Without it, segments go through the page cache, in the same blocks and with the same syncs.
    pub(crate) fn with_direct_io(self, has_direct_io: bool) -> Self {
        Self { has_direct_io, ..self }
    }

    fn file(&self, name: &str, options: &OpenOptions) -> io::Result<Box<dyn DiskFile>> {
        let file = options.open(self.path_of(name))?;
        // The index is read again and again, and the system's cache is the only one that it has.
        let alignment = (!name.starts_with("index")).then(|| system::direct_alignment(&file));
        let block_bytes = alignment
            .flatten()
            .filter(|_| !self.has_direct_io || system::enable_direct_io(&file))
            .unwrap_or(SECTOR_BYTES);
        Ok(Box::new(OsFile { file, block_bytes, bounce: Vec::new(), fence: self.fence.clone() }))
    }

    /// For a directory that a broker may be using. Its files cannot be written through this.
    pub(crate) fn read_only(directory: &Path) -> Self {
        Self {
            directory: directory.into(),
            lock: None,
            fence: Fence::default(),
            is_read_only: true,
            has_direct_io: true,
        }
    }

    /// The same, and asks that broker to retire no segment while this lives. Not every file
    /// system can, so the reader must still check that the segments stayed.
    pub(crate) fn pinned(directory: &Path) -> Self {
        let lock = File::open(directory).ok().filter(|it| it.lock_shared().is_ok());
        Self { lock, ..Self::read_only(directory) }
    }
}

/// A synced file is of no use in a directory that a power cut can take away.
pub(crate) fn create_durably(directory: &Path) -> io::Result<()> {
    let directory = std::path::absolute(directory)?;
    let missing = directory.ancestors().take_while(|path| !path.exists()).count();
    fs::DirBuilder::new().recursive(true).mode(0o750).create(&directory)?;
    directory.ancestors().skip(1).take(missing).try_for_each(|path| File::open(path)?.sync_all())
}

pub(super) fn file_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true).mode(0o640);
    options
}

impl Disk for OsDisk {
    fn path_of(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(&self.directory)?;
        entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        self.fence.around(|| self.file(name, file_options().create(true).truncate(true)))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        self.file(name, file_options().write(!self.is_read_only))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.fence.around(|| fs::rename(self.path_of(from), self.path_of(to)))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.fence.around(|| fs::remove_file(self.path_of(name)))
    }

    fn sync_directory(&self) -> io::Result<()> {
        File::open(&self.directory)?.sync_all()
    }

    fn move_out(&self, name: &str, directory: &Path) -> io::Result<()> {
        create_durably(directory)?;
        // A journal that has been started afresh uses the same names again.
        let names =
            (0..).map(|clash| if clash == 0 { name.to_owned() } else { format!("{name}.{clash}") });
        let to =
            names.map(|name| directory.join(name)).find(|path| !path.exists()).unwrap_or_default();
        match self.fence.around(|| fs::rename(self.path_of(name), &to)) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                let copied =
                    fs::copy(self.path_of(name), &to).and_then(|_| File::open(&to)?.sync_all());
                copied.inspect_err(|_| drop(fs::remove_file(&to)))?;
                File::open(directory)?.sync_all()?;
                self.remove(name)
            }
            renamed => renamed.and_then(|()| File::open(directory)?.sync_all()),
        }
    }

    fn exclude_readers(&self) -> Option<Box<dyn Send>> {
        let directory = File::open(&self.directory);
        match directory.as_ref().map(File::try_lock) {
            Ok(Err(TryLockError::WouldBlock)) => None,
            _ => Some(Box::new(directory)),
        }
    }

    fn unlock(&self) {
        // If this fails, the lock goes when the file is closed.
        let _ = self.lock.as_ref().map(File::unlock);
    }
}

struct OsFile {
    file: File,
    block_bytes: usize,
    /// Where data is aligned on its way out.
    bounce: Vec<u8>,
    fence: Fence,
}

/// `length` bytes of `buffer` that start on a page, and where in it they start.
fn aligned(buffer: &mut Vec<u8>, length: usize) -> (&mut [u8], usize) {
    if buffer.len() < length + PAGE_BYTES {
        *buffer = vec![0; length + PAGE_BYTES];
    }
    let start = buffer.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
    (&mut buffer[start..start + length], start)
}

fn copy_aligned<'a>(bounce: &'a mut Vec<u8>, data: &[u8]) -> &'a [u8] {
    let copy = &mut aligned(bounce, data.len().next_power_of_two()).0[..data.len()];
    copy.copy_from_slice(data);
    copy
}

impl DiskFile for OsFile {
    fn size_bytes(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn block_bytes(&self) -> usize {
        self.block_bytes
    }

    fn read_at(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        let lead = (offset % PAGE_BYTES as u64) as usize;
        let mut buffer = Vec::new();
        let (pages, start) = aligned(&mut buffer, (lead + length).next_multiple_of(PAGE_BYTES));
        let mut filled = 0;
        // A read that stops inside a block has reached the end of the file.
        while filled < lead + length && filled % self.block_bytes == 0 {
            match self.file.read_at(&mut pages[filled..], offset - lead as u64 + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Bytes::from(buffer).slice(start + lead..start + filled.clamp(lead, lead + length)))
    }

    fn write_at(&mut self, mut offset: u64, data: &[u8]) -> io::Result<()> {
        for chunk in data.chunks(BOUNCE_BYTES) {
            let aligned = copy_aligned(&mut self.bounce, chunk);
            self.fence.around(|| self.file.write_all_at(aligned, offset))?;
            offset += chunk.len() as u64;
        }
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        self.fence.around(|| self.file.sync_data())
    }

    fn write_synced_at(&mut self, offset: u64, data: &[u8]) -> io::Result<()> {
        let write =
            || system::write_synced(&self.file, offset, copy_aligned(&mut self.bounce, data));
        if data.len() <= BOUNCE_BYTES && self.fence.around(write)? {
            return Ok(());
        }
        self.write_at(offset, data)?;
        self.sync()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io::{self, IoSlice};

    use rustix::fs::{AtFlags, OFlags, StatxFlags};
    use rustix::io::{Errno, ReadWriteFlags};

    use super::{PAGE_BYTES, SECTOR_BYTES};

    /// The alignment that direct writes need, or `None` if there are none.
    pub fn direct_alignment(file: &File) -> Option<usize> {
        let status = rustix::fs::statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::DIOALIGN).ok();
        let stated = status.filter(|status| status.stx_mask & StatxFlags::DIOALIGN.bits() != 0);
        // Kernels before 6.1 do not say; 0 means that there is no direct I/O.
        let alignment = stated.map_or(PAGE_BYTES, |status| status.stx_dio_offset_align as usize);
        let is_usable = alignment.is_power_of_two() && alignment <= PAGE_BYTES;
        is_usable.then_some(alignment.max(SECTOR_BYTES))
    }

    pub fn enable_direct_io(file: &File) -> bool {
        rustix::fs::fcntl_setfl(file, OFlags::DIRECT).is_ok()
    }

    /// Writes and syncs in one call. Returns false if the write has to be made the long way.
    pub fn write_synced(file: &File, offset: u64, data: &[u8]) -> io::Result<bool> {
        match rustix::io::pwritev2(file, &[IoSlice::new(data)], offset, ReadWriteFlags::DSYNC) {
            Ok(written) => Ok(written == data.len()),
            Err(Errno::INTR | Errno::NOSYS | Errno::OPNOTSUPP) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io;

    pub fn direct_alignment(_: &File) -> Option<usize> {
        None
    }

    pub fn enable_direct_io(_: &File) -> bool {
        false
    }

    pub fn write_synced(_: &File, _: u64, _: &[u8]) -> io::Result<bool> {
        Ok(false)
    }
}
