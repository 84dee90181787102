//! Values that are too large for one statement, in parts.

use std::ops::Range;

use bytes::Bytes;

use crate::database::changes::{Changes, Verb};
use crate::database::tables::PARTS;
use crate::database::{Cell, Connection, Fault};

/// More than a chunk of a large body. As digits, it fits the least `max_allowed_packet`.
pub const PART_BYTES: usize = 384 << 10;

/// Returns how many there are.
pub fn put(owner: &Bytes, whole: &Bytes, changes: &mut Changes) -> u64 {
    for (number, part) in (0..).zip(whole.chunks(PART_BYTES)) {
        let mut row = key(owner, number);
        row.push(Cell::Bytes(whole.slice_ref(part)));
        changes.add(Verb::Put, &PARTS, row);
    }
    whole.len().div_ceil(PART_BYTES) as u64
}

pub fn delete(owner: &Bytes, numbers: Range<u64>, changes: &mut Changes) {
    numbers.for_each(|number| changes.add(Verb::Delete, &PARTS, key(owner, number)));
}

pub fn read(connection: &mut Connection, owner: Bytes, count: u64) -> Result<Bytes, Fault> {
    let dialect = &connection.dialect;
    let (all, owner) = (dialect.select(&PARTS), dialect.literal(&Cell::Bytes(owner)));
    let parts =
        connection.query_bulk(format!("{all} WHERE owner_key = {owner} ORDER BY part_number"))?;
    if parts.len() as u64 != count {
        return Err(Fault::damage(format!("{} of the {count} parts of a value", parts.len())));
    }
    let mut whole = Vec::with_capacity(parts.len() * PART_BYTES);
    for part in parts {
        whole.extend_from_slice(&part.bytes(2)?);
    }
    Ok(whole.into())
}

/// Takes a field that has its length in front, as a big-endian `u32`.
pub fn split_field(whole: &mut Bytes) -> Result<Bytes, Fault> {
    let end = whole.first_chunk().map(|length| 4 + u32::from_be_bytes(*length) as usize);
    let end = end.filter(|end| *end <= whole.len());
    Ok(whole.split_to(end.ok_or_else(|| Fault::damage("a value that is cut short"))?).slice(4..))
}

/// For [`split_field`].
pub fn join_fields(fields: &[&[u8]], rest: &[u8]) -> Bytes {
    let mut whole = Vec::new();
    for field in fields {
        whole.extend_from_slice(&(field.len() as u32).to_be_bytes());
        whole.extend_from_slice(field);
    }
    whole.extend_from_slice(rest);
    whole.into()
}

fn key(owner: &Bytes, number: u64) -> Vec<Cell> {
    vec![Cell::Bytes(owner.clone()), Cell::Number(number)]
}
