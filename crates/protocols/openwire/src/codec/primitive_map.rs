//! The encoding of properties: `i32 count`, then for each a `u16` length, a name, a tag and a
//! value. Java reads these strings as standard UTF-8, unlike all others.

use std::borrow::Cow;

use bytes::{BufMut, Bytes};
use ferrymq_message::{Operand, Value};
use simd_cesu8::mutf8;

use super::DecodeError;

pub const MAX_DEPTH: u8 = 32;
/// Java writes longer strings under [`LONG_STRING`].
pub const MAX_SHORT_STRING_BYTES: usize = 8190;

pub const NULL: u8 = 0;
pub const BOOL: u8 = 1;
pub const BYTE: u8 = 2;
pub const CHAR: u8 = 3;
pub const SHORT: u8 = 4;
pub const INT: u8 = 5;
pub const LONG: u8 = 6;
pub const DOUBLE: u8 = 7;
pub const FLOAT: u8 = 8;
pub const STRING: u8 = 9;
pub const BYTES: u8 = 10;
pub const MAP: u8 = 11;
pub const LIST: u8 = 12;
pub const LONG_STRING: u8 = 13;

pub struct Entry<'a> {
    pub name: &'a [u8],
    tag: u8,
    payload: &'a [u8],
    /// All of it, from the name's length on.
    encoded: &'a [u8],
}

/// Checks the whole map and shows each entry, without allocating. No bytes are an empty map.
pub fn visit<'a>(mut map: &'a [u8], mut see: impl FnMut(Entry<'a>)) -> Result<(), DecodeError> {
    if map.is_empty() { Ok(()) } else { walk_map(&mut map, 0, &mut see) }
}

/// Of two entries with one name the last counts, as in Java.
pub fn lookup<'a>(map: &'a [u8], name: &str) -> Result<Operand<'a>, DecodeError> {
    let mut found = None;
    visit(map, |entry| {
        if entry.name == name.as_bytes() {
            found = Some(entry);
        }
    })?;
    Ok(found.map_or(Operand::Null, |entry| entry.operand()))
}

/// Leaves nested maps and lists out.
pub fn decode(map: &[u8]) -> Result<Vec<(String, Value)>, DecodeError> {
    let mut entries = Vec::new();
    visit(map, |entry| {
        entries.extend(entry.value().map(|it| (decode_string(entry.name).into(), it)))
    })?;
    Ok(entries)
}

pub fn encode(entries: &[(String, Value)]) -> Bytes {
    amend(&[], entries, &[]).expect("an empty map is well formed")
}

/// `map` with `changes` in place of the entries of the same names, and without those that are
/// `removed`. The rest keep their bytes.
pub fn amend(
    map: &[u8],
    changes: &[(String, Value)],
    removed: &[&str],
) -> Result<Bytes, DecodeError> {
    let (mut amended, mut count) = (vec![0; 4], changes.len() as i32);
    visit(map, |entry| {
        let mut replaced =
            changes.iter().map(|(name, _)| name.as_str()).chain(removed.iter().copied());
        if !replaced.any(|name| name.as_bytes() == entry.name) {
            amended.extend_from_slice(entry.encoded);
            count += 1;
        }
    })?;
    for (name, value) in changes {
        amended.put_u16(name.len() as u16);
        amended.put_slice(name.as_bytes());
        put_value(&mut amended, value);
    }
    amended[..4].copy_from_slice(&count.to_be_bytes());
    Ok(amended.into())
}

impl<'a> Entry<'a> {
    fn operand(&self) -> Operand<'a> {
        match self.tag {
            STRING | LONG_STRING => Operand::Text(decode_string(self.payload)),
            BYTES => Operand::Opaque,
            _ => match self.value() {
                Some(Value::Null) => Operand::Null,
                Some(Value::Bool(value)) => Operand::Bool(value),
                Some(Value::Byte(value)) => Operand::Int(value.into()),
                Some(Value::Short(value)) => Operand::Int(value.into()),
                Some(Value::Int(value)) => Operand::Int(value),
                Some(Value::Long(value)) => Operand::Long(value),
                Some(Value::Float(value)) => Operand::Float(value),
                Some(Value::Double(value)) => Operand::Double(value),
                _ => Operand::Opaque,
            },
        }
    }

    pub fn value(&self) -> Option<Value> {
        let payload = self.payload;
        Some(match self.tag {
            NULL => Value::Null,
            BOOL => Value::Bool(payload != [0]),
            BYTE => Value::Byte(i8::from_be_bytes(payload.try_into().ok()?)),
            CHAR => Value::Char(u16::from_be_bytes(payload.try_into().ok()?)),
            SHORT => Value::Short(i16::from_be_bytes(payload.try_into().ok()?)),
            INT => Value::Int(i32::from_be_bytes(payload.try_into().ok()?)),
            LONG => Value::Long(i64::from_be_bytes(payload.try_into().ok()?)),
            DOUBLE => Value::Double(f64::from_be_bytes(payload.try_into().ok()?)),
            FLOAT => Value::Float(f32::from_be_bytes(payload.try_into().ok()?)),
            STRING | LONG_STRING => Value::Text(decode_string(payload).into()),
            BYTES => Value::Bytes(Bytes::copy_from_slice(payload)),
            _ => return None,
        })
    }
}

