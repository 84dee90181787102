//! Records as bytes: `kind: u8 | length: u32 | fields`. Kinds are stored, so none is ever reused.

mod fields;
pub(crate) mod varint;

use std::ops::Range;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{FormatTag, Header, Message, MessageId, Overlay};

use crate::{Entry, QueueId, Record};
use fields::{Field, get, get_slice, put};
pub(crate) use fields::{get_overlay, put_overlay};

const BOUND: u8 = 1;
const UNBOUND: u8 = 2;
const STORED: u8 = 3;
const ENQUEUED: u8 = 4;
const REMOVED: u8 = 5;
const REDELIVERED: u8 = 6;
const STAGED: u8 = 7;
const PREPARED: u8 = 8;
const COMMITTED: u8 = 9;
const ROLLED_BACK: u8 = 10;
const ROW_PUT: u8 = 11;
const ROW_DELETED: u8 = 12;
/// Follows an `ENQUEUED`: the same entry in more queues, each as two steps from the one before,
/// of the queue's id and of the key.
const ENQUEUED_TOO: u8 = 13;

const PREFIX_BYTES: usize = 5;

pub(crate) fn encode(mut records: &[Record<'_>], out: &mut Vec<u8>) {
    while let Some(record) = records.split_off_first() {
        framed(out, |out| encode_fields(record, out));
        let Record::Enqueued(queue, entry) = record else { continue };
        let mut copies = records
            .iter()
            .map_while(|next| match next {
                Record::Enqueued(queue, it)
                    if it.message == entry.message
                        && *it == Entry { key: it.key, ..entry.clone() } =>
                {
                    Some((*queue, it.key))
                }
                _ => None,
            })
            .peekable();
        let mut count = 0;
        if copies.peek().is_some() {
            framed(out, |out| {
                copies.fold((*queue, entry.key), |before, (queue, key)| {
                    varint::put_step(before.0.0, queue.0, out);
                    varint::put_step(before.1.0, key.0, out);
                    count += 1;
                    (queue, key)
                });
                ENQUEUED_TOO
            });
        }
        records = &records[count..];
    }
}

/// For a store that keeps some records whole.
pub fn encode_record(record: &Record<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    encode(std::slice::from_ref(record), &mut out);
    out
}

/// Of any but [`Record::Stored`].
pub fn decode_record(bytes: &[u8]) -> Option<Record<'static>> {
    match Records::new(bytes).next()?.ok()? {
        Decoded::Other(record) => Some(record),
        Decoded::Body(..) => None,
    }
}

pub fn encode_overlay(overlay: &Overlay) -> Vec<u8> {
    let mut out = Vec::new();
    put_overlay(overlay, &mut out);
    out
}

pub fn decode_overlay(mut bytes: &[u8]) -> Option<Overlay> {
    get_overlay(&mut bytes)
}

/// `fields` returns the kind.
fn framed(out: &mut Vec<u8>, fields: impl FnOnce(&mut Vec<u8>) -> u8) {
    let start = out.len();
    out.put_bytes(0, PREFIX_BYTES);
    out[start] = fields(out);
    let length = (out.len() - start - PREFIX_BYTES) as u32;
    out[start + 1..start + PREFIX_BYTES].copy_from_slice(&length.to_le_bytes());
}

fn encode_fields(record: &Record<'_>, out: &mut Vec<u8>) -> u8 {
    macro_rules! fields {
        ($kind:ident, $($field:expr),+) => {{ put!(out, $($field),+); $kind }};
    }
    match record {
        Record::Bound(binding) => fields!(BOUND, binding),
        Record::Unbound(queue) => fields!(UNBOUND, queue),
        // A body is read without its batch, so it ends in a checksum of its own.
        Record::Stored(id, Message { header, format, envelope, properties, body, blob }) => {
            let start = out.len();
            put!(out, id, header, format, envelope, properties, body, blob);
            fields!(STORED, crc32fast::hash(&out[start..]))
        }
        Record::Enqueued(queue, entry) => fields!(ENQUEUED, queue, entry),
        Record::Removed(queue, key) => fields!(REMOVED, queue, key),
        Record::Redelivered { queue, key, delivery_count } => {
            fields!(REDELIVERED, queue, key, delivery_count)
        }
        Record::Staged(transaction, queue, entry) => fields!(STAGED, transaction, queue, entry),
        Record::Prepared(prepared) => fields!(PREPARED, prepared),
        Record::Committed(transaction, bases) => fields!(COMMITTED, transaction, bases),
        Record::RolledBack(transaction) => fields!(ROLLED_BACK, transaction),
        Record::RowPut { table, key, value } => fields!(ROW_PUT, table, key, value),
        Record::RowDeleted { table, key } => fields!(ROW_DELETED, table, key),
    }
}

