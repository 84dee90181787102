//! Makes the tables, and brings older ones up to date.

use tracing::info;

use super::tables::{self, CONTENTS, Kind, LOCK, MAX_KEY_BYTES, STATE, Table};
use super::{Connection, Dialect, Fault};
use crate::{Engine, SqlSettings};

/// Each leads from the version before it. MySQL commits each statement by itself, so a step can be
/// run again after a crash, and writes its version last. A new version adds a step, and leaves
/// what the earlier ones return as it is.
const STEPS: &[fn(&Dialect) -> Vec<String>] = &[first_version];
const VERSION: u64 = STEPS.len() as u64;

/// The statements that make the tables, for an administrator to run.
pub fn schema_script(settings: &SqlSettings) -> String {
    script_from(0, &Dialect::of(settings))
}

fn script_from(version: u64, dialect: &Dialect) -> String {
    let statements = STEPS.iter().skip(version as usize).flat_map(|step| step(dialect));
    Vec::from_iter(statements).join(";\n\n") + ";\n"
}

/// It is 0 without the tables. One that this release does not know is refused.
pub fn version(connection: &mut Connection) -> Result<u64, Fault> {
    let state = connection.dialect.name(&STATE);
    if !has_table(connection, &state)? {
        return Ok(0);
    }
    let row = connection.query(format!("SELECT schema_version FROM {state}"))?.pop();
    match row.map_or(Ok(0), |row| row.number(0))? {
        found @ ..=VERSION => Ok(found),
        found => Err(Fault::Refused(format!(
            "has tables of version {found}, and this release reads up to version {VERSION}; run \
             the newer FerryMQ that wrote them"
        ))),
    }
}

pub fn bring_up_to_date(
    connection: &mut Connection,
    found: u64,
    settings: &SqlSettings,
) -> Result<(), Fault> {
    if found == VERSION {
        return Ok(());
    }
    let (dialect, state) = (&connection.dialect, connection.dialect.name(&STATE));
    if !settings.creates_tables {
        return Err(Fault::Refused(format!(
            "lacks version {VERSION} of FerryMQ's tables, such as {state}, and the configuration \
             forbids making them; run the statements that `ferrymq data schema` prints, or allow \
             it (createTablesOnStartup in activemq.xml)"
        )));
    }
    // Two brokers may start at once, and PostgreSQL's IF NOT EXISTS does not see to that.
    let turn = format!("SELECT pg_advisory_xact_lock({}, 0);", connection.mark_space);
    let script = dialect.pick(turn, String::new()) + script_from(found, dialect).trim_end();
    connection.execute(script)?;
    info!("made version {VERSION} of the tables in {settings}, such as {state}");
    Ok(())
}

/// MySQL does not tell of a table to which the user has no right.
pub fn has_table(connection: &mut Connection, name: &str) -> Result<bool, Fault> {
    if connection.dialect.engine == Engine::Postgres {
        let question = format!("SELECT (to_regclass('{name}') IS NOT NULL)::int");
        return Ok(connection.query_row(question)?.number(0)? != 0);
    }
    match connection.query(format!("SELECT 1 FROM {name} WHERE 1 = 0")) {
        Err(Fault::MissingTable(_) | Fault::Forbidden(_)) => Ok(false),
        answer => answer.map(|_| true),
    }
}

fn first_version(dialect: &Dialect) -> Vec<String> {
    let all = CONTENTS.into_iter().chain([&LOCK, &STATE]);
    let mut statements = Vec::from_iter(all.map(|table| create(dialect, table)));
    let [queues, entries, messages, parts] =
        [&tables::QUEUES, &tables::ENTRIES, &tables::MESSAGES, &tables::PARTS]
            .map(|it| dialect.name(it));
    if dialect.engine == Engine::Postgres {
        // Compressing costs more than a message's short stay saves.
        statements.push(format!("ALTER TABLE {messages} ALTER body SET STORAGE EXTERNAL"));
        statements.push(format!("ALTER TABLE {parts} ALTER part_value SET STORAGE EXTERNAL"));
    }
    statements.push(format!(
        "CREATE OR REPLACE {}VIEW {} AS
SELECT q.destination, q.queue_name, e.message_id, m.jms_message_id, e.priority, e.queue_position,
    e.expires_at_ms, e.delivery_count, e.size_bytes, m.body
FROM {queues} q
JOIN {entries} e ON e.transaction_id = 0 AND e.queue_id = q.queue_id
JOIN {messages} m ON m.message_id = e.message_id",
        dialect.pick("", "SQL SECURITY INVOKER "),
        dialect.prefixed("ferrymq_waiting"),
    ));
    for (table, row) in [(&LOCK, "1, 0, '', 0, 0, 0"), (&STATE, "1, 1, 0, 0, 0, 0, 0")] {
        let unless_there = dialect.pick("ON CONFLICT DO NOTHING", "ON DUPLICATE KEY UPDATE id = 1");
        let (name, columns) = (dialect.name(table), table.column_list());
        statements.push(format!("INSERT INTO {name} ({columns})\nVALUES ({row}) {unless_there}"));
    }
    statements
}

fn create(dialect: &Dialect, table: &Table) -> String {
    let key_type = format!("VARBINARY({MAX_KEY_BYTES})");
    let column = |(name, kind): &(&str, Kind)| {
        let kind = match kind {
            Kind::Number => "BIGINT",
            Kind::Key => dialect.pick("BYTEA", &key_type),
            Kind::Bytes => dialect.pick("BYTEA", "LONGBLOB"),
            Kind::Text => "TEXT",
        };
        format!("    {name} {kind} NOT NULL,\n")
    };
    format!(
        "CREATE TABLE IF NOT EXISTS {} (\n{}    PRIMARY KEY ({})\n){}",
        dialect.name(table),
        String::from_iter(table.columns().map(column)),
        table.key_list(),
        dialect.pick("", " ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"),
    )
}
