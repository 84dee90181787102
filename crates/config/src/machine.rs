//! How much memory and disk space the machine, or the container, has.

use std::fs;
use std::path::Path;

use ferrymq_store::several::PART_PREFIX;

use crate::store_directory::normalize;

/// A fact is `None` where the system does not tell it.
#[derive(Clone, Copy)]
pub(crate) struct Machine {
    /// The RAM, or the cgroup's limit if that is lower.
    pub memory_bytes: Option<u64>,
    /// The disk under a directory, which need not exist yet.
    pub disk: fn(&Path) -> Option<Disk>,
}

#[derive(Clone, Copy)]
pub(crate) struct Disk {
    pub size_bytes: u64,
    pub free_bytes: u64,
    /// What the directory's own files take, and those of the journals' parts in it.
    pub held_bytes: u64,
}

impl Machine {
    pub fn this_one() -> Self {
        Self { memory_bytes: memory_bytes(Path::new("/")), disk }
    }
}

impl Disk {
    /// The most that the directory could hold.
    pub fn room_bytes(self) -> u64 {
        self.free_bytes.saturating_add(self.held_bytes)
    }
}

/// `root` holds `proc` and `sys`.
pub(crate) fn memory_bytes(root: &Path) -> Option<u64> {
    let read = |path: &Path| fs::read_to_string(root.join(path)).unwrap_or_default();
    let ram = read("proc/meminfo".as_ref()).lines().find_map(|line| {
        let kibibytes = line.strip_prefix("MemTotal:")?.trim().strip_suffix("kB")?;
        kibibytes.trim().parse::<u64>().ok()?.checked_mul(1024)
    });
    let mut limits = Vec::from_iter(ram);
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let [_, controllers, group] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        let (mount, file) = if controllers.is_empty() {
            ("sys/fs/cgroup", "memory.max")
        } else if controllers.split(',').any(|controller| controller == "memory") {
            ("sys/fs/cgroup/memory", "memory.limit_in_bytes")
        } else {
            continue;
        };
        // A parent's limit holds too, and a container sees its own group at the top of the mount.
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            limits.extend(read(&Path::new(mount).join(group).join(file)).trim().parse::<u64>());
        }
    }
    // Version 1 writes "no limit" as a number near 2^63.
    limits.into_iter().filter(|bytes| *bytes < 1 << 62).min()
}

fn disk(directory: &Path) -> Option<Disk> {
    let directory = normalize(directory);
    let system = rustix::fs::statvfs(directory.ancestors().find(|path| path.exists())?).ok()?;
    let entries = |directory: &Path| directory.read_dir().into_iter().flatten().flatten();
    let is_part = |it: &fs::DirEntry| it.file_name().to_string_lossy().starts_with(PART_PREFIX);
    let of_parts = entries(&directory).filter(is_part).flat_map(|it| entries(&it.path()));
    let files = entries(&directory).chain(of_parts);
    let files = files.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file);
    // Some network file systems report no size at all.
    (system.f_blocks > 0).then(|| Disk {
        size_bytes: system.f_blocks.saturating_mul(system.f_frsize),
        free_bytes: system.f_bavail.saturating_mul(system.f_frsize),
        held_bytes: files.map(|file| file.len()).fold(0, u64::saturating_add),
    })
}
