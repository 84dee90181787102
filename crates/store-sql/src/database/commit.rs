//! Sends changes as one transaction, in one round trip unless they are very large.

use std::fmt::Write;

use sqlx::Arguments;
use sqlx::postgres::PgArguments;

use super::changes::{Change, Changes, Verb};
use super::tables::{Kind, STATE, Table, list};
use super::{Cell, Connection, Dialect, Fault};
use crate::Engine;

/// What a transaction writes to the state's row.
#[derive(Debug, Clone, Copy, Default)]
pub struct Stamp {
    pub term: u64,
    /// One more than the row must have.
    pub commit_number: u64,
    pub highest_id: u64,
    pub message_bytes: u64,
}

impl Connection {
    /// After an error it may or may not have happened, and the connection must be dropped.
    pub fn commit(&mut self, changes: &Changes, stamp: Stamp) -> Result<(), Fault> {
        let packets = changes.packets(self.packet_bytes);
        let values = [stamp.term, stamp.commit_number, stamp.highest_id, stamp.message_bytes];
        if self.dialect.engine == Engine::MySql {
            let mut script =
                format!("BEGIN;{};", fence(&self.dialect, values.map(u64::cast_signed)));
            for (index, packet) in packets.iter().enumerate() {
                packet
                    .iter()
                    .for_each(|change| write_for_mysql(&self.dialect, change, &mut script));
                script.push_str(if index + 1 == packets.len() { "COMMIT" } else { "DO 0" });
                self.execute(std::mem::take(&mut script))?;
            }
            return Ok(());
        }
        // The first statement takes the state's row, and keeps it up to the end.
        if packets.len() > 1 {
            self.execute("BEGIN")?;
        }
        for (index, packet) in packets.iter().enumerate() {
            let (statement, arguments) =
                for_postgres(&self.dialect, packet, (index == 0).then_some(values))
                    .map_err(|cause| Fault::Refused(format!("cannot be sent a commit: {cause}")))?;
            self.execute_prepared(statement, arguments)?;
        }
        if packets.len() > 1 {
            self.execute("COMMIT")?;
        }
        Ok(())
    }
}

/// In another term, or out of turn, this sets a NULL. The column refuses it, and that ends the
/// transaction without a round trip.
fn fence<T: std::fmt::Display>(dialect: &Dialect, [term, number, id, bytes]: [T; 4]) -> String {
    format!(
        "UPDATE {} SET commit_number = CASE WHEN term = {term} AND commit_number + 1 = {number} \
         THEN {number} END, highest_id = {id}, message_bytes = {bytes} WHERE id = 1",
        dialect.name(&STATE)
    )
}

fn write_for_mysql(dialect: &Dialect, Change { table, verb, rows }: &Change<'_>, out: &mut String) {
    let name = dialect.name(table);
    if *verb == Verb::Delete {
        for filter in dialect.key_filters(table, rows) {
            _ = write!(out, "DELETE FROM {name} WHERE {filter};");
        }
        return;
    }
    _ = write!(out, "INSERT INTO {name} ({}) VALUES", table.column_list());
    for (index, row) in rows.iter().enumerate() {
        out.push(if index == 0 { ' ' } else { ',' });
        dialect.write_tuple(row, out);
    }
    if *verb == Verb::Put {
        let replacements = table.values.iter().map(|(it, _)| format!("{it} = VALUES({it})"));
        _ = write!(out, " ON DUPLICATE KEY UPDATE {}", list(replacements));
    }
    out.push(';');
}

/// One statement, with an array for each column. Its text follows only from which tables change
/// how, so the server has it prepared.
fn for_postgres(
    dialect: &Dialect,
    packet: &[Change<'_>],
    stamp: Option<[u64; 4]>,
) -> Result<(String, PgArguments), sqlx::error::BoxDynError> {
    let (mut statement, mut arguments) = (String::new(), PgArguments::default());
    for value in stamp.into_iter().flatten() {
        arguments.add(value.cast_signed())?;
    }
    for (index, Change { table, verb, rows }) in packet.iter().enumerate() {
        let first = arguments.len() + 1;
        for (column, (_, kind)) in table.columns().enumerate().take(rows[0].len()) {
            add_array(&mut arguments, *kind, rows.iter().map(|row| &row[column]))?;
        }
        let arrays = list((first..=arguments.len()).map(|number| format!("unnest(${number})")));
        let part = postgres_part(&dialect.name(table), table, *verb, &arrays);
        _ = write!(statement, "{} c{index} AS ({part}) ", if index == 0 { "WITH" } else { "," });
    }
    // The main statement runs before the others.
    statement += &stamp.map_or("SELECT".into(), |_| fence(dialect, ["$1", "$2", "$3", "$4"]));
    Ok((statement, arguments))
}

fn postgres_part(name: &str, table: &Table, verb: Verb, arrays: &str) -> String {
    let insert = || format!("INSERT INTO {name} ({}) SELECT {arrays}", table.column_list());
    match verb {
        Verb::Insert => insert(),
        Verb::Put => {
            let replacements = table.values.iter().map(|(it, _)| format!("{it} = excluded.{it}"));
            let (key, replacements) = (table.key_list(), list(replacements));
            format!("{} ON CONFLICT ({key}) DO UPDATE SET {replacements}", insert())
        }
        // A join would do, but its plan may date from when the table was empty, and scan all of it.
        Verb::Delete => {
            let [found, gone] =
                ["t", "gone"].map(|of| list(table.key.iter().map(|(it, _)| format!("{of}.{it}"))));
            format!(
                "DELETE FROM {name} WHERE ctid = ANY (ARRAY(SELECT (SELECT t.ctid FROM {name} t \
                 WHERE ({found}) = ({gone})) FROM (SELECT {arrays}) gone ({})))",
                table.key_list()
            )
        }
    }
}

fn add_array<'a>(
    arguments: &mut PgArguments,
    kind: Kind,
    cells: impl Iterator<Item = &'a Cell>,
) -> Result<(), sqlx::error::BoxDynError> {
    let (mut numbers, mut bytes, mut texts) = (Vec::new(), Vec::new(), Vec::new());
    for cell in cells {
        match cell {
            Cell::Number(it) => numbers.push(it.cast_signed()),
            Cell::Bytes(it) => bytes.push(&it[..]),
            Cell::Text(it) => texts.push(it.as_str()),
        }
    }
    match kind {
        Kind::Number => arguments.add(numbers),
        Kind::Key | Kind::Bytes => arguments.add(bytes),
        Kind::Text => arguments.add(texts),
    }
}
