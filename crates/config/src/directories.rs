//! Finds out whether the broker's directories can be written, before any of them is made.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use ferrymq_broker::PluginSettings;
use rustix::fs::{Access, access};

use crate::{Config, Origin};

/// Tells whether a directory can be made in one that exists.
pub type Probe = fn(&Path) -> io::Result<()>;

/// A [`Probe`] that writes nothing.
pub(crate) fn ask_permission(directory: &Path) -> io::Result<()> {
    Ok(access(directory, Access::WRITE_OK | Access::EXEC_OK)?)
}

impl Config {
    /// A message for each of the stores' directories, and each list of destinations, that would
    /// fail a start.
    pub fn unusable_paths(&self, probe: Probe) -> Vec<String> {
        let mut problems = Vec::new();
        let origins = &self.origins;
        let of_filter = Origin::new("the filter's `directory`");
        let filtered = self.journal_filters.iter().map(|it| (&it.filter.journal, &of_filter));
        let main = self.store.journal().map(|it| (it, &origins.journal));
        for (journal, origin) in main.into_iter().chain(filtered) {
            problems.extend(unusable("the journal", &journal.directory, origin, probe));
            let archive = journal.archive_directory.as_ref();
            problems.extend(
                archive.and_then(|it| unusable("the archive", it, &origins.archive, probe)),
            );
        }
        if let Some(spool) = &self.spool {
            problems.extend(unusable(
                "the temporary store",
                &spool.directory,
                &origins.spool,
                probe,
            ));
        }
        for plugin in &self.broker.plugins {
            if let PluginSettings::Destinations { file: Some(file) } = plugin {
                problems.extend(unreadable(file));
            }
        }
        problems
    }

    pub(crate) fn unusable_log(&self) -> Option<String> {
        unusable("the log", self.log.directory.as_ref()?, &self.origins.log, ask_permission)
    }
}

fn unusable(user: &str, directory: &Path, origin: &Origin, probe: Probe) -> Option<String> {
    let (cause, Origin { prefix, setting }) = (try_writing(directory, probe).err()?, origin);
    Some(format!(
        "{prefix}cannot keep {user} in {}: {cause}; correct that, or choose another directory \
         with {setting}",
        directory.display()
    ))
}

fn try_writing(directory: &Path, probe: Probe) -> Result<(), String> {
    let directory = std::path::absolute(directory).map_err(|cause| cause.to_string())?;
    let existing = directory.ancestors().find(|it| it.symlink_metadata().is_ok());
    let existing = existing.unwrap_or(&directory);
    if !existing.is_dir() {
        return Err(format!("{} is not a directory", existing.display()));
    }
    match if existing == directory { ask_permission(existing) } else { probe(existing) } {
        // The store knows what it can do without room.
        Err(cause) if cause.kind() != ErrorKind::StorageFull => {
            Err(format!("{} cannot be written: {cause}", existing.display()))
        }
        _ => Ok(()),
    }
}

fn unreadable(list: &Path) -> Option<String> {
    let cause = match list.metadata() {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return None,
        Ok(facts) if !facts.is_file() => "it is not a file".to_owned(),
        _ => File::open(list).err()?.to_string(),
    };
    Some(format!(
        "cannot read the list of destinations in {}: {cause}; give the destinations plugin \
         another file",
        list.display()
    ))
}
