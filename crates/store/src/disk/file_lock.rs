//! The [`Lock`] of a store on a disk, which may be shared over a network.
//!
//! A lock can be lost while its process lives: its file is deleted or replaced, or a file server
//! gives it to another. So the holder writes only within [`TRUST`] of a check, and whoever finds
//! a new file beside an old store lets that time pass first.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;

use super::create_durably;
use super::lock_file::{self, LockFile};
use crate::{Attempt, Lock, Pace, StoreError};

const TRUST: Duration = Duration::from_millis(100);
const GRACE: Duration = TRUST.saturating_mul(3);
const RETRY_PERIOD: Duration = Duration::from_millis(50);
/// A broker that asks for the lock keeps changing this file. No clocks are compared, and one that
/// is frozen stops asking.
const REQUEST_FILE: &str = "lock.wanted";
const REQUEST_PERIOD: Duration = Duration::from_millis(250);
const REQUEST_LIFE: Duration = Duration::from_secs(2);
const RESERVATION_FILE: &str = "lock.reserved";

pub struct FileLock {
    directory: PathBuf,
    keep_period: Duration,
    made_at: Instant,
    /// Since `made_at`.
    trusted_until_us: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// A standby keeps it open, and so goes on waiting for a holder whose file has been deleted.
    file: Option<LockFile>,
    /// What the file says while the lock is ours.
    signature: Option<String>,
    loss: Option<String>,
    /// From then on a directory that is missing is an absent disk, and no place for a new store.
    has_found_directory: bool,
    asked_at: Option<Instant>,
    /// What it said at the last look, if there has been one.
    request: Option<Option<Vec<u8>>>,
    request_changed_at: Option<Instant>,
}

impl FileLock {
    pub const DEFAULT_KEEP_PERIOD: Duration = Duration::from_secs(1);

    /// It touches nothing yet.
    pub fn new(directory: &Path, keep_period: Duration) -> Self {
        Self {
            directory: std::path::absolute(directory).unwrap_or_else(|_| directory.into()),
            keep_period,
            made_at: Instant::now(),
            trusted_until_us: AtomicU64::new(0),
            state: Mutex::default(),
        }
    }

    pub(super) fn is_in(&self, directory: &Path) -> bool {
        std::path::absolute(directory).is_ok_and(|it| it == self.directory)
    }

    /// Before and after each change to the store. The error wraps a [`StoreError::LockLost`].
    pub(super) fn fence(&self) -> io::Result<()> {
        if self.age_us() < self.trusted_until_us.load(Relaxed) {
            return Ok(());
        }
        self.keep().map_err(io::Error::other)
    }

    fn age_us(&self) -> u64 {
        self.made_at.elapsed().as_micros() as u64
    }

    fn take(&self, state: &mut State) -> io::Result<Attempt> {
        let file = loop {
            let file = state.file.take().map_or_else(|| LockFile::open(&self.directory), Ok)?;
            if !file.try_lock()? {
                return Ok(Attempt::HeldBy(state.file.insert(file).holder()));
            }
            if file.is_in_place()? {
                break file;
            }
        };
        let mut names = fs::read_dir(&self.directory)?.flatten().map(|it| it.file_name());
        if !file.is_original() && names.any(|name| name != lock_file::NAME) {
            std::thread::sleep(GRACE);
        }
        for name in [REQUEST_FILE, RESERVATION_FILE] {
            let _ = fs::remove_file(self.directory.join(name));
        }
        let signature = Some(file.sign());
        let has_found_directory = true;
        *state = State { file: Some(file), signature, has_found_directory, ..State::default() };
        Ok(Attempt::Taken)
    }
}

/// How the lock was lost, if it was.
fn loss_of(file: &LockFile, signature: &str) -> io::Result<Option<String>> {
    Ok(if !file.is_in_place()? {
        Some("its file `lock` has been deleted or replaced".to_owned())
    } else if !file.try_lock()? {
        Some(format!("the file server has given it to {}", file.holder()))
    } else {
        (file.text()? != signature).then(|| "another has written to its file `lock`".to_owned())
    })
}

impl Lock for FileLock {
    fn subject(&self) -> String {
        self.directory.display().to_string()
    }

    fn try_take(&self) -> Result<Attempt, StoreError> {
        let mut state = self.state.lock();
        let failed = |cause| StoreError::io("lock", self.directory.join(lock_file::NAME), cause);
        if state.has_found_directory {
            return Ok(self.take(&mut state).unwrap_or_else(|it| Attempt::Unreachable(failed(it))));
        }
        create_durably(&self.directory)
            .map_err(|it| StoreError::io("create the directory", self.directory.clone(), it))?;
        state.has_found_directory = true;
        self.take(&mut state).map_err(failed)
    }

    fn keep(&self) -> Result<(), StoreError> {
        let state = &mut *self.state.lock();
        let checked_at_us = self.age_us();
        let loss = state.loss.take().or_else(|| match (&state.file, &state.signature) {
            (Some(file), Some(signature)) => loss_of(file, signature)
                .unwrap_or_else(|cause| Some(format!("it cannot be checked: {cause}"))),
            _ => Some("it is not held".to_owned()),
        });
        let Some(how) = loss else {
            self.trusted_until_us.store(checked_at_us + TRUST.as_micros() as u64, Relaxed);
            return Ok(());
        };
        self.trusted_until_us.store(0, Relaxed);
        state.loss = Some(how.clone());
        Err(StoreError::LockLost { subject: self.subject(), how })
    }

    fn release(&self) {
        let mut state = self.state.lock();
        self.trusted_until_us.store(0, Relaxed);
        if state.signature.take().is_some() {
            // Closing is not enough while a child that is being started has the file too.
            let _ = state.file.take().map(|it| it.into_file().unlock());
        }
    }

    fn ask_for(&self) {
        let mut state = self.state.lock();
        if state.asked_at.is_none_or(|it| it.elapsed() >= REQUEST_PERIOD) {
            state.asked_at = Some(Instant::now());
            let _ = fs::write(self.directory.join(REQUEST_FILE), fastrand::u64(..).to_string());
        }
    }

    fn reserve(&self) {
        let text =
            "A primary was stopped on purpose. Delete this file to let a backup take over.\n";
        let _ = fs::write(self.directory.join(RESERVATION_FILE), text);
    }

    fn is_asked_for(&self) -> bool {
        let request = fs::read(self.directory.join(REQUEST_FILE)).ok();
        let mut state = self.state.lock();
        let before = state.request.replace(request.clone());
        if request.is_none() {
            state.request_changed_at = None;
        } else if before.is_some_and(|before| before != request) {
            state.request_changed_at = Some(Instant::now());
        }
        state.request_changed_at.is_some_and(|it| it.elapsed() < REQUEST_LIFE)
            || self.directory.join(RESERVATION_FILE).exists()
    }

    fn pace(&self) -> Pace {
        Pace { try_take: RETRY_PERIOD, keep: self.keep_period }
    }
}
