//! The stored form of each value in a record.
//!
//! Numbers are little-endian. Text, bytes and lists have a `u32` count in front. An absent time
//! or hash is 0. Tags are stored, so none is ever reused.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{
    BlobId, BlobRef, CorrelationHash, Destination, FormatTag, GroupHash, Header, MessageId,
    Overlay, Priority, RoutingType, Timestamp, Value,
};

use super::varint;
use crate::{Binding, Entry, EntryKey, Prepared, QueueId, TableId, TransactionId};

/// A value that has a stored form. `get` returns `None` for bytes that are not one.
pub(super) trait Field: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn get(input: &mut &[u8]) -> Option<Self>;
}

pub(super) fn get<T: Field>(input: &mut &[u8]) -> Option<T> {
    T::get(input)
}

macro_rules! put {
    ($out:ident, $($field:expr),+) => {{ $($field.put($out);)+ }};
}
pub(super) use put;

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
    Entry { key, message, size_bytes, delivery_count, expires_at, group, correlation, overlay }
    Header { durable, priority, expires_at, group, correlation }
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
    Option<CorrelationHash>: u32 = |hash| hash.map_or(0, |hash| hash.0.get()),
        |hash| Some(NonZeroU32::new(hash).map(CorrelationHash));
}

fn put_slice(slice: &[u8], out: &mut Vec<u8>) {
    (slice.len() as u32).put(out);
    out.extend_from_slice(slice);
}

pub(super) fn get_slice<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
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

/// Its id and its size, or only a 0.
impl Field for Option<BlobRef> {
    fn put(&self, out: &mut Vec<u8>) {
        varint::put(self.as_ref().map_or(0, |blob| blob.id().0), out);
        self.iter().for_each(|blob| varint::put(blob.size_bytes(), out));
    }

    fn get(input: &mut &[u8]) -> Option<Self> {
        Some(match varint::get(input)? {
            0 => None,
            id => Some(BlobRef::new(BlobId(id), varint::get(input)?)),
        })
    }
}

pub(crate) fn put_overlay(overlay: &Overlay, out: &mut Vec<u8>) {
    overlay.put(out);
}

pub(crate) fn get_overlay(input: &mut &[u8]) -> Option<Overlay> {
    get(input)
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
