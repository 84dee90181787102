//! The broker's ordered tables, which share one table of the database.
//!
//! An index takes only short keys. A longer one is stored as its start and its SHA-256, and the rest
//! of it goes in front of the value.

use std::collections::HashMap;

use bytes::Bytes;
use ferrymq_store::{Row, TableId};
use ring::digest::{SHA256, digest};

use super::parts::{self, PART_BYTES};
use crate::database::changes::{Changes, Verb};
use crate::database::tables::{PARTS, ROWS};
use crate::database::{Cell, Connection, Fault};

/// The store's own, whose rows are whole records under an id.
pub const BINDINGS: TableId = TableId(u16::MAX - 1);
pub const PREPARED: TableId = TableId(u16::MAX);

const KEY_START_BYTES: usize = 480;
const STRETCH_ROWS: usize = 1024;

/// How many parts each row has, of those that have any.
#[derive(Default)]
pub struct SplitRows(HashMap<Bytes, u64>);

impl SplitRows {
    pub fn load(connection: &mut Connection) -> Result<Self, Fault> {
        let dialect = &connection.dialect;
        let (parts, start) = (dialect.name(&PARTS), dialect.literal(&Cell::Bytes("r".into())));
        let counts = connection.query(format!(
            "SELECT COUNT(*), owner_key FROM {parts} WHERE owner_key > {start} GROUP BY owner_key"
        ))?;
        let counts = counts.iter().map(|row| Ok((row.bytes(1)?, row.number(0)?)));
        counts.collect::<Result<_, _>>().map(Self)
    }

    pub fn write(
        &mut self,
        table: TableId,
        key: Bytes,
        value: Option<Bytes>,
        changes: &mut Changes,
    ) {
        let (stored_key, value) = match key.split_at_checked(KEY_START_BYTES) {
            Some((start, rest)) if !rest.is_empty() => (
                [start, digest(&SHA256, &key).as_ref()].concat().into(),
                value.map(|value| parts::join_fields(&[rest], &value)),
            ),
            _ => (key, value),
        };
        let owner = owner(table, &stored_key);
        let old_count = self.0.remove(&owner).unwrap_or(0);
        let mut row = vec![Cell::Number(table.0.into()), Cell::Bytes(stored_key)];
        let mut count = 0;
        if let Some(mut value) = value {
            if value.len() > PART_BYTES {
                count = parts::put(&owner, &std::mem::take(&mut value), changes);
                self.0.insert(owner.clone(), count);
            }
            row.extend([Cell::Number(count), Cell::Bytes(value)]);
            changes.add(Verb::Put, &ROWS, row);
        } else {
            changes.add(Verb::Delete, &ROWS, row);
        }
        parts::delete(&owner, count..old_count, changes);
    }
}

pub fn scan(
    connection: &mut Connection,
    table: TableId,
    from: &Bytes,
    max_rows: usize,
) -> Result<Vec<Row>, Fault> {
    let start_of = |key: &Bytes| key.slice(..key.len().min(KEY_START_BYTES));
    let (mut rows, mut bound) = (Vec::<Row>::new(), (">=", start_of(from)));
    loop {
        let most = max_rows.saturating_sub(rows.len()).clamp(1, STRETCH_ROWS) + 1;
        let dialect = &connection.dialect;
        let (all, key) = (dialect.select(&ROWS), dialect.literal(&Cell::Bytes(bound.1.clone())));
        let stretch = connection.query_bulk(format!(
            "{all} WHERE table_id = {} AND row_key {} {key} ORDER BY row_key LIMIT {most}",
            table.0, bound.0
        ))?;
        for stored in &stretch {
            bound = (">", stored.bytes(1)?);
            let (mut key, count) = (bound.1.clone(), stored.number(2)?);
            let mut value = match count {
                0 => stored.bytes(3)?,
                _ => parts::read(connection, owner(table, &key), count)?,
            };
            if key.len() > KEY_START_BYTES {
                key = [start_of(&key), parts::split_field(&mut value)?].concat().into();
            }
            rows.extend((key >= *from).then_some((key, value)));
        }
        // Keys with the same start come in any order, so all of them are needed.
        let last_wanted = rows.get(max_rows.saturating_sub(1)).map(|(key, _)| start_of(key));
        if stretch.len() < most || last_wanted.is_some_and(|it| it != start_of(&bound.1)) {
            rows.sort_unstable();
            rows.truncate(max_rows);
            return Ok(rows);
        }
    }
}

pub fn id_key(id: u64) -> Bytes {
    Bytes::copy_from_slice(&id.to_be_bytes())
}

fn owner(table: TableId, stored_key: &[u8]) -> Bytes {
    [b"r", &table.0.to_be_bytes()[..], stored_key].concat().into()
}
