//! `<persistenceAdapter>` and `<kahaDB>`, which selects the journal.

use roxmltree::Node;

use super::reader::Child::Once;
use super::reader::{Child, Reader, spring_id, start_of};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet};
use crate::rules::{REMOVE_IT, Rules};
use crate::setting::{Apply, Placed, Setting};

const ADAPTERS: &Rules<Child> = &[
    ("kahaDB", Applied(Once(read_kahadb))),
    ("memoryPersistenceAdapter", NotYet("remove it, and set persistent=\"false\" on <broker>")),
    (
        "mKahaDB jdbcPersistenceAdapter journaledJDBC journalPersistenceAdapter levelDB
         replicatedLevelDB amqPersistenceAdapter kahaPersistenceAdapter bean ref",
        NotYet("use <kahaDB>, which selects FerryMQ's journal on a local disk"),
    ),
];

const ALWAYS_SYNCS: &str = "would weaken durability: FerryMQ syncs before every confirm";

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("directory", Applied(directory)),
    ("journalMaxFileLength", Applied(Draft::set_segment_size)),
    ("enableJournalDiskSyncs", Applied(|_, s, _| s.require(true, ALWAYS_SYNCS))),
    ("journalDiskSyncStrategy", Applied(|_, s, _| require_word(s, "always", ALWAYS_SYNCS))),
    (
        "checksumJournalFiles checkForCorruptJournalFiles",
        Applied(|_, s, _| s.require(true, "cannot be done: every record is checked by checksum")),
    ),
    (
        "ignoreMissingJournalfiles",
        Applied(|_, s, _| s.require(false, "would lose messages unseen: damage stops the start")),
    ),
    ("useLock", Applied(|_, s, _| s.require(true, "would let two brokers write one journal"))),
    ("archiveDataLogs", Applied(|_, s, _| s.require(false, "is not supported yet"))),
    (
        "purgeRecoveredXATransactionStrategy",
        Applied(|_, s, _| require_word(s, "never", "is not supported yet")),
    ),
    spring_id(),
    ("journalDiskSyncInterval", NotNeeded("FerryMQ syncs before every confirm")),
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
        "brokerName databaseLockedWaitDelay directoryArchive enableSubscriptionStatistics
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
    // Spring takes a `file:` URL for this property.
    let text = setting.text.trim();
    let text = text.strip_prefix("file://").or(text.strip_prefix("file:")).unwrap_or(text);
    draft.location.store = setting.placed(Setting { text, ..*setting }.path()?);
    Ok(())
}

fn require_word(setting: &Setting, word: &str, why: &str) -> Result<(), String> {
    if setting.text.trim().eq_ignore_ascii_case(word) {
        return Ok(());
    }
    Err(setting.invalid(format_args!("{why}; set it to {word}, or remove it")))
}