pub(crate) enum Decoded {
    /// A [`Record::Stored`], left where it is: the range is that of its fields.
    Body(MessageId, Range<usize>),
    Other(Record<'static>),
}

/// A batch's records. It ends after an error, which is the offset of what is not a record.
pub(crate) struct Records<'a> {
    bytes: &'a [u8],
    offset: usize,
    /// What is left of an `ENQUEUED_TOO`, and the entry that it repeats.
    copies: Option<(&'a [u8], QueueId, Entry)>,
}

impl<'a> Records<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, offset: 0, copies: None }
    }

    fn decode_next(&mut self) -> Option<Decoded> {
        if let Some((steps, queue, entry)) = &mut self.copies {
            (queue.0, entry.key.0) =
                (varint::get_step(queue.0, steps)?, varint::get_step(entry.key.0, steps)?);
            let copy = Record::Enqueued(*queue, entry.clone());
            self.copies.take_if(|(steps, ..)| steps.is_empty());
            return Some(Decoded::Other(copy));
        }
        let decoded;
        (decoded, self.offset) = decode(self.bytes, self.offset)?;
        if let Decoded::Other(Record::Enqueued(queue, entry)) = &decoded
            && let Some((&ENQUEUED_TOO, mut rest)) = self.bytes[self.offset..].split_first()
        {
            self.copies = Some((get_slice(&mut rest)?, *queue, entry.clone()));
            self.offset = self.bytes.len() - rest.len();
        }
        Some(decoded)
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Decoded, usize>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.offset == self.bytes.len() && self.copies.is_none() {
            return None;
        }
        Some(self.decode_next().ok_or_else(|| {
            self.copies = None;
            std::mem::replace(&mut self.offset, self.bytes.len())
        }))
    }
}

/// Decodes the record at `offset` in `records`, and returns it with the offset of the next.
fn decode(records: &[u8], offset: usize) -> Option<(Decoded, usize)> {
    let mut rest = records.get(offset..)?;
    let kind = u8::get(&mut rest)?;
    let input = &mut get_slice(&mut rest)?;
    let end = records.len() - rest.len();
    let record = match kind {
        STORED => return Some((Decoded::Body(get(input)?, offset + PREFIX_BYTES..end), end)),
        BOUND => Record::Bound(get(input)?),
        UNBOUND => Record::Unbound(get(input)?),
        ENQUEUED => Record::Enqueued(get(input)?, get(input)?),
        REMOVED => Record::Removed(get(input)?, get(input)?),
        REDELIVERED => Record::Redelivered {
            queue: get(input)?,
            key: get(input)?,
            delivery_count: get(input)?,
        },
        STAGED => Record::Staged(get(input)?, get(input)?, get(input)?),
        PREPARED => Record::Prepared(get(input)?),
        COMMITTED => Record::Committed(get(input)?, get(input)?),
        ROLLED_BACK => Record::RolledBack(get(input)?),
        ROW_PUT => Record::RowPut { table: get(input)?, key: get(input)?, value: get(input)? },
        ROW_DELETED => Record::RowDeleted { table: get(input)?, key: get(input)? },
        _ => return None,
    };
    input.is_empty().then_some((Decoded::Other(record), end))
}

/// Decodes the fields of the [`Record::Stored`] for `id`. The message shares their memory.
pub(crate) fn decode_body(fields: &Bytes, id: MessageId) -> Option<Message> {
    let (mut checked, mut checksum) = fields.split_at_checked(fields.len().checked_sub(4)?)?;
    if checksum.get_u32_le() != crc32fast::hash(checked) {
        return None;
    }
    let input = &mut checked;
    let stored_id: MessageId = get(input)?;
    let (header, format) = get(input)?;
    let mut part = || get_slice(input).map(|part| fields.slice_ref(part));
    let (envelope, properties, body) = (part()?, part()?, part()?);
    let message = Message { header, format, envelope, properties, body, blob: get(input)? };
    (stored_id == id).then_some(message)
}

/// Of the fields of a [`Record::Stored`].
pub(crate) fn properties_of(mut fields: &[u8]) -> Option<(FormatTag, &[u8])> {
    let input = &mut fields;
    let (_, (_, format)): (MessageId, (Header, _)) = (get(input)?, get(input)?);
    let _envelope = get_slice(input)?;
    Some((format, get_slice(input)?))
}
