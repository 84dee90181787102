//! Puts a fresh journal in the place of the old one, so that an interruption loses neither.
//!
//! The draft is made in a subdirectory. One rename, to a name that has the number of its first
//! segment, commits it. Whoever has the lock after that moves the files, and may start over.

use std::fs;
use std::path::{Path, PathBuf};

use super::export::Draft;
use super::{Source, failed, names_in, sync_directory};
use crate::disk::{Disk, OsDisk, create_durably};
use crate::index::{Generation, INDEX_NAME};
use crate::journal::segments::{SEGMENT_SUFFIX, SPARE_SUFFIX, parse_name};
use crate::{JournalSettings, StoreError};

const DRAFT: &str = "replacement.partial";
const COMMITTED_SUFFIX: &str = ".replacement";

pub(super) struct Replacement {
    pub draft: Draft,
    settings: JournalSettings,
    first_segment: Generation,
}

pub(super) fn is_committed_replacement(name: &str) -> bool {
    parse_name(name, COMMITTED_SUFFIX).is_some()
}

/// If it exists at the commit, the old files are moved there, and not deleted.
fn original(directory: &Path, first_segment: Generation) -> PathBuf {
    directory.join(format!("before-repair-{first_segment}"))
}

impl Replacement {
    pub fn begin(settings: &JournalSettings, source: &Source<'_>) -> Result<Self, StoreError> {
        let draft = Draft::create(settings.directory.join(DRAFT), settings)?;
        Ok(Self {
            draft,
            settings: settings.clone(),
            first_segment: source.newest().saturating_add(1),
        })
    }

    pub fn keep_original(&self) -> Result<PathBuf, StoreError> {
        let path = original(&self.settings.directory, self.first_segment);
        create_durably(&path).map_err(failed("create the directory", &path))?;
        Ok(path)
    }

    pub fn commit(self) -> Result<(), StoreError> {
        let name = format!("{:010}{COMMITTED_SUFFIX}", self.first_segment);
        self.draft.rename(&self.settings.directory.join(name))?;
        finish_replacement(&self.settings)
    }
}

/// Completes a committed replacement and discards a draft. The caller has the directory's lock.
pub(in crate::journal) fn finish_replacement(settings: &JournalSettings) -> Result<(), StoreError> {
    let directory = &settings.directory;
    for name in names_in(directory)? {
        let path = directory.join(&name);
        if let Some(first_segment) = parse_name(&name, COMMITTED_SUFFIX) {
            move_in(settings, &path, first_segment)?;
        } else if name != DRAFT {
            continue;
        }
        fs::remove_dir_all(&path).map_err(failed("delete", &path))?;
        sync_directory(directory)?;
    }
    Ok(())
}

fn move_in(
    settings: &JournalSettings,
    fresh: &Path,
    first_segment: Generation,
) -> Result<(), StoreError> {
    let directory = &settings.directory;
    let original = Some(original(directory, first_segment)).filter(|it| it.is_dir());
    let is_index_old = fresh.join(INDEX_NAME).exists();
    for name in names_in(directory)? {
        let is_old = parse_name(&name, SEGMENT_SUFFIX).is_some_and(|it| it < first_segment)
            || (name == INDEX_NAME && is_index_old);
        let path = directory.join(&name);
        if let Some(original) = original.as_ref().filter(|_| is_old) {
            fs::rename(&path, original.join(&name)).map_err(failed("move", &path))?;
        } else if let Some(archive) = &settings.archive_directory
            && is_old
            && name != INDEX_NAME
        {
            OsDisk::read_only(directory)
                .move_out(&name, archive)
                .map_err(failed("archive", &path))?;
        } else if is_old || parse_name(&name, SPARE_SUFFIX).is_some() {
            fs::remove_file(&path).map_err(failed("delete", &path))?;
        }
    }
    original.iter().try_for_each(|it| sync_directory(it))?;
    sync_directory(directory)?;
    for name in names_in(fresh)? {
        if name == INDEX_NAME || parse_name(&name, SEGMENT_SUFFIX).is_some() {
            let path = fresh.join(&name);
            fs::rename(&path, directory.join(&name)).map_err(failed("move", &path))?;
        }
    }
    sync_directory(directory)
}
