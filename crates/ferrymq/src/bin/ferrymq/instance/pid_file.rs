//! `tmp/ferrymq.pid`, which a broker keeps locked for as long as its process lives.
//!
//! The number in the file is for other tools. We ask the kernel who has the lock, so a stale or
//! reused number is never signalled, and a disk that is too full to take it does no harm.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, Pid, fcntl_getlk};

pub enum Holder {
    Nobody,
    Process(Pid),
    /// It runs in another container, or on another machine.
    OutOfReach,
}

/// The lock goes when its process closes any descriptor of the file, so that opens no other.
pub struct PidFile(File);

impl PidFile {
    /// To watch another process's. It still tells the holder after that has deleted the file.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        match File::open(path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            file => Ok(Some(Self(file?))),
        }
    }

    /// The inner error is the file, which another process has.
    pub fn lock(path: &Path) -> io::Result<Result<Self, Self>> {
        loop {
            let mut options = File::options();
            let mut file =
                options.read(true).write(true).create(true).truncate(false).open(path)?;
            match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::AGAIN | Errno::ACCESS) => return Ok(Err(Self(file))),
                locked => locked?,
            }
            // Its last holder may have deleted it since it was opened.
            let inode = file.metadata()?.ino();
            match fs::metadata(path) {
                Ok(named) if named.ino() == inode => {
                    let _ = file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id()));
                    return Ok(Ok(Self(file)));
                }
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
    }

    pub fn holder(&self) -> io::Result<Holder> {
        Ok(match fcntl_getlk(&self.0, &Flock::from(FlockType::WriteLock))? {
            None => Holder::Nobody,
            Some(lock) => lock.pid.map_or(Holder::OutOfReach, Holder::Process),
        })
    }
}
