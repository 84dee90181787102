//! Tries the stores' directories, before any of them is made or emptied.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use ferrymq_config::Config;
use ferrymq_uri::safe_text::escape;

use crate::{Error, ErrorKind};

pub(crate) fn check(config: &Config) -> Result<(), Error> {
    match config.unusable_paths(try_creating_in).first() {
        Some(problem) => Err(Error::new(ErrorKind::Store, escape(problem))),
        None => Ok(()),
    }
}

/// Permissions do not tell: some file systems take no new directory even from root.
fn try_creating_in(parent: &Path) -> io::Result<()> {
    static PROBES: AtomicU64 = AtomicU64::new(0);
    let number = PROBES.fetch_add(1, Ordering::Relaxed);
    let probe = parent.join(format!(".ferrymq-probe-{}-{number}", std::process::id()));
    match fs::create_dir(&probe) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => return Err(cause),
        _ => drop(fs::remove_dir(&probe)),
    }
    Ok(())
}
