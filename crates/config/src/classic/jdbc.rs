//! `<jdbcPersistenceAdapter>`, and the journalled stores that end in it. Each selects the SQL store.

use roxmltree::Node;

use super::lockers;
use super::rows::{self, THREADS};
use crate::database::{DatabaseDraft, sources, table_name};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::Rules;
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

const OWN_TABLES: &str = "FerryMQ has tables and statements of its own";
const NO_JOURNAL: &str = "each commit goes straight to the database, with no journal before it";
const NO_DERBY: &str = "it is where ActiveMQ would keep Derby's files";

const ATTRIBUTES: &Rules<Apply<Draft>> = &[
    ("createTablesOnStartup", Applied(|to, s, r| to.database.set_creates_tables(s, r))),
    ("networkTimeout", Applied(|to, s, r| to.database.stated.set_answer_timeout(s, r))),
    ("queryTimeout", Applied(query_timeout)),
    ("useExternalMessageReferences", Applied(inline_bodies)),
    lockers::USE_DATABASE_LOCK,
    lockers::KEEP_ALIVE,
    lockers::SLEEP_INTERVAL,
    lockers::STOP_ON_ERROR,
    ("dataDirectory dataDirectoryFile directory", NotNeeded(NO_DERBY)),
    (
        "changeAutoCommitAllowed transactionIsolation",
        NotNeeded("FerryMQ runs its own transactions"),
    ),
    ("cleanupPeriod maxRows", NotNeeded(OWN_TABLES)),
    (
        "auditRecoveryDepth enableAudit maxAuditDepth maxProducersToAudit",
        NotNeeded("it sizes ActiveMQ's search for duplicates"),
    ),
    rows::wiring("brokerName brokerService usageManager"),
    rows::elements(
        "adapter dataSource databaseLocker ds lockDataSource locker scheduledThreadPoolExecutor
         statements wireFormat",
    ),
    spring_id(),
];

const CHILDREN: &Rules<Child> = &[
    (
        "dataSource ds",
        Applied(Once(|reader, it, to| sources::read(reader, it, &mut to.database.source))),
    ),
    ("adapter", Applied(Once(|reader, it, to| reader.choice(it, DIALECTS, &mut to.database)))),
    ("statements", Applied(Once(|reader, it, to| read_statements(reader, it, &mut to.database)))),
    ("locker databaseLocker", Applied(Once(lockers::read))),
    ("lockDataSource", NotNeeded(lockers::OWN_DATABASE)),
    ("scheduledThreadPoolExecutor", NotNeeded(THREADS)),
    ("dataDirectoryFile directory", NotNeeded(NO_DERBY)),
    ("wireFormat", NotNeeded(OWN_TABLES)),
    rows::wiring("brokerService usageManager"),
];

/// What the journalled stores have besides.
const JOURNAL_ATTRIBUTES: &Rules<Apply<Draft>> = &[
    (
        "checkpointInterval journalArchiveDirectory journalLogFiles journalLogFileSize
         maxCheckpointMessageAddSize maxCheckpointWorkers useJournal useQuickJournal",
        NotNeeded(NO_JOURNAL),
    ),
    ("journalThreadPriority useDedicatedTaskRunner", NotNeeded(THREADS)),
    rows::elements("jdbcAdapter journal longTermPersistence persistenceAdapter taskRunnerFactory"),
];

const JOURNAL_CHILDREN: &Rules<Child> = &[
    (
        "jdbcAdapter longTermPersistence persistenceAdapter",
        Applied(Once(|reader, it, to| reader.choice(it, BEHIND_A_JOURNAL, to))),
    ),
    ("journal", NotNeeded(NO_JOURNAL)),
    ("taskRunnerFactory", NotNeeded(THREADS)),
];

