//! The stores that 5.x had besides KahaDB. Each selects the journal, or none.

use roxmltree::Node;

use super::kahadb::{self, archive, archive_directory, directory, enable_syncs, segment_size};
use super::lockers;
use super::rows::{self, THREADS};
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded};
use crate::rules::Rules;
use crate::setting::Apply;
use crate::xml::reader::{Reader, spring_id};

const TUNES_FILES: &str = "it tunes how that store writes and reclaims its files";
const TUNES_INDEX: &str = "it tunes that store's index";

const AMQ: &Rules<Apply<Draft>> = &[
    ("directory", Applied(directory)),
    ("maxFileLength", Applied(segment_size)),
    ("archiveDataLogs", Applied(archive)),
    ("directoryArchive", Applied(archive_directory)),
    ("disableLocking", Applied(|_, s, _| s.require(false, kahadb::SHARES_JOURNAL))),
    ("syncOnWrite syncOnTransaction", NotNeeded("every send is synced before it is confirmed")),
    (
        "forceRecoverReferenceStore indexBinSize indexKeySize indexLoadFactor indexMaxBinSize
         indexPageSize maxReferenceFileLength persistentIndex recoverReferenceStore
         referenceStoreAdapter",
        NotNeeded(TUNES_INDEX),
    ),
    (
        "asyncDataManager checkpointInterval cleanupInterval maxCheckpointMessageAddSize useNio
         wireFormat",
        NotNeeded(TUNES_FILES),
    ),
    ("journalThreadPriority taskRunnerFactory useDedicatedTaskRunner", NotNeeded(THREADS)),
    rows::wiring("brokerName brokerService usageManager"),
    spring_id(),
];

const KAHA: &Rules<Apply<Draft>> = &[
    ("directory", Applied(directory)),
    ("maxDataFileLength", Applied(segment_size)),
    ("persistentIndex", NotNeeded(TUNES_INDEX)),
    rows::wiring("brokerName brokerService size usageManager"),
    spring_id(),
];

const LEVELDB: &Rules<Apply<Draft>> = &[
    ("directory", Applied(directory)),
    ("logDirectory", Applied(directory)),
    ("logSize", Applied(segment_size)),
    ("sync", Applied(enable_syncs)),
    ("useLock", Applied(|_, s, _| s.require(true, kahadb::SHARES_JOURNAL))),
    ("paranoidChecks verifyChecksums", NotNeeded("every record is checked by checksum")),
    (
        "autoCompactionRatio indexBlockRestartInterval indexBlockSize indexCacheSize
         indexCompression indexFactory indexMaxOpenFiles indexWriteBufferSize",
        NotNeeded(TUNES_INDEX),
    ),
    ("asyncBufferSize flushDelay logCompression monitorStats", NotNeeded(TUNES_FILES)),
    lockers::FAIL_IF_LOCKED,
    lockers::KEEP_ALIVE,
    lockers::STOP_ON_ERROR,
    rows::wiring("brokerName brokerService usageManager"),
    kahadb::PRODUCER_AUDIT,
    rows::elements("locker scheduledThreadPoolExecutor transactionIdTransformer"),
    spring_id(),
];

const MEMORY: &Rules<Apply<Draft>> = &[
    ("createTransactionStore", Applied(|_, s, _| rows::only(s, "true"))),
    ("directory useExternalMessageReferences", NotNeeded("nothing is stored")),
    rows::wiring("brokerName brokerService usageManager"),
    spring_id(),
];

pub(super) fn read_amq(reader: &mut Reader, store: Node, draft: &mut Draft) {
    reader.attributes_and_values(store, AMQ, draft);
    let own = draft.location.data_directory(None).join(&draft.broker.name);
    kahadb::note_default_directory(store, own, draft);
}

pub(super) fn read_kaha(reader: &mut Reader, store: Node, draft: &mut Draft) {
    reader.attributes_and_values(store, KAHA, draft);
    let own = draft.location.data_directory(None).join(format!("{}-kahastore", draft.broker.name));
    kahadb::note_default_directory(store, own, draft);
}

pub(super) fn read_leveldb(reader: &mut Reader, store: Node, draft: &mut Draft) {
    reader.attributes(store, LEVELDB, draft);
    reader.children(store, kahadb::CHILDREN, draft);
    kahadb::note_default_directory(store, "LevelDB".into(), draft);
}

pub(super) fn read_memory(reader: &mut Reader, store: Node, draft: &mut Draft) {
    reader.attributes_and_values(store, MEMORY, draft);
    draft.persistent = false;
}
