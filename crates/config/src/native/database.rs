//! `[database]`.

use ferrymq_store_sql::{Lease, SqlLocker};

use super::File;
use super::reader::Entry::Key;
use super::reader::{Keys, Reader, Value};
use crate::database::{Connection, table_name};
use crate::diagnostics::Report;
use crate::draft::Draft;
use crate::rules::Fate::Applied;
use crate::setting::{Outcome, Setting};
use crate::tls::{set_path, set_secret};

const KEYS: &Keys<Draft> = &[
    ("url", Applied(Key(|to, s, r| to.database.source.set_url(s, r)))),
    ("user", Applied(Key(|to, s, r| to.database.stated.set_user(s, r)))),
    ("password", Applied(Key(|to, s, r| to.database.stated.set_password(s, r)))),
    ("schema", Applied(Key(|to, s, r| to.database.stated.set_schema(s, r)))),
    (
        "tls",
        Applied(Key(|to, s, _| {
            s.one_of(Connection::TLS_MODES).map(|it| to.database.stated.tls_mode = Some(it))
        })),
    ),
    (
        "tls_authority_file",
        Applied(Key(|to, s, _| set_path(&mut to.database.stated.authority_file, s))),
    ),
    (
        "tls_certificate_file",
        Applied(Key(|to, s, _| set_path(&mut to.database.stated.certificate_file, s))),
    ),
    (
        "tls_authority_password",
        Applied(Key(|to, s, _| set_secret(&mut to.database.stated.authority_password, s))),
    ),
    (
        "tls_key_password",
        Applied(Key(|to, s, _| set_secret(&mut to.database.stated.key_password, s))),
    ),
    ("tls_key_file", Applied(Key(|to, s, _| set_path(&mut to.database.stated.key_file, s)))),
    (
        "connect_timeout_ms",
        Applied(Key(|to, s, _| {
            s.period().map(|ms| to.database.stated.connect_timeout_ms = Some(ms))
        })),
    ),
    (
        "answer_timeout_ms",
        Applied(Key(|to, s, _| {
            s.period().map(|ms| to.database.stated.answer_timeout_ms = Some(ms))
        })),
    ),
    ("table_prefix", Applied(Key(|to, s, r| to.database.set_table_prefix(s, r)))),
    (
        "classic_lock_table",
        Applied(Key(|to, s, _| {
            table_name(s, s.line_of_text()?).map(|it| to.database.classic_lock_table = Some(it))
        })),
    ),
    ("create_tables", Applied(Key(|to, s, r| to.database.set_creates_tables(s, r)))),
    ("limit", Applied(Key(|to, s, r| to.journal.limit.set_size(s, r)))),
    ("lock", Applied(Key(lock))),
    (
        "lock_retry_ms",
        Applied(Key(|to, s, _| s.period().map(|ms| to.database.lock_retry_period_ms = Some(ms)))),
    ),
    (
        "lease_ms",
        Applied(Key(|to, s, _| s.period().and_then(|ms| lease(to, s, |it| it.duration_ms = ms)))),
    ),
    (
        "lease_renewal_ms",
        Applied(Key(|to, s, _| {
            s.period().and_then(|ms| lease(to, s, |it| it.renewal_period_ms = ms))
        })),
    ),
    (
        "lease_holder",
        Applied(Key(|to, s, _| {
            s.line_of_text().and_then(|name| lease(to, s, |it| it.holder = Some(name.to_owned())))
        })),
    ),
];

pub(super) fn read(reader: &mut Reader, name: &str, table: &Value, file: &mut File) {
    file.draft.database.at = Some(table.span().start);
    reader.table(name, table, KEYS, &mut file.draft);
    super::storage::check_persistent(reader, name, table, file);
}

fn lock(draft: &mut Draft, word: &Setting, _: &mut Report) -> Outcome {
    draft.database.locker = word.one_of([
        ("session", SqlLocker::Session),
        ("lease", SqlLocker::Lease(Lease::default())),
        ("none", SqlLocker::None),
    ])?;
    Ok(())
}

/// Follows the kind of lock.
fn lease(draft: &mut Draft, setting: &Setting, change: impl FnOnce(&mut Lease)) -> Outcome {
    let SqlLocker::Lease(lease) = &mut draft.database.locker else {
        return Err(format!("`{}` is for a lease; add lock = \"lease\"", setting.name));
    };
    change(lease);
    Ok(())
}