const BEHIND_A_JOURNAL: &Rules<Child> = &[
    ("jdbcPersistenceAdapter", Applied(Once(read))),
    (
        "amqPersistenceAdapter journalPersistenceAdapter kahaDB kahaPersistenceAdapter levelDB
         memoryPersistenceAdapter mKahaDB replicatedLevelDB",
        Refused("only a database needs a journal before it; make it the broker's own adapter"),
    ),
    rows::own_class(),
];

const FACTORIES: &Rules<Child> = &[
    ("journaledJDBC journalPersistenceAdapterFactory", Applied(Once(read_journalled))),
    ("amqPersistenceAdapterFactory", NotYet("use <kahaDB> in <persistenceAdapter>")),
    rows::own_class(),
];

const DIALECTS: &Rules<Child<DatabaseDraft>> = &[
    (
        "defaultJDBCAdapter mysql-jdbc-adapter mySqlJDBCAdapter postgresql-jdbc-adapter
         postgresqlJDBCAdapter blobJDBCAdapter bytesJDBCAdapter streamJDBCAdapter",
        Applied(Once(|reader, it, to| {
            reader.attributes(it, DIALECT, to);
            reader.children(it, &[("statements", Applied(Once(read_statements)))], to);
        })),
    ),
    (
        "axionJDBCAdapter db2JDBCAdapter h2-jdbc-adapter hsqldb-jdbc-adapter imageBasedJDBCAdaptor
         informixJDBCAdapter maxdb-jdbc-adapter oracleBlobJDBCAdapter oracleJDBCAdapter
         sqlServerJDBCAdapter sybase-jdbc-adapter transact-jdbc-adapter",
        Refused("it is for another database; FerryMQ stores in PostgreSQL, MySQL or MariaDB"),
    ),
    rows::own_class(),
];

const DIALECT: &Rules<Apply<DatabaseDraft>> = &[
    ("useExternalMessageReferences", Applied(inline_bodies)),
    (
        "acksPkName batchStatements batchStatments engineType maxRows typeStatement",
        NotNeeded(OWN_TABLES),
    ),
    rows::elements("statements"),
    spring_id(),
];

const STATEMENTS: &Rules<Apply<DatabaseDraft>> = &[
    ("tablePrefix", Applied(DatabaseDraft::set_table_prefix)),
    (
        "lockTableName",
        Applied(|to, s, _| {
            let name = format!("{}{}", to.table_prefix.as_str(), s.line_of_text()?);
            table_name(s, &name).map(|it| to.classic_lock_table = Some(it))
        }),
    ),
    ("messageTableName", Applied(message_table)),
    ("useExternalMessageReferences", Applied(inline_bodies)),
    (
        "binaryDataType containerNameDataType durableSubAcksTableName longDataType msgIdDataType
         sequenceDataType stringIdDataType useLockCreateWhereClause
         addMessageStatement clearDurableLastAckInTxStatement clearXidFlagStatement
         createDurableSubStatement createLockSchemaStatements createSchemaStatements
         currentDateTimeStatement deleteOldMessagesStatementWithPriority deleteSubscriptionStatement
         destinationMessageCountStatement dropAckPKAlterStatementEnd dropSchemaStatements
         durableSubscriberMessageCountStatement durableSubscriberMessageCountStatementWithPriority
         findAcksPendingOutcomeStatement findAllDestinationsStatement
         findAllDurableSubMessagesStatement findAllDurableSubsStatement findAllMessageIdsStatement
         findAllMessagesStatement findDurableSubMessagesStatement findDurableSubStatement
         findLastSequenceIdInAcksStatement findLastSequenceIdInMsgsStatement
         findMessageByIdStatement findMessageSequenceIdStatement findMessageStatement
         findNextMessagesByPriorityStatement findNextMessagesStatement
         findOpsPendingOutcomeStatement findXidByIdStatement insertDurablePriorityAckStatement
         lastAckedDurableSubscriberMessageStatement lastProducerSequenceIdStatement
         leaseObtainStatement leaseOwnerStatement leaseUpdateStatement lockCreateStatement
         lockUpdateStatement nextDurableSubscriberMessageStatement removeAllMessagesStatement
         removeAllSubscriptionsStatement removeMessageStatment selectDurablePriorityAckStatement
         updateDurableLastAckInTxStatement updateDurableLastAckStatement
         updateDurableLastAckWithPriorityInTxStatement updateDurableLastAckWithPriorityStatement
         updateLastPriorityAckRowOfDurableSubStatement updateMessageStatement
         updateXidFlagStatement",
        NotNeeded(OWN_TABLES),
    ),
    spring_id(),
];

