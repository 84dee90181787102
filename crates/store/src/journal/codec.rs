//! Records as bytes: `kind: u8 | length: u32 | fields`.
//!
//! Numbers are little-endian. Text, bytes and lists have a `u32` count in front. An absent time
//! or group is 0. Kinds and tags are stored, so none is ever reused.

use std::num::NonZeroU64;
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{
    Destination, FormatTag, GroupHash, Header, Message, MessageId, Overlay, Priority, RoutingType,
    Timestamp, Value,
};

use crate::{Binding, Entry, EntryKey, Prepared, QueueId, Record, TableId, TransactionId};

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

const PREFIX_BYTES: usize = 5;

/// A value that has a stored form. `get` returns `None` for bytes that are not one.
trait Field: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn get(input: &mut &[u8]) -> Option<Self>;
}

fn get<T: Field>(input: &mut &[u8]) -> Option<T> {
    T::get(input)
}

macro_rules! put {
    ($out:ident, $($field:expr),+) => {{ $($field.put($out);)+ }};
}

macro_rules! number_fields {
    ($($number:ty),+) => {$(
        impl Field for $number {
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_le_bytes());
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                let (bytes, rest) = input.split_first_chunk()?;
                *input = rest;
                Some(Self::from_le_bytes(*bytes))
            }
        }
    )+};
}
number_fields!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

/// A struct is its fields, in the order given.
macro_rules! struct_fields {
    ($($name:ident { $($field:tt),+ })+) => {$(
        impl Field for $name {
            fn put(&self, out: &mut Vec<u8>) {
                put!(out, $(self.$field),+);
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: get(input)?),+ })
            }
        }
    )+};
}
struct_fields! {
    QueueId { 0 }
    MessageId { 0 }
    TransactionId { 0 }
    TableId { 0 }
    EntryKey { 0 }
    FormatTag { 0 }
    Destination { routing, address }
    Binding { queue, name, destination }
    Prepared { transaction, name, consumed }
    Overlay { destination, origin, properties }
    Entry { key, message, size_bytes, delivery_count, expires_at, group, overlay }
    Header { durable, priority, expires_at, group }
}

/// A type that is stored as another.
macro_rules! converted_fields {
    ($($name:ty: $stored:ty = $to:expr, $from:expr;)+) => {$(
        impl Field for $name {
            fn put(&self, out: &mut Vec<u8>) {
                let to: fn(Self) -> $stored = $to;
                to(*self).put(out);
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                let from: fn($stored) -> Option<Self> = $from;
                from(get(input)?)
            }
        }
    )+};
}
converted_fields! {
    bool: u8 = u8::from, |byte| (byte < 2).then_some(byte == 1);
    Priority: u8 = Priority::level, |level| Some(Priority::clamped(level.into()));
    RoutingType: bool = |routing| routing == RoutingType::Multicast,
        |multicast| Some(if multicast { RoutingType::Multicast } else { RoutingType::Anycast });
    Option<Timestamp>: u64 = |time| time.map_or(0, Timestamp::unix_ms),
        |unix_ms| Some(Timestamp::from_unix_ms(unix_ms));
    Option<GroupHash>: u64 = |group| group.map_or(0, |group| group.0.get()),
        |hash| Some(NonZeroU64::new(hash).map(GroupHash));
}

fn put_slice(slice: &[u8], out: &mut Vec<u8>) {
    (slice.len() as u32).put(out);
    out.extend_from_slice(slice);
}

fn get_slice<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::get(input)?;
    input.split_off(..length as usize)
}

impl Field for Bytes {
    fn put(&self, out: &mut Vec<u8>) {
        put_slice(self, out);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        get_slice(input).map(Self::copy_from_slice)
    }
}

macro_rules! text_fields {
    ($($text:ty),+) => {$(
        impl Field for $text {
            fn put(&self, out: &mut Vec<u8>) {
                put_slice(self.as_bytes(), out);
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                str::from_utf8(get_slice(input)?).ok().map(Self::from)
            }
        }
    )+};
}
text_fields!(String, Arc<str>);

impl<A: Field, B: Field> Field for (A, B) {
    fn put(&self, out: &mut Vec<u8>) {
        put!(out, self.0, self.1);
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        Some((get(input)?, get(input)?))
    }
}

impl<T: Field> Field for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u32).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        (0..u32::get(input)?).map(|_| get(input)).collect()
    }
}

impl Field for Option<Arc<Overlay>> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(overlay) = self {
            overlay.put(out);
        }
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        Some(if get(input)? { Some(Arc::new(get(input)?)) } else { None })
    }
}

/// `tag: u8 | value`.
macro_rules! value_field {
    ($($tag:literal $variant:ident),+) => {
        impl Field for Value {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    Self::Null => out.push(0),
                    $(Self::$variant(value) => {
                        out.push($tag);
                        value.put(out);
                    })+
                }
            }

            fn get(input: &mut &[u8]) -> Option<Self> {
                match u8::get(input)? {
                    0 => Some(Self::Null),
                    $($tag => get(input).map(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}
value_field!(1 Bool, 2 Byte, 3 Char, 4 Short, 5 Int, 6 Long, 7 Float, 8 Double, 9 Text, 10 Bytes);

pub(super) fn encode(record: &Record<'_>, out: &mut Vec<u8>) {
    let start = out.len();
    out.put_bytes(0, PREFIX_BYTES);
    let kind = encode_fields(record, out);
    let length = (out.len() - start - PREFIX_BYTES) as u32;
    out[start] = kind;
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
        Record::Stored(id, Message { header, format, envelope, properties, body }) => {
            let start = out.len();
            put!(out, id, header, format, envelope, properties, body);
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

pub(super) enum Decoded {
    /// A [`Record::Stored`], left where it is: the range is that of its fields.
    Body(MessageId, Range<usize>),
    Other(Record<'static>),
}

/// Decodes the record at `offset` in `records`, and returns it with the offset of the next.
pub(super) fn decode(records: &[u8], offset: usize) -> Option<(Decoded, usize)> {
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
pub(super) fn decode_body(fields: &Bytes, id: MessageId) -> Option<Message> {
    let (mut checked, mut checksum) = fields.split_at_checked(fields.len().checked_sub(4)?)?;
    if checksum.get_u32_le() != crc32fast::hash(checked) {
        return None;
    }
    let input = &mut checked;
    let stored_id: MessageId = get(input)?;
    let (header, format) = get(input)?;
    let mut part = || get_slice(input).map(|part| fields.slice_ref(part));
    let message = Message { header, format, envelope: part()?, properties: part()?, body: part()? };
    (stored_id == id).then_some(message)
}
