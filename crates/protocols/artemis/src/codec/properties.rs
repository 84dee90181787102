//! Typed values by name, as a message's properties and a map body have them: a 0 for none, or
//! else a 1, an `i32` count, and each name with its value's tag and the value.

use bytes::Bytes;
use ferrymq_message::{Operand, Value};

use super::{Malformed, Reader, Wide, Writer};

pub const TEXT_TAG: i8 = 10;
const COUNT_END: usize = 5;

/// A value that is still in its message.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Raw<'a> {
    Null,
    Bool(bool),
    Byte(i8),
    Bytes(&'a [u8]),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Text(Wide<'a>),
    Char(u16),
}

impl<'a> Raw<'a> {
    pub fn read(tag: i8, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(match tag {
            0 => Self::Null,
            2 => Self::Bool(reader.bool()?),
            3 => Self::Byte(reader.i8()?),
            4 => Self::Bytes(reader.bytes()?),
            5 => Self::Short(reader.u16()? as i16),
            6 => Self::Int(reader.i32()?),
            7 => Self::Long(reader.i64()?),
            8 => Self::Float(f32::from_be_bytes(reader.array()?)),
            9 => Self::Double(f64::from_be_bytes(reader.array()?)),
            TEXT_TAG => Self::Text(reader.wide()?),
            11 => Self::Char(reader.u16()?),
            _ => return Err(Malformed("a value has an unknown type")),
        })
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(it) => Value::Bool(it),
            Self::Byte(it) => Value::Byte(it),
            Self::Bytes(it) => Value::Bytes(Bytes::copy_from_slice(it)),
            Self::Short(it) => Value::Short(it),
            Self::Int(it) => Value::Int(it),
            Self::Long(it) => Value::Long(it),
            Self::Float(it) => Value::Float(it),
            Self::Double(it) => Value::Double(it),
            Self::Text(it) => Value::Text(it.decode()),
            Self::Char(it) => Value::Char(it),
        }
    }

    pub fn to_operand(self) -> Operand<'static> {
        match self {
            Self::Null => Operand::Null,
            Self::Bool(it) => Operand::Bool(it),
            Self::Byte(it) => Operand::Int(it.into()),
            Self::Short(it) => Operand::Int(it.into()),
            Self::Int(it) => Operand::Int(it),
            Self::Long(it) => Operand::Long(it),
            Self::Float(it) => Operand::Float(it),
            Self::Double(it) => Operand::Double(it),
            Self::Text(it) => Operand::Text(it.decode().into()),
            Self::Bytes(_) | Self::Char(_) => Operand::Opaque,
        }
    }

    /// Bytes too, if they are UTF-8.
    pub fn to_text(self) -> Option<String> {
        match self {
            Self::Text(it) => Some(it.decode()),
            Self::Bytes(it) => str::from_utf8(it).ok().map(str::to_owned),
            other => other.to_operand().to_text(),
        }
    }

    pub fn to_integer(self) -> Option<i64> {
        self.to_operand().to_integer()
    }
}

/// Reads past them, and shows each to `visit`. Returns their bytes.
pub fn scan<'a>(
    reader: &mut Reader<'a>,
    mut visit: impl FnMut(Wide<'a>, Raw<'a>),
) -> Result<&'a [u8], Malformed> {
    let all = reader.rest();
    for _ in 0..reader.nullable(Reader::length)?.unwrap_or(0) {
        let (name, tag) = (reader.wide()?, reader.i8()?);
        visit(name, Raw::read(tag, reader)?);
    }
    Ok(&all[..all.len() - reader.rest().len()])
}

/// Of properties that have been scanned before, each with its own bytes.
pub fn entries(bytes: &[u8]) -> impl Iterator<Item = (Wide<'_>, Raw<'_>, &[u8])> {
    let mut reader = Reader::new(bytes.get(COUNT_END..).unwrap_or_default());
    std::iter::from_fn(move || {
        let (all, name, tag) = (reader.rest(), reader.wide().ok()?, reader.i8().ok()?);
        let value = Raw::read(tag, &mut reader).ok()?;
        Some((name, value, &all[..all.len() - reader.rest().len()]))
    })
}

pub fn find<'a>(bytes: &'a [u8], name: &str) -> Option<Raw<'a>> {
    entries(bytes).find(|(own, ..)| own.is(name)).map(|(_, value, _)| value)
}

pub fn encode<'a>(entries: impl IntoIterator<Item = (&'a str, &'a Value)>) -> Vec<u8> {
    join([], entries)
}

/// What is not named stays as it is, to the byte.
pub fn amend(bytes: &[u8], set: &[(&str, &Value)], removed: &[&str]) -> Vec<u8> {
    let named = || set.iter().map(|(name, _)| name).chain(removed);
    let kept = entries(bytes).filter(|(own, ..)| !named().any(|name| own.is(name)));
    join(kept.map(|(.., whole)| whole), set.iter().copied())
}

fn join<'a, 'b>(
    kept: impl IntoIterator<Item = &'a [u8]>,
    added: impl IntoIterator<Item = (&'b str, &'b Value)>,
) -> Vec<u8> {
    let mut writer = Writer(vec![1; COUNT_END]);
    let kept_count = kept.into_iter().map(|whole| _ = writer.raw(whole)).count();
    let added_count = added.into_iter().map(|(name, it)| write(writer.name(name), it)).count();
    writer.0[1..COUNT_END].copy_from_slice(&((kept_count + added_count) as u32).to_be_bytes());
    writer.0
}

/// With its tag.
pub fn write(writer: &mut Writer, value: &Value) {
    match value {
        Value::Null => writer.i8(0),
        Value::Bool(it) => writer.i8(2).bool(*it),
        Value::Byte(it) => writer.i8(3).i8(*it),
        Value::Bytes(it) => writer.i8(4).bytes(it),
        Value::Short(it) => writer.i8(5).u16(*it as u16),
        Value::Int(it) => writer.i8(6).i32(*it),
        Value::Long(it) => writer.i8(7).i64(*it),
        Value::Float(it) => writer.i8(8).raw(&it.to_be_bytes()),
        Value::Double(it) => writer.i8(9).raw(&it.to_be_bytes()),
        Value::Text(it) => writer.i8(TEXT_TAG).name(it),
        Value::Char(it) => writer.i8(11).u16(*it),
    };
}
