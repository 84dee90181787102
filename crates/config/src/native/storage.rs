//! `[memory]`, `[journal]` and `[temporary_store]`.

use ferrymq_broker::{BrokerSettings, Scope};
use ferrymq_store::CollectionSettings;

use super::File;
use super::reader::Entry::{Key, Tables};
use super::reader::{Keys, Reader, Value};
use crate::draft::Draft;
use crate::filters::FilterDraft;
use crate::policy::patterns;
use crate::quantities::MAX_MEMORY_BYTES;
use crate::rules::Fate::Applied;
use crate::setting::display_size;
use crate::stores::{SpoolDraft, segment_count};

const MEMORY: &Keys<Draft> = &[
    ("limit_percent", Applied(Key(|to, s, r| to.memory.set_percent(s, r)))),
    ("limit", Applied(Key(|to, s, r| to.memory.set_size(s, r)))),
    ("max_messages", Applied(Key(Draft::set_max_messages))),
    (
        "queue_limit",
        Applied(Key(|to, s, _| {
            let bytes = s.size(BrokerSettings::MIN_QUEUE_MEMORY_LIMIT_BYTES..=MAX_MEMORY_BYTES)?;
            to.broker.queue_memory_limit_bytes = Some(bytes);
            Ok(())
        })),
    ),
];

const MAIN_JOURNAL: &Keys<Draft> = &[
    ("sync_sends", Applied(Key(Draft::set_send_syncs))),
    ("filter", Applied(Tables(read_filter))),
];

const FILTER: &Keys<Draft> = &[
    ("queue", Applied(Key(|to, s, _| to.filters.select(s, Scope::Queues)))),
    ("topic", Applied(Key(|to, s, _| to.filters.select(s, Scope::Topics)))),
    ("per_destination", Applied(Key(|to, s, r| to.filters.set_per_destination(s, r)))),
];

/// What the main journal and a filter both have.
const JOURNAL: &Keys<Draft> = &[
    ("directory", Applied(Key(|to, s, _| s.path().map(|path| to.location.store = s.placed(path))))),
    ("segment_size", Applied(Key(|to, s, r| to.journal.set_segment_size(s, r)))),
    ("limit_percent", Applied(Key(|to, s, r| to.journal.limit.set_percent(s, r)))),
    ("limit", Applied(Key(|to, s, r| to.journal.limit.set_size(s, r)))),
    ("disk_size", Applied(Key(|to, s, r| to.journal.limit.set_total(s, r)))),
    ("max_disk_percent", Applied(Key(|to, s, _| to.journal.limit.set_disk_usage(s)))),
    ("min_disk_free", Applied(Key(|to, s, _| to.journal.limit.set_free_size(s)))),
    ("sync", Applied(Key(|to, s, r| to.journal.set_sync(s, r)))),
    (
        "sync_interval_ms",
        Applied(Key(|to, s, r| s.period().and(to.journal.set_sync_interval(s, r)))),
    ),
    ("archive", Applied(Key(|to, s, _| s.boolean().map(|on| to.journal.archives = Some(on))))),
    ("archive_directory", Applied(Key(|to, s, r| to.journal.set_archive_directory(s, r)))),
    ("direct_io", Applied(Key(|to, s, _| s.boolean().map(|on| to.journal.uses_page_cache = !on)))),
    (
        "compact_percent",
        Applied(Key(|to, s, _| {
            let percent = s.integer(CollectionSettings::COMPACT_PERCENTS);
            percent.map(|it| to.journal.collection.compact_percent = it)
        })),
    ),
    (
        "compact_min_segments",
        Applied(Key(|to, s, _| {
            segment_count(s).map(|it| to.journal.collection.compact_min_segments = it)
        })),
    ),
    (
        "min_segments",
        Applied(Key(|to, s, _| segment_count(s).map(|it| to.journal.collection.min_segments = it))),
    ),
    (
        "pool_segments",
        Applied(Key(|to, s, _| {
            segment_count(s).map(|it| to.journal.collection.pool_segments = it)
        })),
    ),
];

const TEMPORARY_STORE: &Keys<SpoolDraft> = &[
    ("directory", Applied(Key(|to, s, _| s.path().map(|path| to.parent = s.placed(path))))),
    ("limit_percent", Applied(Key(|to, s, r| to.limit.set_percent(s, r)))),
    ("limit", Applied(Key(|to, s, r| to.limit.set_size(s, r)))),
    ("disk_size", Applied(Key(|to, s, r| to.limit.set_total(s, r)))),
];

pub(super) fn read_memory(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    let draft = &mut file.draft;
    reader.table(name, table, MEMORY, draft);
    draft.fit_memory(reader.report);

    let limit = draft.broker.memory_limit_bytes;
    let Some(queue_limit) = &mut draft.broker.queue_memory_limit_bytes else { return };
    let asked = draft.memory.bytes.as_ref().map_or(limit, |asked| asked.value);
    let at = table.get_ref().get("queue_limit").map(|value| value.span().start);
    if *queue_limit > asked {
        let problem = format!(
            "`memory.queue_limit` is above `memory.limit`, which is {}; lower the one or raise \
             the other",
            display_size(asked)
        );
        reader.report.refuse(at, problem);
    } else if *queue_limit > limit {
        *queue_limit = limit;
        reader.report.notice(at, "`memory.queue_limit` is lowered with `memory.limit`");
    }
}

pub(super) fn read_journal(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    reader.table(name, table, &[JOURNAL, MAIN_JOURNAL].concat(), &mut file.draft);
    check_persistent(reader, name, table, file);
}

fn read_filter(reader: &mut Reader, name: &str, table: &Value, draft: &mut Draft) {
    let (mut own, at) = (Draft::new("".into(), draft.fitter.machine), table.span().start);
    reader.table(name, table, &[FILTER, JOURNAL].concat(), &mut own);
    let filter = FilterDraft::of(own, at);
    let mut earlier = draft.filters.list.iter().flat_map(|it| &it.scopes);
    if earlier.any(|wide| filter.scopes.iter().any(|it| patterns::includes(wide, it))) {
        let problem = "this filter would never apply to some of its destinations, because an \
                       earlier one matches first; move it above that one";
        reader.report.refuse(at, problem);
    }
    draft.filters.add(filter, reader.report);
}

pub(super) fn read_temporary(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    reader.table(name, table, TEMPORARY_STORE, &mut file.draft.spool);
    check_persistent(reader, name, table, file);
}

pub(super) fn check_persistent(reader: &mut Reader, name: &str, table: &Value, file: &File) {
    if !file.draft.persistent {
        let notice = format!("`{name}` is not needed: `persistent` is false");
        reader.report.notice(table.span().start, notice);
    }
}
