//! Names and values as SQL. Every value is written as digits, so none can end a literal.

use std::fmt::Write;

use bytes::Bytes;

use super::tables::Table;
use crate::{Engine, SqlSettings, TablePrefix};

/// Keeps each statement quick to plan.
const MAX_LIST_ITEMS: usize = 1000;
const MAX_READABLE_CHARS: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cell {
    Number(u64),
    Bytes(Bytes),
    Text(String),
}

#[derive(Debug, Clone)]
pub struct Dialect {
    pub engine: Engine,
    prefix: TablePrefix,
    /// Whether a text column takes any character.
    pub(super) has_unicode: bool,
}

impl Dialect {
    pub fn of(settings: &SqlSettings) -> Self {
        Self { engine: settings.engine, prefix: settings.table_prefix.clone(), has_unicode: true }
    }

    pub fn name(&self, table: &Table) -> String {
        self.prefixed(&format!("ferrymq_{}", table.name))
    }

    pub fn prefixed(&self, name: &str) -> String {
        format!("{}{name}", self.prefix.as_str())
    }

    /// To be followed by the conditions.
    pub fn select(&self, table: &Table) -> String {
        format!("SELECT {} FROM {}", table.column_list(), self.name(table))
    }

    pub fn pick<T>(&self, for_postgres: T, for_mysql: T) -> T {
        if self.engine == Engine::Postgres { for_postgres } else { for_mysql }
    }

    /// Unix time by the database's clock. MySQL's sessions are in UTC.
    pub fn now_ms(&self) -> &'static str {
        self.pick(
            "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
            "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)",
        )
    }

    /// For people to read: shortened, and with `?` for what the column may not take.
    pub fn readable(&self, text: &str) -> Cell {
        let is_fit = |it: char| !it.is_control() && (self.has_unicode || it.is_ascii());
        let chars = text.chars().take(MAX_READABLE_CHARS);
        Cell::Text(chars.map(|it| if is_fit(it) { it } else { '?' }).collect())
    }

    pub fn literal(&self, cell: &Cell) -> String {
        let mut out = String::new();
        self.write_literal(cell, &mut out);
        out
    }

    pub fn write_literal(&self, cell: &Cell, out: &mut String) {
        let (bytes, (before, after)) = match cell {
            Cell::Number(number) => return write!(out, "{}", number.cast_signed()).unwrap_or(()),
            Cell::Bytes(bytes) => (&bytes[..], self.pick(("decode('", "', 'hex')"), ("x'", "'"))),
            Cell::Text(text) => (
                text.as_bytes(),
                self.pick(("convert_from(decode('", "', 'hex'), 'UTF8')"), ("_utf8mb4 x'", "'")),
            ),
        };
        out.reserve(2 * bytes.len() + 32);
        out.push_str(before);
        for byte in bytes {
            out.push(char::from(b"0123456789abcdef"[usize::from(byte >> 4)]));
            out.push(char::from(b"0123456789abcdef"[usize::from(byte & 15)]));
        }
        out.push_str(after);
    }

    /// Conditions that together pick these keys, each by one range of the index. They are fewest
    /// if the keys are in order.
    pub fn key_filters(&self, table: &Table, keys: &[Vec<Cell>]) -> Vec<String> {
        let last = table.key.len() - 1;
        let runs = keys.chunk_by(|one, next| one[..last] == next[..last]);
        let filter = |run: &[Vec<Cell>]| {
            let mut filter = String::new();
            for ((name, _), cell) in table.key.iter().zip(&run[0][..last]) {
                _ = write!(filter, "{name} = {} AND ", self.literal(cell));
            }
            _ = write!(filter, "{} IN ", table.key[last].0);
            self.write_tuple(run.iter().map(|key| &key[last]), &mut filter);
            filter
        };
        runs.flat_map(|run| run.chunks(MAX_LIST_ITEMS)).map(filter).collect()
    }

    pub fn write_tuple<'a>(&self, cells: impl IntoIterator<Item = &'a Cell>, out: &mut String) {
        for (index, cell) in cells.into_iter().enumerate() {
            out.push(if index == 0 { '(' } else { ',' });
            self.write_literal(cell, out);
        }
        out.push(')');
    }
}
