//! Finds out whether the stores' directories can be written, before any of them is made.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use ferrymq_config::{Config, Origin, StoreConfig};
use ferrymq_uri::safe_text::escape;
use rustix::fs::{Access, access};

use crate::{Error, ErrorKind};

pub(crate) fn check(config: &Config) -> Result<(), Error> {
    let StoreConfig::Journal(journal) = &config.store else { return Ok(()) };
    let (spool, origins) = (config.spool.as_ref(), &config.origins);
    let directories = [
        ("the journal", Some(&journal.directory), &origins.journal),
        ("the archive", journal.archive_directory.as_ref(), &origins.archive),
        ("the temporary store", spool.map(|it| &it.directory), &origins.spool),
    ];
    for (user, directory, Origin { prefix, setting, .. }) in directories {
        let Some(directory) = directory else { continue };
        try_writing(directory).map_err(|cause| {
            let message = format!(
                "{prefix}cannot keep {user} in {}: {cause}; correct that, or choose another \
                 directory with {setting}",
                directory.display()
            );
            Error::new(ErrorKind::Store, escape(&message))
        })?;
    }
    Ok(())
}

fn try_writing(directory: &Path) -> Result<(), String> {
    let directory = std::path::absolute(directory).map_err(|cause| cause.to_string())?;
    let existing = directory.ancestors().find(|it| it.symlink_metadata().is_ok());
    let existing = existing.unwrap_or(&directory);
    if !existing.is_dir() {
        return Err(format!("{} is not a directory", existing.display()));
    }
    let outcome = if existing == directory {
        access(existing, Access::WRITE_OK | Access::EXEC_OK).map_err(io::Error::from)
    } else {
        try_creating_in(existing)
    };
    match outcome {
        // The store knows what it can do without room.
        Err(cause) if cause.kind() != io::ErrorKind::StorageFull => {
            Err(format!("{} cannot be written: {cause}", existing.display()))
        }
        _ => Ok(()),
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
