//! Between AMQP's types and Java's.

use bytes::{BufMut, Bytes};
use ferrymq_message::{Item, Neutral, Operand, Timestamp, Unconvertible, Value as Jms};

use super::ids::uuid_text;
use crate::codec::{Binary, Compound, DecodeError, Encoded, Field, Items, Value, code};

const MAX_DEPTH: usize = 32;

/// `None` for a list or a map. An unsigned number gets the next wider type if it needs that.
pub(crate) fn scalar(encoded: Encoded<'_>) -> Option<Jms> {
    Some(match encoded.value().ok()? {
        Value::Null => Jms::Null,
        Value::Bool(it) => Jms::Bool(it),
        Value::Ubyte(it) => it.try_into().map_or(Jms::Short(it.into()), Jms::Byte),
        Value::Ushort(it) => it.try_into().map_or(Jms::Int(it.into()), Jms::Short),
        Value::Uint(it) => it.try_into().map_or(Jms::Long(it.into()), Jms::Int),
        Value::Ulong(it) => it.try_into().map_or_else(|_| Jms::Text(it.to_string()), Jms::Long),
        Value::Byte(it) => Jms::Byte(it),
        Value::Short(it) => Jms::Short(it),
        Value::Int(it) => Jms::Int(it),
        Value::Long(it) | Value::Timestamp(it) => Jms::Long(it),
        Value::Float(it) => Jms::Float(it),
        Value::Double(it) => Jms::Double(it),
        Value::Char(it) => it.try_into().map_or_else(
            |_| Jms::Text(char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER).into()),
            Jms::Char,
        ),
        Value::Uuid(it) => Jms::Text(uuid_text(it)),
        Value::Binary(it) | Value::Decimal(it) => Jms::Bytes(Bytes::copy_from_slice(it)),
        Value::Text(it) => Jms::Text(String::from_utf8_lossy(it).into_owned()),
        Value::Described(_, inner) => return scalar(inner),
        Value::List(_) | Value::Map(_) => return None,
    })
}

pub(crate) fn operand(encoded: Encoded<'_>) -> Operand<'_> {
    if let Some(text) = encoded.text() {
        return Operand::Text(text);
    }
    match scalar(encoded) {
        Some(Jms::Null) => Operand::Null,
        Some(Jms::Bool(it)) => Operand::Bool(it),
        Some(Jms::Byte(it)) => Operand::Int(it.into()),
        Some(Jms::Short(it)) => Operand::Int(it.into()),
        Some(Jms::Int(it)) => Operand::Int(it),
        Some(Jms::Long(it)) => Operand::Long(it),
        Some(Jms::Float(it)) => Operand::Float(it),
        Some(Jms::Double(it)) => Operand::Double(it),
        Some(Jms::Text(it)) => Operand::Text(it.into()),
        Some(Jms::Char(_) | Jms::Bytes(_)) | None => Operand::Opaque,
    }
}

/// Reads the parts of one body, within the neutral form's limits.
#[derive(Default)]
pub(super) struct ItemReader {
    count: usize,
}

impl ItemReader {
    pub fn item(&mut self, encoded: Encoded<'_>, depth: usize) -> Result<Item, Unconvertible> {
        self.count += 1;
        if depth > MAX_DEPTH || self.count > Neutral::MAX_ITEMS {
            return Err(Unconvertible::Because(format!(
                "its body has over {} values, or they are nested over {MAX_DEPTH} deep",
                Neutral::MAX_ITEMS
            )));
        }
        Ok(match encoded.value()? {
            Value::Described(_, inner) => self.item(inner, depth + 1)?,
            Value::List(items) => Item::List(self.list(items, depth + 1)?),
            Value::Map(items) => {
                let mut items = self.list(items, depth + 1)?.into_iter();
                let entries = std::iter::from_fn(|| Some((items.next()?, items.next()?)));
                let named = entries.map(|(key, value)| Ok((key_text(key)?, value)));
                Item::Map(named.collect::<Result<_, Unconvertible>>()?)
            }
            _ => Item::Value(scalar(encoded).unwrap_or(Jms::Null)),
        })
    }

    fn list(&mut self, items: Items<'_>, depth: usize) -> Result<Vec<Item>, Unconvertible> {
        items.map(|item| self.item(item?, depth)).collect()
    }
}

fn key_text(key: Item) -> Result<String, Unconvertible> {
    match key {
        Item::Value(Jms::Text(text)) => Ok(text),
        Item::Value(Jms::Bool(it)) => Ok(it.to_string()),
        Item::Value(value) if let Some(number) = value.as_integer() => Ok(number.to_string()),
        _ => Err(Unconvertible::Because("a map has a key that is no text or whole number".into())),
    }
}

impl From<DecodeError> for Unconvertible {
    fn from(cause: DecodeError) -> Self {
        Self::Because(format!("it is malformed: {cause}"))
    }
}

pub(crate) fn put_value(out: &mut Vec<u8>, value: &Jms) {
    let mut put = |code: u8, bytes: &[u8]| {
        out.push(code);
        out.extend_from_slice(bytes);
    };
    match value {
        Jms::Null => put(code::NULL, &[]),
        Jms::Byte(it) => put(code::BYTE, &it.to_be_bytes()),
        Jms::Short(it) => put(code::SHORT, &it.to_be_bytes()),
        Jms::Int(it) => put(code::INT, &it.to_be_bytes()),
        Jms::Long(it) => put(code::LONG, &it.to_be_bytes()),
        Jms::Float(it) => put(code::FLOAT, &it.to_be_bytes()),
        Jms::Double(it) => put(code::DOUBLE, &it.to_be_bytes()),
        Jms::Char(it) => put(code::CHAR, &u32::from(*it).to_be_bytes()),
        Jms::Bool(it) => it.write(out),
        Jms::Text(it) => it.as_str().write(out),
        Jms::Bytes(it) => Binary(it).write(out),
    }
}

pub(crate) fn put_timestamp(out: &mut Vec<u8>, time: Option<Timestamp>) {
    out.push(if time.is_some() { code::TIMESTAMP } else { code::NULL });
    time.iter().for_each(|time| out.put_u64(time.unix_ms()));
}

pub(super) fn put_list(out: &mut Vec<u8>, items: &[Item]) {
    let mut list = Compound::new(out, code::LIST_8);
    items.iter().for_each(|item| list.put_with(|out| put_item(out, item)));
    list.end();
}

pub(super) fn put_map(out: &mut Vec<u8>, entries: &[(String, Item)]) {
    let mut map = Compound::new(out, code::MAP_8);
    for (key, item) in entries {
        map.put(&key.as_str());
        map.put_with(|out| put_item(out, item));
    }
    map.end();
}

fn put_item(out: &mut Vec<u8>, item: &Item) {
    match item {
        Item::Value(value) => put_value(out, value),
        Item::List(items) => put_list(out, items),
        Item::Map(entries) => put_map(out, entries),
    }
}
