//! Tells from each change to the disk what the journal is doing, so that a fault can be aimed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use bytes::Bytes;
use ferrymq_store::disk::{Disk, DiskFile, SimulatedDisk};
use parking_lot::Mutex;

use super::tally::Event;

pub const INDEX: &str = "index";
const DRAFT_INDEX: &str = "index.new";
const BATCH_HEADER_BYTES: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Task {
    #[default]
    Recovery,
    Append,
    NewSegment,
    Checkpoint,
    IndexRewrite,
    Restating,
    Retiring,
}

impl Task {
    pub const ALL: [Self; 7] = [
        Self::Recovery,
        Self::Append,
        Self::NewSegment,
        Self::Checkpoint,
        Self::IndexRewrite,
        Self::Restating,
        Self::Retiring,
    ];
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Phase {
    #[default]
    Starting,
    Serving,
    Maintaining,
}

#[derive(Clone, Copy)]
pub struct Trap {
    pub task: Task,
    /// How many of that task's changes succeed first.
    pub spared: u32,
    /// One write or sync fails and the disk works again. Otherwise, nothing more reaches it.
    pub is_single: bool,
}

#[derive(Default)]
pub struct Watch {
    pub phase: Phase,
    pub trap: Option<Trap>,
    pub has_failed: bool,
    task: Task,
    /// Whether a draft of the index is being written to replace one that exists.
    is_rewriting: bool,
}

#[derive(Clone, Default)]
pub struct WatchedDisk {
    pub inner: SimulatedDisk,
    pub watch: Arc<Mutex<Watch>>,
}

impl WatchedDisk {
    pub fn count_files(&self, suffix: &str) -> usize {
        self.inner.list().unwrap().iter().filter(|name| name.ends_with(suffix)).count()
    }

    /// Without a `task`, the change belongs to that of the one before.
    fn before_change(&self, task: Option<Task>, is_to_content: bool) -> io::Result<()> {
        let watch = &mut *self.watch.lock();
        watch.task = match task.unwrap_or(watch.task) {
            _ if watch.phase == Phase::Starting => Task::Recovery,
            Task::Checkpoint if watch.is_rewriting => Task::IndexRewrite,
            task => task,
        };
        Event::Did(watch.task).count();
        let is_aimed =
            |trap: &&mut Trap| trap.task == watch.task && (is_to_content || !trap.is_single);
        let Some(trap) = watch.trap.as_mut().filter(is_aimed) else { return Ok(()) };
        if trap.spared > 0 {
            trap.spared -= 1;
            return Ok(());
        }
        Event::FailedIn(watch.task).count();
        if trap.is_single {
            Event::SingleFailure.count()
        } else {
            self.inner.fail_after(0)
        }
        (watch.trap, watch.has_failed) = (None, true);
        Err(io::Error::other("simulated disk failure"))
    }

    fn before_unlinking(&self, name: &str) -> io::Result<()> {
        let result = self.before_change(name.ends_with(".seg").then_some(Task::Retiring), false);
        self.watch.lock().is_rewriting &= name != DRAFT_INDEX;
        result
    }

    fn watched(&self, name: &str, file: Box<dyn DiskFile>) -> Box<dyn DiskFile> {
        Box::new(WatchedFile { disk: self.clone(), file, is_index: name.starts_with(INDEX) })
    }
}

impl fmt::Debug for WatchedDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = self.inner.contents();
        f.debug_map().entries(files.iter().map(|(name, data)| (name, data.len()))).finish()
    }
}

impl Disk for WatchedDisk {
    fn path_of(&self, name: &str) -> PathBuf {
        self.inner.path_of(name)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.inner.list()
    }

    fn create(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        let is_index = name == DRAFT_INDEX;
        self.watch.lock().is_rewriting = is_index && self.count_files(INDEX) > 0;
        self.before_change(
            Some(if is_index { Task::Checkpoint } else { Task::NewSegment }),
            false,
        )?;
        Ok(self.watched(name, self.inner.create(name)?))
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn DiskFile>> {
        Ok(self.watched(name, self.inner.open(name)?))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.before_unlinking(from)?;
        self.inner.rename(from, to)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.before_unlinking(name)?;
        self.inner.remove(name)
    }

    fn move_out(&self, name: &str, directory: &Path) -> io::Result<()> {
        self.before_unlinking(name)?;
        self.inner.move_out(name, directory)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.before_change(None, true)?;
        self.inner.sync_directory()
    }
}

struct WatchedFile {
    disk: WatchedDisk,
    file: Box<dyn DiskFile>,
    is_index: bool,
}

impl DiskFile for WatchedFile {
    fn size_bytes(&self) -> io::Result<u64> {
        self.file.size_bytes()
    }

    fn block_bytes(&self) -> usize {
        self.file.block_bytes()
    }

    fn read_at(&self, offset: u64, length: usize) -> io::Result<Bytes> {
        self.file.read_at(offset, length)
    }

    fn write_at(&mut self, offset: u64, data: &[u8]) -> io::Result<()> {
        let phase = self.disk.watch.lock().phase;
        let task = match phase {
            _ if self.is_index => Task::Checkpoint,
            _ if offset == 0 => Task::NewSegment,
            // A retirement is announced by a batch without records.
            Phase::Maintaining if data[BATCH_HEADER_BYTES..].iter().all(|it| *it == 0) => {
                Task::Retiring
            }
            Phase::Maintaining => Task::Restating,
            _ => Task::Append,
        };
        self.disk.before_change(Some(task), true)?;
        self.file.write_at(offset, data)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.disk.before_change(None, true)?;
        self.file.sync()
    }
}
