//! Values cross the boundary as text, with a number for their type, so a module needs no codec.

use std::borrow::Cow;
use std::str::FromStr;

use ferrymq_plugin::{Body, Value};
use serde_json::{Value as Json, json};

const NULL: u32 = 0;
pub(crate) const STRING: u32 = 1;
pub(crate) const BYTES: u32 = 2;
const BOOLEAN: u32 = 3;
const BYTE: u32 = 4;
const SHORT: u32 = 5;
const INT: u32 = 6;
const LONG: u32 = 7;
const FLOAT: u32 = 8;
const DOUBLE: u32 = 9;
const CHAR: u32 = 10;

pub(crate) fn type_of(value: &Value) -> u32 {
    match value {
        Value::String(_) => STRING,
        Value::Bytes(_) => BYTES,
        Value::Bool(_) => BOOLEAN,
        Value::Byte(_) => BYTE,
        Value::Short(_) => SHORT,
        Value::Int(_) => INT,
        Value::Long(_) => LONG,
        Value::Float(_) => FLOAT,
        Value::Double(_) => DOUBLE,
        Value::Char(_) => CHAR,
        _ => NULL,
    }
}

pub(crate) fn spell(value: &Value) -> Cow<'_, [u8]> {
    let text = match value {
        Value::String(text) => return text.as_bytes().into(),
        Value::Bytes(bytes) => return bytes.into(),
        Value::Bool(it) => it.to_string(),
        Value::Float(it) => format!("{it:?}"),
        Value::Double(it) => format!("{it:?}"),
        Value::Char(it) => it.to_string(),
        other => other.to_integer().map(|it| it.to_string()).unwrap_or_default(),
    };
    text.into_bytes().into()
}

pub(crate) fn parse(kind: u32, bytes: &[u8]) -> Result<Value, String> {
    let text = || utf8(bytes);
    Ok(match kind {
        NULL => Value::Null,
        STRING => text()?.into(),
        BYTES => bytes.into(),
        BOOLEAN => Value::Bool(read(text()?)?),
        BYTE => Value::Byte(read(text()?)?),
        SHORT => Value::Short(read(text()?)?),
        INT => Value::Int(read(text()?)?),
        LONG => Value::Long(read(text()?)?),
        FLOAT => Value::Float(read(text()?)?),
        DOUBLE => Value::Double(read(text()?)?),
        CHAR => Value::Char(read(text()?)?),
        _ => return Err(format!("{kind} is no type; pass one from {NULL} to {CHAR}")),
    })
}

/// The error leaves out the text, which may be a secret.
pub(crate) fn read<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse()
        .map_err(|_| format!("the value is no {}; spell it as one", std::any::type_name::<T>()))
}

pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, &'static str> {
    str::from_utf8(bytes).map_err(|_| "a text is not UTF-8; encode it so")
}

pub(crate) fn body_type(body: &Body) -> &'static str {
    match body {
        Body::Empty => "empty",
        Body::Text(_) => "text",
        Body::Bytes(_) => "bytes",
        Body::Map(_) => "map",
        Body::Stream(_) => "stream",
        Body::Object(_) => "object",
        _ => "unreadable",
    }
}

/// `spelled` keeps the JSON of a map or a stream.
pub(crate) fn spell_body<'a>(body: &'a Body, spelled: &'a mut Option<Vec<u8>>) -> Option<&'a [u8]> {
    match body {
        Body::Empty => Some(&[]),
        Body::Text(text) => Some(text.as_bytes()),
        Body::Bytes(bytes) | Body::Object(bytes) => Some(bytes),
        Body::Map(entries) => {
            Some(spelled.get_or_insert_with(|| object(entries).to_string().into()))
        }
        Body::Stream(items) => Some(spelled.get_or_insert_with(|| array(items).to_string().into())),
        _ => None,
    }
}

fn object(entries: &[(String, Value)]) -> Json {
    entries.iter().map(|(name, value)| (name, to_json(value))).collect()
}

fn array(items: &[Value]) -> Json {
    items.iter().map(to_json).collect()
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Map(entries) => object(entries),
        Value::List(items) => array(items),
        Value::String(it) => json!(it),
        // As numbers in a tree, each byte would take 32.
        Value::Bytes(bytes) => {
            let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
            String::from_iter(digits.filter_map(|it| char::from_digit(it.into(), 16))).into()
        }
        Value::Bool(it) => json!(it),
        Value::Float(it) => json!(it),
        Value::Double(it) => json!(it),
        Value::Char(it) => json!(it),
        other => json!(other.to_integer()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_its_number_and_its_spelling() {
        let cases: [(Value, &[u8]); 11] = [
            (Value::Null, b""),
            ("é".into(), "é".as_bytes()),
            (vec![255_u8].into(), &[255]),
            (true.into(), b"true"),
            (i8::MIN.into(), b"-128"),
            (300_i16.into(), b"300"),
            (70_000.into(), b"70000"),
            (i64::MAX.into(), b"9223372036854775807"),
            (0.1_f32.into(), b"0.1"),
            (1e300.into(), b"1e300"),
            ('x'.into(), b"x"),
        ];
        for (number, (value, spelling)) in (0..).zip(cases) {
            assert_eq!((type_of(&value), &*spell(&value)), (number, spelling));
            assert_eq!(parse(number, spelling), Ok(value));
        }
    }

    #[test]
    fn a_map_is_json_and_an_unreadable_body_is_absent() {
        let list = Value::List(vec![Value::Null, 1.5.into(), vec![10_u8, 255].into()]);
        let map = Body::Map(vec![("a\"".into(), 7.into()), ("b".into(), list)]);
        assert_eq!(spell_body(&map, &mut None), Some(&br#"{"a\"":7,"b":[null,1.5,"0aff"]}"#[..]));
        assert_eq!(spell_body(&Body::Unreadable, &mut None), None);
    }
}
