//! `[memory]`, `[journal]` and `[temporary_store]`. Limits are written as they were asked for, so
//! that a percentage follows the machine.

use std::path::Path;

use ferrymq_store::several::Filter;
use ferrymq_store::{CollectionSettings, JournalSettings, SyncPolicy};

use super::{Asked, Document, Value};
use crate::filters::{JournalFilter, selection};
use crate::limits::DiskLimit;

pub(super) fn memory(
    out: &mut Document,
    asked: &Asked,
    limit_bytes: u64,
    queue_bytes: Option<u64>,
) {
    out.table("memory");
    asked.memory.export(out, limit_bytes);
    out.optional("queue_limit", queue_bytes.map(Value::size));
}

pub(super) fn journal(out: &mut Document, journal: &JournalSettings, data: &Path, asked: &Asked) {
    out.table("journal");
    out.setting("directory", journal.directory.parent().unwrap_or(data), data);
    tuning(out, journal, &asked.journal_limit, asked.segment_bytes);
}

pub(super) fn filters(out: &mut Document, filters: &[JournalFilter], asked: &Asked) {
    for (JournalFilter { scopes, filter }, (limit, size)) in filters.iter().zip(&asked.filters) {
        let Filter { name: _, is_per_destination, journal } = filter;
        out.list_item("journal.filter");
        selection(scopes).iter().for_each(|(key, names)| out.key(key, names));
        out.changed("per_destination", *is_per_destination, false);
        out.key("directory", journal.directory.as_path());
        tuning(out, journal, limit, *size);
    }
}

fn tuning(out: &mut Document, journal: &JournalSettings, limit: &DiskLimit, size: Option<u64>) {
    let JournalSettings {
        directory: _,
        segment_bytes: _,
        delete_all_on_start: _,
        sync,
        limit_bytes: _,
        archive_directory,
        has_direct_io,
        collection,
    } = journal;
    let usual = JournalSettings::DEFAULT_SEGMENT_BYTES;
    out.setting("segment_size", Value::size(size.unwrap_or(usual)), Value::size(usual));
    limit.export(out);
    let (word, interval_ms) = match sync {
        SyncPolicy::Always => ("always", None),
        SyncPolicy::Periodic { interval_ms } => ("periodic", Some(*interval_ms)),
        SyncPolicy::Never => ("never", None),
    };
    out.setting("sync", word, "always");
    out.optional("sync_interval_ms", interval_ms);
    out.optional("archive_directory", archive_directory.as_deref());
    out.changed("direct_io", *has_direct_io, true);
    let CollectionSettings { compact_percent, compact_min_segments, min_segments, pool_segments } =
        *collection;
    let usual = CollectionSettings::default();
    out.changed("compact_percent", compact_percent, usual.compact_percent);
    for (name, count, default) in [
        ("compact_min_segments", compact_min_segments, usual.compact_min_segments),
        ("min_segments", min_segments, usual.min_segments),
        ("pool_segments", pool_segments, usual.pool_segments),
    ] {
        out.changed(name, u64::from(count), default.into());
    }
}

pub(super) fn spool(out: &mut Document, spool: &JournalSettings, data: &Path, asked: &Asked) {
    out.table("temporary_store");
    out.setting("directory", spool.directory.parent().unwrap_or(data), data);
    asked.spool_limit.export(out);
    if asked.spool_limit.place().is_none() {
        out.remark("The limit is half of the free space at the start, and at most 50 GiB.");
    }
}
