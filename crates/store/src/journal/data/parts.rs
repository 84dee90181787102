//! Finds the journals that go with a main one.

use std::path::Path;

use super::snapshot::Basis;
use super::source::Source;
use super::{DataError, Progress, failed};
use crate::disk::OsDisk;
use crate::index::{Content, Homed};
use crate::several::{self, Layout, MARK_FILE, rows};
use crate::{JournalSettings, Record};

/// It fails if one is missing. A broker may be running.
pub fn parts(layout: &Layout, progress: Progress<'_>) -> Result<Vec<JournalSettings>, DataError> {
    if layout.filters.is_empty() && !layout.main.directory.join(MARK_FILE).exists() {
        return Ok(Vec::new());
    }
    Source::open(&layout.main, progress)?.read(|source| {
        let mut own = Vec::new();
        source.snapshot(Basis::Either)?.contents.each(|content| {
            if let Content::Record(Homed { value, .. }) = content
                && let Record::RowPut { table: rows::TABLE, key, value } = value
            {
                own.push((key, value));
            }
            Ok(())
        })?;
        several::find_parts(layout, own)
    })
}

/// Keeps any broker from the journals while the result is held, so that they agree with each other.
pub fn exclude_brokers(main: &JournalSettings) -> Result<OsDisk, DataError> {
    super::lock(main)
}

/// For the copy of a main journal.
pub fn mark_as_main(directory: &Path) -> Result<(), DataError> {
    let mark = directory.join(MARK_FILE);
    Ok(std::fs::write(&mark, "").map_err(failed("create", &mark))?)
}
