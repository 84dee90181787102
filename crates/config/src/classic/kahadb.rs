//! `<persistenceAdapter>` and `<kahaDB>`, which selects the journal, and `<tempDataStore>`.

use std::path::PathBuf;

use ferrymq_store::SyncPolicy;
use roxmltree::Node;

use super::rows::{self, REPLICATION, THREADS};
use super::{lockers, older_stores};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{Fate, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

pub(super) const SHARES_JOURNAL: &str = "would let two brokers write one journal";
const TUNES_FILES: &str = "it tunes how KahaDB writes and reclaims its files";

pub(super) const PRODUCER_AUDIT: (&str, Fate<Apply<Draft>>) = (
    "failoverProducersAuditDepth maxFailoverProducersToTrack",
    NotNeeded("it sizes ActiveMQ's search for duplicates"),
);

const ADAPTERS: &Rules<Child> = &[
    ("kahaDB", Applied(Once(read_kahadb))),
    ("amqPersistenceAdapter", Applied(Once(older_stores::read_amq))),
    ("kahaPersistenceAdapter", Applied(Once(older_stores::read_kaha))),
    ("levelDB", Applied(Once(older_stores::read_leveldb))),
    ("memoryPersistenceAdapter", Applied(Once(older_stores::read_memory))),
    ("jdbcPersistenceAdapter", Applied(Once(super::jdbc::read))),
    ("journaledJDBC journalPersistenceAdapter", Applied(Once(super::jdbc::read_journalled))),
    ("mKahaDB", Applied(Once(super::multi_kahadb::read))),
    ("replicatedLevelDB", NotYet(REPLICATION)),
    rows::own_class(),
];

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("directory", Applied(directory)),
    ("journalMaxFileLength", Applied(segment_size)),
    ("journalDiskSyncStrategy", Applied(|to, s, r| to.journal.set_sync(s, r))),
    ("enableJournalDiskSyncs", Applied(enable_syncs)),
    ("journalDiskSyncInterval", Applied(|to, s, r| to.journal.set_sync_interval(s, r))),
    ("archiveDataLogs", Applied(archive)),
    ("directoryArchive", Applied(archive_directory)),
    (
        "checksumJournalFiles checkForCorruptJournalFiles",
        Applied(|_, s, _| s.require(true, "cannot be done: every record is checked by checksum")),
    ),
    (
        "ignoreMissingJournalfiles",
        Applied(|_, s, _| s.require(false, "would lose messages unseen: damage stops the start")),
    ),
    ("useLock", Applied(|_, s, _| s.require(true, SHARES_JOURNAL))),
    ("purgeRecoveredXATransactionStrategy", Applied(|_, s, _| rows::only(s, "never"))),
    spring_id(),
    (
        "indexCacheSize indexDirectory indexLFUEvictionFactor indexWriteBatchSize
         useIndexLFRUEviction enableIndexDiskSyncs enableIndexPageCaching enableIndexRecoveryFile
         enableIndexWriteAsync forceRecoverIndex archiveCorruptedIndex checkpointInterval",
        NotNeeded("it tunes KahaDB's index"),
    ),
    (
        "cleanupInterval cleanupOnStop compactAcksAfterNoGC compactAcksIgnoresStoreGrowth
         enableAckCompaction concurrentStoreAndDispatchQueues concurrentStoreAndDispatchTopics
         maxAsyncJobs journalMaxWriteBatchSize preallocationScope preallocationStrategy",
        NotNeeded(TUNES_FILES),
    ),
    ("rewriteOnRedelivery", Applied(|_, s, _| s.require(false, "is not supported yet"))),
    ("failIfDatabaseIsLocked", Applied(lockers::fail_if_locked)),
    ("databaseLockedWaitDelay", NotNeeded(crate::failover::TRIES_OFTEN)),
    lockers::KEEP_ALIVE,
    lockers::STOP_ON_ERROR,
    ("enableSubscriptionStatistics", NotNeeded("counters are always kept")),
    PRODUCER_AUDIT,
    rows::wiring("brokerName brokerService usageManager"),
    rows::elements("dataFileFactory locker scheduledThreadPoolExecutor transactionIdTransformer"),
];

