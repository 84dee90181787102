//! The file `lock` of a directory. The system drops its lock with the process, however that ends.
//!
//! Its first line names the holder. Its second has the file's own inode, by which a copy or a new
//! file is told from the one that the last holder had, and a number that is new at each taking.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::os::file_options;

pub(super) const NAME: &str = "lock";
const MAX_TEXT_BYTES: usize = 512;

pub(super) struct LockFile {
    file: File,
    path: PathBuf,
}

impl LockFile {
    /// Creates it if need be, and changes none that is there.
    pub fn open(directory: &Path) -> io::Result<Self> {
        let path = directory.join(NAME);
        Ok(Self { file: file_options().create(true).open(&path)?, path })
    }

    /// For the holder, this asks a file server whether it still agrees.
    pub fn try_lock(&self) -> io::Result<bool> {
        match self.file.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    /// Returns what the file says now.
    pub fn sign(&self) -> String {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let (process, turn) = (std::process::id(), fastrand::u64(..));
        let text = format!("process {process} on host {host}\n{}{turn:016x}\n", self.identity());
        // A full disk must not keep consumers from draining it.
        let written = self.file.write_all_at(text.as_bytes(), 0).map_or(0, |()| text.len());
        let _ = self.file.set_len(written as u64);
        self.text().unwrap_or_default()
    }

    pub fn text(&self) -> io::Result<String> {
        let mut bytes = [0; MAX_TEXT_BYTES];
        let length = self.file.read_at(&mut bytes, 0)?;
        Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
    }

    pub fn holder(&self) -> String {
        // The holder may not have written its name yet.
        let text = self.text().unwrap_or_default();
        let name = text.lines().next().map(str::trim).filter(|it| !it.is_empty());
        name.map_or("another process".to_owned(), |it| it.escape_debug().to_string())
    }

    /// Whether this very file was signed, so that no holder can be left with an earlier one.
    pub fn is_original(&self) -> bool {
        let text = self.text().unwrap_or_default();
        text.lines().nth(1).is_some_and(|line| line.starts_with(&self.identity()))
    }

    /// Whether its path still leads to it.
    pub fn is_in_place(&self) -> io::Result<bool> {
        let named = match fs::metadata(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
            named => named?,
        };
        let own = self.file.metadata()?;
        Ok((named.dev(), named.ino()) == (own.dev(), own.ino()))
    }

    pub fn into_file(self) -> File {
        self.file
    }

    fn identity(&self) -> String {
        format!("file {}, turn ", self.file.metadata().map_or(0, |it| it.ino()))
    }
}
