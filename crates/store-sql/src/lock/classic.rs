//! Keeps FerryMQ and ActiveMQ Classic from being active on one database at once, without writing to
//! Classic's tables.
//!
//! Classic holds its lock table's row in an open transaction, or has a lease in that row. The guard
//! is an open transaction that locks the table, which stops both of its lockers.

use tracing::warn;

use crate::SqlSettings;
use crate::database::schema::has_table;
use crate::database::{Connection, Dialect, Fault, Mark};

pub fn lock_table(settings: &SqlSettings) -> String {
    match &settings.classic_lock_table {
        Some(name) => name.as_str().to_owned(),
        None => Dialect::of(settings).prefixed("ACTIVEMQ_LOCK"),
    }
}

/// The waits outlast one of Classic's own looks at its lease, and PostgreSQL's vacuum.
pub fn begin_guard(guard: &mut Connection) -> Result<(), Fault> {
    guard.seize(Mark::Guard)?;
    let begin = guard
        .dialect
        .pick("SET lock_timeout = 1500; BEGIN", "SET innodb_lock_wait_timeout = 1; BEGIN");
    guard.execute(begin).map(drop)
}

/// Returns who has the lock, if the guard cannot. It can be repeated.
pub fn hold(guard: &mut Connection, table: &str) -> Result<Option<String>, Fault> {
    let leases = format!(
        "SELECT CASE WHEN BROKER_NAME IS NOT NULL AND TIME >= {} THEN 1 ELSE 0 END, BROKER_NAME FROM {table}",
        guard.dialect.now_ms()
    );
    // On PostgreSQL a row's lock would hold back the vacuum of every table. A table's does not.
    let locking = guard.dialect.pick(
        format!("LOCK TABLE {table} IN EXCLUSIVE MODE; {leases}"),
        format!("{leases} FOR UPDATE"),
    );
    let rows = match guard.query(locking) {
        Err(Fault::Busy(_)) => return Ok(Some(format!("an ActiveMQ Classic broker, in {table}"))),
        answer => answer?,
    };
    for row in rows {
        if row.number(0)? != 0 {
            let name = row.text(1)?;
            return Ok(Some(format!(
                "the ActiveMQ Classic broker '{}', in {table}",
                name.escape_debug()
            )));
        }
    }
    Ok(None)
}

pub fn warn_of_classic_messages(
    connection: &mut Connection,
    settings: &SqlSettings,
) -> Result<(), Fault> {
    let table = connection.dialect.prefixed("ACTIVEMQ_MSGS");
    if !has_table(connection, &table)? {
        return Ok(());
    }
    match connection.query(format!("SELECT 1 FROM {table} LIMIT 1")) {
        Ok(rows) if !rows.is_empty() => warn!(
            "the table {table} in {settings} holds messages of ActiveMQ Classic, which FerryMQ does \
             not deliver; drain them with ActiveMQ"
        ),
        Ok(_) | Err(Fault::Forbidden(_)) => {}
        Err(fault) => return Err(fault),
    }
    Ok(())
}