pub(super) const CHILDREN: &Rules<Child> = &[
    ("locker", Applied(Once(lockers::read))),
    ("scheduledThreadPoolExecutor", NotNeeded(THREADS)),
    rows::wiring("brokerService usageManager"),
    rows::java("dataFileFactory transactionIdTransformer"),
];

const TEMPORARY_STORES: &Rules<Child> = &[
    (
        "pListStoreImpl pListStore",
        Applied(Once(|r, it, to| r.attributes_and_values(it, LIST_STORE, to))),
    ),
    ("levelDB replicatedLevelDB", NotYet("use `tmpDataDirectory` on <broker>")),
    rows::own_class(),
];

const LIST_STORE: &Rules<Apply<Draft>> = &[
    ("directory", Applied(super::broker::temporary_directory)),
    (
        "cleanupInterval enableIndexWriteAsync failIfDatabaseIsLocked indexCacheSize indexDirectory
         indexEnablePageCaching indexPageSize indexWriteBatchSize journalMaxFileLength
         journalMaxWriteBatchSize lazyInit",
        NotNeeded(TUNES_FILES),
    ),
    rows::wiring("brokerService"),
    spring_id(),
];

pub(super) fn read_adapter(reader: &mut Reader, adapter: Node, draft: &mut Draft) {
    // Classic ignores the adapter too, whichever one it is.
    if !draft.persistent {
        let notice = "<persistenceAdapter> is not needed: `persistent` is false";
        return reader.report.notice(start_of(adapter), notice);
    }
    reader.wrapper(adapter, ADAPTERS, draft);
}

pub(super) fn read_kahadb(reader: &mut Reader, kahadb: Node, draft: &mut Draft) {
    reader.attributes(kahadb, ATTRIBUTES, draft);
    reader.children(kahadb, CHILDREN, draft);
    note_default_directory(kahadb, "KahaDB".into(), draft);
}

pub(super) fn read_temporary_store(reader: &mut Reader, element: Node, draft: &mut Draft) {
    reader.choice(element, TEMPORARY_STORES, draft);
}

/// `value` is where Classic keeps a store that names no directory, and may have left messages.
pub(super) fn note_default_directory(store: Node, value: PathBuf, draft: &mut Draft) {
    if draft.location.store.is_none() {
        draft.location.activemq_store = Some(Placed { value, at: start_of(store) });
    }
}

pub(super) fn directory(draft: &mut Draft, setting: &Setting, _: &mut Report) -> Outcome {
    let named = setting.placed(setting.without_file_scheme().path()?);
    // LevelDB may have two.
    draft.location.unused.extend(std::mem::replace(&mut draft.location.store, named));
    Ok(())
}

pub(super) fn segment_size(draft: &mut Draft, size: &Setting, report: &mut Report) -> Outcome {
    draft.journal.set_segment_size(size, report)
}

pub(super) fn archive(draft: &mut Draft, switch: &Setting, _: &mut Report) -> Outcome {
    switch.boolean().map(|on| draft.journal.archives = Some(on))
}

pub(super) fn archive_directory(draft: &mut Draft, path: &Setting, report: &mut Report) -> Outcome {
    draft.journal.set_archive_directory(&path.without_file_scheme(), report)
}

/// The older way to choose between `always` and `never`.
pub(super) fn enable_syncs(draft: &mut Draft, switch: &Setting, report: &mut Report) -> Outcome {
    let policy = if switch.boolean()? { SyncPolicy::Always } else { SyncPolicy::Never };
    match &draft.journal.sync {
        None => draft.journal.sync = switch.placed(policy),
        Some(strategy) if strategy.value == policy => {}
        Some(_) => switch.not_needed("`journalDiskSyncStrategy` wins", report),
    }
    Ok(())
}