/// Java writes modified UTF-8 here, and other clients the standard one.
pub fn decode_string(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| mutf8::decode_lossy(bytes), Cow::Borrowed)
}

pub fn put_value(map: &mut Vec<u8>, value: &Value) {
    let mut put = |tag: u8, parts: &[&[u8]]| {
        map.push(tag);
        parts.iter().for_each(|part| map.put_slice(part));
    };
    match value {
        Value::Null => put(NULL, &[]),
        Value::Bool(value) => put(BOOL, &[&[u8::from(*value)]]),
        Value::Byte(value) => put(BYTE, &[&value.to_be_bytes()]),
        Value::Char(value) => put(CHAR, &[&value.to_be_bytes()]),
        Value::Short(value) => put(SHORT, &[&value.to_be_bytes()]),
        Value::Int(value) => put(INT, &[&value.to_be_bytes()]),
        Value::Long(value) => put(LONG, &[&value.to_be_bytes()]),
        Value::Float(value) => put(FLOAT, &[&value.to_be_bytes()]),
        Value::Double(value) => put(DOUBLE, &[&value.to_be_bytes()]),
        Value::Text(text) if text.len() <= MAX_SHORT_STRING_BYTES => {
            put(STRING, &[&(text.len() as u16).to_be_bytes(), text.as_bytes()]);
        }
        Value::Text(text) => {
            put(LONG_STRING, &[&(text.len() as u32).to_be_bytes(), text.as_bytes()])
        }
        Value::Bytes(bytes) => put(BYTES, &[&(bytes.len() as u32).to_be_bytes(), bytes]),
    }
}

/// Reads one value that is not a map or a list.
pub(super) fn take_value(rest: &mut &[u8]) -> Result<Value, DecodeError> {
    let (tag, payload) = walk_value(rest, MAX_DEPTH)?;
    Entry { name: &[], tag, payload, encoded: &[] }.value().ok_or(DecodeError::UnknownValueTag(tag))
}

/// Each element takes at least a byte, so a false count ends with the input.
fn walk_map<'a>(
    rest: &mut &'a [u8],
    depth: u8,
    see: &mut dyn FnMut(Entry<'a>),
) -> Result<(), DecodeError> {
    for _ in 0..i32::from_be_bytes(fixed(rest)?) {
        let start = *rest;
        let name = short_run(rest)?;
        let (tag, payload) = walk_value(rest, depth)?;
        see(Entry { name, tag, payload, encoded: &start[..start.len() - rest.len()] });
    }
    Ok(())
}

fn walk_value<'a>(rest: &mut &'a [u8], depth: u8) -> Result<(u8, &'a [u8]), DecodeError> {
    let [tag] = fixed(rest)?;
    let payload = match tag {
        NULL => &[],
        BOOL | BYTE => take(rest, 1)?,
        CHAR | SHORT => take(rest, 2)?,
        INT | FLOAT => take(rest, 4)?,
        LONG | DOUBLE => take(rest, 8)?,
        STRING => short_run(rest)?,
        BYTES | LONG_STRING => {
            let length = i32::from_be_bytes(fixed(rest)?);
            take(rest, length.try_into().map_err(|_| DecodeError::NegativeLength(length))?)?
        }
        MAP | LIST if depth == MAX_DEPTH => return Err(DecodeError::TooDeep(MAX_DEPTH)),
        MAP => walk_map(rest, depth + 1, &mut |_| {}).map(|()| &[])?,
        LIST => {
            for _ in 0..i32::from_be_bytes(fixed(rest)?) {
                walk_value(rest, depth + 1)?;
            }
            &[]
        }
        _ => return Err(DecodeError::UnknownValueTag(tag)),
    };
    Ok((tag, payload))
}

pub(super) fn short_run<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8], DecodeError> {
    let length = u16::from_be_bytes(fixed(rest)?);
    take(rest, length.into())
}

pub(super) fn fixed<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], DecodeError> {
    take(rest, N)?.try_into().map_err(|_| DecodeError::Truncated)
}

fn take<'a>(rest: &mut &'a [u8], length: usize) -> Result<&'a [u8], DecodeError> {
    rest.split_off(..length).ok_or(DecodeError::Truncated)
}