pub(super) fn read(reader: &mut Reader, adapter: Node, draft: &mut Draft) {
    reader.attributes(adapter, ATTRIBUTES, draft);
    reader.children(adapter, CHILDREN, draft);
    select(reader, adapter, draft);
}

pub(super) fn read_journalled(reader: &mut Reader, adapter: Node, draft: &mut Draft) {
    reader.attributes(adapter, &[ATTRIBUTES, JOURNAL_ATTRIBUTES].concat(), draft);
    reader.children(adapter, &[CHILDREN, JOURNAL_CHILDREN].concat(), draft);
    select(reader, adapter, draft);
}

/// Follows `<persistenceAdapter>`, which wins, as it does in Classic.
pub(super) fn read_factory(reader: &mut Reader, factory: Node, draft: &mut Draft) {
    let mut siblings = factory.parent().into_iter().flat_map(|it| it.children());
    let why = match siblings.any(|it| it.has_tag_name("persistenceAdapter")) {
        true => "<persistenceAdapter> wins",
        false if !draft.persistent => "`persistent` is false",
        false => return reader.wrapper(factory, FACTORIES, draft),
    };
    reader.report.notice(start_of(factory), format!("<persistenceFactory> is not needed: {why}"));
}

fn select(reader: &mut Reader, adapter: Node, draft: &mut Draft) {
    let is_source = |it: Node| matches!(it.tag_name().name(), "dataSource" | "ds");
    if adapter.descendants().any(is_source) {
        draft.database.at = Some(start_of(adapter));
    } else if !adapter.has_attribute("dataSource") && !reader.report.has_refused() {
        let problem = format!(
            "<{}> has no `dataSource`, so it would store in Derby, which is not supported; give it \
             a bean for PostgreSQL, MySQL or MariaDB, or use <kahaDB>",
            adapter.tag_name().name()
        );
        reader.report.refuse(start_of(adapter), problem);
    }
}

fn read_statements(reader: &mut Reader, holder: Node, database: &mut DatabaseDraft) {
    let read: Child<DatabaseDraft> =
        Once(|reader, it, to| reader.attributes_and_values(it, STATEMENTS, to));
    reader.choice(holder, &[("statements", Applied(read)), rows::own_class()], database);
}

/// Follows the lock's table, whose name has the prefix as Classic knows it.
fn message_table(database: &mut DatabaseDraft, name: &Setting, _: &mut Report) -> Outcome {
    let prefix = database.table_prefix.clone();
    database.set_message_table(name, "ACTIVEMQ_MSGS")?;
    if database.table_prefix != prefix && database.classic_lock_table.is_none() {
        let lock = format!("{}ACTIVEMQ_LOCK", prefix.as_str());
        database.classic_lock_table = Some(table_name(name, &lock)?);
    }
    Ok(())
}

/// In seconds. Follows the network's timeout, and the shorter one holds.
fn query_timeout(draft: &mut Draft, time: &Setting, _: &mut Report) -> Outcome {
    let given = time.count_or_unlimited()?.filter(|it| *it > 0).map(|it| u64::from(it) * 1000);
    let timeout = &mut draft.database.stated.answer_timeout_ms;
    *timeout = given.into_iter().chain(*timeout).min();
    Ok(())
}

fn inline_bodies<T>(_: &mut T, switch: &Setting, _: &mut Report) -> Outcome {
    switch.require(false, "would keep the bodies out of the database")
}
