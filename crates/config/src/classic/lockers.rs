//! `<locker>`, and what a persistence adapter itself says about its lock.

use ferrymq_store_sql::{Lease, SqlLocker, SqlSettings};
use roxmltree::Node;

use super::rows;
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::failover::TRIES_OFTEN;
use crate::rules::Fate::{Applied, NotNeeded, NotYet, Refused};
use crate::rules::{Fate, Rules};
use crate::setting::{Apply, Outcome, Setting};
use crate::xml::reader::Child::Once;
use crate::xml::reader::{Child, Reader, spring_id, start_of};

type Row = (&'static str, Fate<Apply<Draft>>);

pub(super) const KEEP_ALIVE: Row =
    ("lockKeepAlivePeriod", Applied(|to, s, r| to.failover.set_check_period(s, r)));
pub(super) const STOP_ON_ERROR: Row =
    ("stopOnError", NotNeeded("nothing is confirmed while the lock is in doubt"));
pub(super) const FAIL_IF_LOCKED: Row = ("failIfLocked", Applied(fail_if_locked));
pub(super) const SLEEP_INTERVAL: Row = ("lockAcquireSleepInterval", Applied(sleep_interval));
pub(super) const USE_DATABASE_LOCK: Row = ("useLock useDatabaseLock", Applied(use_lock));
pub(super) const OWN_DATABASE: &str =
    "the lock is in the store's own database, and has its settings";

const LOCKERS: &Rules<Child> = &[
    ("shared-file-locker", Applied(Once(|r, it, to| r.attributes_and_values(it, FILE, to)))),
    ("database-locker", Applied(Once(|r, it, to| read_kind(r, it, SqlLocker::Session, to)))),
    (
        "lease-database-locker",
        Applied(Once(|r, it, to| read_kind(r, it, SqlLocker::Lease(Lease::default()), to))),
    ),
    ("transact-database-locker", Refused("it is for SQL Server; use <database-locker>")),
    rows::own_class(),
];

const FILE: &Rules<Apply<Draft>> = &[
    FAIL_IF_LOCKED,
    ("lockAcquireSleepInterval", NotNeeded(TRIES_OFTEN)),
    ("directory", NotYet("remove it; the lock is in the journal's directory")),
    rows::wiring("lockable name"),
    spring_id(),
];

const DATABASE: &Rules<Apply<Draft>> = &[
    FAIL_IF_LOCKED,
    SLEEP_INTERVAL,
    ("leaseHolderId", Applied(name_holder)),
    ("maxAllowableDiffFromDBTime", NotNeeded("a lease goes by the database's clock alone")),
    ("handleStartException", NotNeeded("a standby waits for a database that is away")),
    ("dataSource statements createTablesOnStartup queryTimeout", NotNeeded(OWN_DATABASE)),
    rows::java("exceptionHandler"),
    rows::wiring("lockable name"),
    spring_id(),
];

pub(super) fn read(reader: &mut Reader, locker: Node, draft: &mut Draft) {
    reader.choice(locker, LOCKERS, draft);
}

fn read_kind(reader: &mut Reader, element: Node, locker: SqlLocker, draft: &mut Draft) {
    // `useLock="false"` wins, as in Classic.
    if draft.database.locker != SqlLocker::None {
        draft.database.locker = locker;
    }
    draft.failover.database_locker_at = Some(start_of(element));
    reader.attributes_and_values(element, DATABASE, draft);
}

pub(super) fn fail_if_locked(draft: &mut Draft, switch: &Setting, _: &mut Report) -> Outcome {
    switch.boolean().map(|fails| draft.failover.settings.max_wait_ms = fails.then_some(0))
}

/// For a lease it is the duration too. Trying more often than Classic only shortens a failover.
fn sleep_interval(draft: &mut Draft, time: &Setting, _: &mut Report) -> Outcome {
    let (database, ms) = (&mut draft.database, time.period()?);
    database.lock_retry_period_ms = Some(ms.min(SqlSettings::DEFAULT_LOCK_RETRY_PERIOD_MS));
    if let SqlLocker::Lease(lease) = &mut database.locker {
        (lease.duration_ms, lease.renewal_period_ms) =
            (ms, lease.renewal_period_ms.min(ms.div_ceil(2)));
    }
    Ok(())
}

fn name_holder(draft: &mut Draft, name: &Setting, report: &mut Report) -> Outcome {
    match &mut draft.database.locker {
        SqlLocker::Lease(lease) => lease.holder = Some(name.line_of_text()?.to_owned()),
        _ => name.not_needed("the lock is no lease", report),
    }
    Ok(())
}

fn use_lock(draft: &mut Draft, switch: &Setting, _: &mut Report) -> Outcome {
    if !switch.boolean()? {
        draft.database.locker = SqlLocker::None;
    }
    Ok(())
}
