//! `<persistenceAdapter>` and `<kahaDB>`, which selects the journal.

use ferrymq_store::SyncPolicy;
use roxmltree::Node;

use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::{Apply, Outcome, Placed, Setting};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const ADAPTERS: &Rules<Child> = &[
    ("kahaDB", Applied(Once(read_kahadb))),
    ("memoryPersistenceAdapter", NotYet("remove it, and set persistent=\"false\" on <broker>")),
    (
        "mKahaDB jdbcPersistenceAdapter journaledJDBC journalPersistenceAdapter levelDB
         replicatedLevelDB amqPersistenceAdapter kahaPersistenceAdapter bean ref",
        NotYet("use <kahaDB>, which selects FerryMQ's journal on a local disk"),
    ),
];

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("directory", Applied(directory)),
    ("journalMaxFileLength", Applied(|to, s, r| to.journal.set_segment_size(s, r))),
    ("journalDiskSyncStrategy", Applied(|to, s, r| to.journal.set_sync(s, r))),
    ("enableJournalDiskSyncs", Applied(enable_syncs)),
    ("journalDiskSyncInterval", Applied(|to, s, r| to.journal.set_sync_interval(s, r))),
    ("archiveDataLogs", Applied(|to, s, _| s.boolean().map(|on| to.journal.archives = Some(on)))),
    (
        "directoryArchive",
        Applied(|to, s, r| to.journal.set_archive_directory(&s.without_file_scheme(), r)),
    ),
    (
        "checksumJournalFiles checkForCorruptJournalFiles",
        Applied(|_, s, _| s.require(true, "cannot be done: every record is checked by checksum")),
    ),
    (
        "ignoreMissingJournalfiles",
        Applied(|_, s, _| s.require(false, "would lose messages unseen: damage stops the start")),
    ),
    ("useLock", Applied(|_, s, _| s.require(true, "would let two brokers write one journal"))),
    (
        "purgeRecoveredXATransactionStrategy",
        Applied(|_, s, _| require_word(s, "never", "is not supported yet")),
    ),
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
        NotNeeded("it tunes how KahaDB writes and reclaims its files"),
    ),
    (
        "brokerName databaseLockedWaitDelay enableSubscriptionStatistics
         failoverProducersAuditDepth lockKeepAlivePeriod maxFailoverProducersToTrack stopOnError",
        NotYet(REMOVE_IT),
    ),
];

const CHILDREN: &Rules<Child> = &[(
    "dataFileFactory locker property scheduledThreadPoolExecutor transactionIdTransformer
     usageManager",
    NotYet(REMOVE_IT),
)];

pub(super) fn read_adapter(reader: &mut Reader, adapter: Node, draft: &mut Draft) {
    // Classic ignores the adapter too, whichever one it is.
    if !draft.persistent {
        let notice = "<persistenceAdapter> is not needed: `persistent` is false";
        return reader.report.notice(start_of(adapter), notice);
    }
    reader.wrapper(adapter, ADAPTERS, draft);
}

fn read_kahadb(reader: &mut Reader, kahadb: Node, draft: &mut Draft) {
    reader.attributes(kahadb, ATTRIBUTES, draft);
    reader.children(kahadb, CHILDREN, draft);
    if draft.location.store.is_none() {
        // Classic puts a <kahaDB> that names no directory in the working directory.
        draft.location.activemq_store =
            Some(Placed { value: "KahaDB".into(), at: start_of(kahadb) });
    }
}

fn directory(draft: &mut Draft, setting: &Setting, _: &mut Report) -> Result<(), String> {
    draft.location.store = setting.placed(setting.without_file_scheme().path()?);
    Ok(())
}

/// The older way to choose between `always` and `never`.
fn enable_syncs(draft: &mut Draft, switch: &Setting, report: &mut Report) -> Outcome {
    let policy = if switch.boolean()? { SyncPolicy::Always } else { SyncPolicy::Never };
    match &draft.journal.sync {
        None => draft.journal.sync = switch.placed(policy),
        Some(strategy) if strategy.value == policy => {}
        Some(_) => switch.not_needed("`journalDiskSyncStrategy` wins", report),
    }
    Ok(())
}

fn require_word(setting: &Setting, word: &str, why: &str) -> Result<(), String> {
    if setting.text.trim().eq_ignore_ascii_case(word) {
        return Ok(());
    }
    Err(setting.invalid(format_args!("{why}; set it to {word}, or remove it")))
}
