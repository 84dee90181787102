//! What `<core>` says about the journal and memory.

use ferrymq_store::{CollectionSettings, SyncPolicy};
use roxmltree::Node;

use super::File;
use crate::diagnostics::Report;
use crate::limits::MemoryLimit;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Setting};
use crate::stores::DEFAULT_SYNC_INTERVAL_MS;
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader};

pub(super) const NO_RETENTION: &str = "remove it, and delete old segments of the archive yourself";
const BOUNDED: &str = "so that disk use follows the live data";

const STORE: &Rules<Child<File>> = &[
    ("file-store", Applied(Once(|reader, it, to| reader.leaf(it, &[], to)))),
    ("database-store", Applied(Once(super::database::read))),
];

const RETENTION: &Rules<Apply<File>> = &[
    ("period storage-limit", NotYet(NO_RETENTION)),
    ("unit", NotNeeded("it is the unit of `period`")),
];

pub(super) fn read_store(reader: &mut Reader, element: Node, file: &mut File) {
    reader.wrapper(element, STORE, file);
}

pub(super) fn read_retention(reader: &mut Reader, element: Node, file: &mut File) {
    reader.attributes(element, RETENTION, file);
    reader.text(element, |path, report| {
        path.apply(|to, s, r| to.set_archive_directory(s, r), &mut file.draft.journal, report);
    });
}

/// Only `ASYNCIO` bypasses the page cache in Artemis too.
pub(super) fn kind(file: &mut File, word: &Setting, _: &mut Report) -> Outcome {
    let is_cached = word.one_of([("NIO", true), ("ASYNCIO", false), ("MAPPED", true)])?;
    file.draft.journal.uses_page_cache = is_cached;
    Ok(())
}

pub(super) fn compact_percent(file: &mut File, percent: &Setting, report: &mut Report) -> Outcome {
    let (asked, range) = (percent.integer(0..=100_u8)?, CollectionSettings::COMPACT_PERCENTS);
    let taken = asked.clamp(*range.start(), *range.end());
    if taken != asked {
        let why = if taken > asked { BOUNDED } else { "so that copying comes to an end" };
        report.notice(percent.at, format!("`{}` is taken as {taken}, {why}", percent.name));
    }
    file.draft.journal.collection.compact_percent = taken;
    Ok(())
}

/// In Artemis, 0 turns compaction off.
pub(super) fn compact_min_files(file: &mut File, count: &Setting, report: &mut Report) -> Outcome {
    let files = file_count(count, report)?;
    if files == 0 {
        report
            .notice(count.at, format!("`{}` does not turn compaction off, {BOUNDED}", count.name));
    }
    file.draft.journal.collection.compact_min_segments = files;
    Ok(())
}

pub(super) fn min_files(file: &mut File, count: &Setting, report: &mut Report) -> Outcome {
    file_count(count, report).map(|it| file.draft.journal.collection.min_segments = it)
}

/// In Artemis, -1 keeps every file for ever.
pub(super) fn pool_files(file: &mut File, count: &Setting, report: &mut Report) -> Outcome {
    let pooled = &mut file.draft.journal.collection.pool_segments;
    match count.count_or_unlimited()? {
        Some(_) => *pooled = file_count(count, report)?,
        None => {
            report.notice(count.at, format!("`{}` is taken as {pooled}, {BOUNDED}", count.name))
        }
    }
    Ok(())
}

fn file_count(count: &Setting, report: &mut Report) -> Result<u16, String> {
    let (asked, most) = (count.count()?, CollectionSettings::MAX_SEGMENTS);
    if asked > most.into() {
        report.notice(count.at, format!("`{}` is taken as {most}, {BOUNDED}", count.name));
    }
    Ok(asked.min(most.into()) as u16)
}

/// Follows the switch for other sends. A commit is visible only once the store has confirmed it.
pub(super) fn sync_commits(file: &mut File, switch: &Setting, report: &mut Report) -> Outcome {
    match (switch.boolean()?, file.draft.broker.syncs_sends) {
        (true, _) => {}
        (false, true) => {
            switch.not_needed("commits are synced for as long as other sends are", report)
        }
        (false, false) => {
            // The store then confirms what it has written, which outlasts the process.
            file.draft.broker.syncs_sends = true;
            let interval_ms = DEFAULT_SYNC_INTERVAL_MS;
            file.draft.journal.sync = switch.placed(SyncPolicy::Periodic { interval_ms });
        }
    }
    Ok(())
}

pub(super) fn data_sync(file: &mut File, switch: &Setting, _: &mut Report) -> Outcome {
    if !switch.boolean()? {
        file.draft.journal.sync = switch.placed(SyncPolicy::Never);
    }
    Ok(())
}

/// Follows the percentage, over which it wins.
pub(super) fn memory_limit(file: &mut File, size: &Setting, report: &mut Report) -> Outcome {
    if size.is_negative() {
        return Ok(());
    }
    file.draft.memory = MemoryLimit::default();
    file.draft.memory.set_size(size, report)
}
