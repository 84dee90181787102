//! Values on the wire: a tag, then the payload. A map is an `i32` count and then, for each entry,
//! a name with a `u16` length and a value. A stream body is values back to back.
//!
//! Java reads the strings in a map as standard UTF-8, but its names, and the strings of a stream,
//! as modified UTF-8. It writes all of them as modified UTF-8.

use std::collections::BTreeMap;

use bytes::{BufMut, Bytes};
use ferrymq_openwire::codec::primitive_map::{
    self, BOOL, BYTE, BYTES, CHAR, DOUBLE, FLOAT, INT, LIST, LONG, LONG_STRING, MAP, MAX_DEPTH,
    MAX_SHORT_STRING_BYTES, NULL, SHORT, STRING,
};
use simd_cesu8::mutf8;

use super::Value;

/// A value of one byte on the wire takes some forty in memory.
const MAX_VALUES: usize = 1 << 20;

/// An error is a clause that says what is wrong.
pub(super) type Outcome<T> = Result<T, String>;

pub(super) fn encode_map(map: &BTreeMap<String, Value>) -> Outcome<Vec<u8>> {
    let mut writer = Writer { output: Vec::with_capacity(128), is_stream: false };
    writer.map(map, 0).map(|()| writer.output)
}

pub(super) fn encode_stream(values: &[Value]) -> Outcome<Vec<u8>> {
    let mut writer = Writer { output: Vec::new(), is_stream: true };
    values.iter().try_for_each(|value| writer.value(value, 0)).map(|()| writer.output)
}

pub(super) fn decode_map(input: &[u8]) -> Outcome<BTreeMap<String, Value>> {
    if input.is_empty() { Ok(BTreeMap::new()) } else { Reader { input, count: 0 }.map(0) }
}

pub(super) fn decode_stream(input: &[u8]) -> Outcome<Vec<Value>> {
    let (mut reader, mut values) = (Reader { input, count: 0 }, Vec::new());
    while !reader.input.is_empty() {
        values.push(reader.value(0)?);
    }
    Ok(values)
}

/// A text body: an `i32` length and modified UTF-8.
pub(super) fn encode_text(text: &str) -> Vec<u8> {
    let text = mutf8::encode(text);
    [&(text.len() as u32).to_be_bytes(), &*text].concat()
}

pub(super) fn decode_text(input: &[u8]) -> Outcome<String> {
    Reader { input, count: 0 }.long_run().map(decode_string)
}

fn decode_string(bytes: &[u8]) -> String {
    primitive_map::decode_string(bytes).into_owned()
}

fn too_deep() -> String {
    format!("maps and lists are nested more than {MAX_DEPTH} deep")
}

struct Writer {
    output: Vec<u8>,
    is_stream: bool,
}

impl Writer {
    fn map(&mut self, map: &BTreeMap<String, Value>, depth: u8) -> Outcome<()> {
        self.output.put_u32(map.len() as u32);
        for (name, value) in map {
            let name = mutf8::encode(name);
            let Ok(length @ 1..) = u16::try_from(name.len()) else {
                return Err(format!("a name is empty, or longer than {} bytes", u16::MAX));
            };
            self.output.put_u16(length);
            self.output.put_slice(&name);
            self.value(value, depth)?;
        }
        Ok(())
    }

    fn value(&mut self, value: &Value, depth: u8) -> Outcome<()> {
        match value {
            Value::Null => self.put(NULL, &[]),
            Value::Bool(value) => self.put(BOOL, &[u8::from(*value)]),
            Value::Byte(value) => self.put(BYTE, &value.to_be_bytes()),
            Value::Short(value) => self.put(SHORT, &value.to_be_bytes()),
            Value::Int(value) => self.put(INT, &value.to_be_bytes()),
            Value::Long(value) => self.put(LONG, &value.to_be_bytes()),
            Value::Float(value) => self.put(FLOAT, &value.to_be_bytes()),
            Value::Double(value) => self.put(DOUBLE, &value.to_be_bytes()),
            Value::Char(value) => match u16::try_from(*value) {
                Ok(unit) => self.put(CHAR, &unit.to_be_bytes()),
                Err(_) => return Err(format!("{value:?} does not fit a Java char; use a string")),
            },
            Value::String(text) => {
                let text =
                    if self.is_stream { mutf8::encode(text) } else { text.as_bytes().into() };
                match text.len() {
                    ..=MAX_SHORT_STRING_BYTES => {
                        self.put(STRING, &(text.len() as u16).to_be_bytes())
                    }
                    length => self.put(LONG_STRING, &(length as u32).to_be_bytes()),
                }
                self.output.put_slice(&text);
            }
            Value::Bytes(bytes) => {
                self.put(BYTES, &(bytes.len() as u32).to_be_bytes());
                self.output.put_slice(bytes);
            }
            Value::Map(_) | Value::List(_) if self.is_stream => {
                return Err("a stream body cannot hold a map or a list; use a map body".into());
            }
            Value::Map(_) | Value::List(_) if depth == MAX_DEPTH => return Err(too_deep()),
            Value::Map(map) => {
                self.put(MAP, &[]);
                self.map(map, depth + 1)?;
            }
            Value::List(list) => {
                self.put(LIST, &(list.len() as u32).to_be_bytes());
                list.iter().try_for_each(|value| self.value(value, depth + 1))?;
            }
        }
        Ok(())
    }

    fn put(&mut self, tag: u8, payload: &[u8]) {
        self.output.push(tag);
        self.output.put_slice(payload);
    }
}

/// Each value takes at least a byte, so a false count ends with the input.
struct Reader<'a> {
    input: &'a [u8],
    count: usize,
}

impl<'a> Reader<'a> {
    fn map(&mut self, depth: u8) -> Outcome<BTreeMap<String, Value>> {
        let mut map = BTreeMap::new();
        for _ in 0..i32::from_be_bytes(self.fixed()?) {
            map.insert(decode_string(self.short_run()?), self.value(depth)?);
        }
        Ok(map)
    }

    fn value(&mut self, depth: u8) -> Outcome<Value> {
        self.count += 1;
        if self.count > MAX_VALUES {
            return Err(format!("it has more than {MAX_VALUES} values"));
        }
        let [tag] = self.fixed()?;
        Ok(match tag {
            NULL => Value::Null,
            BOOL => Value::Bool(self.fixed()? != [0]),
            BYTE => Value::Byte(i8::from_be_bytes(self.fixed()?)),
            SHORT => Value::Short(i16::from_be_bytes(self.fixed()?)),
            INT => Value::Int(i32::from_be_bytes(self.fixed()?)),
            LONG => Value::Long(i64::from_be_bytes(self.fixed()?)),
            FLOAT => Value::Float(f32::from_be_bytes(self.fixed()?)),
            DOUBLE => Value::Double(f64::from_be_bytes(self.fixed()?)),
            CHAR => {
                let unit = u16::from_be_bytes(self.fixed()?);
                Value::Char(char::from_u32(unit.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
            }
            STRING => Value::String(decode_string(self.short_run()?)),
            LONG_STRING => Value::String(decode_string(self.long_run()?)),
            BYTES => Value::Bytes(Bytes::copy_from_slice(self.long_run()?)),
            MAP | LIST if depth == MAX_DEPTH => return Err(too_deep()),
            MAP => Value::Map(self.map(depth + 1)?),
            LIST => {
                let count = i32::from_be_bytes(self.fixed()?);
                Value::List((0..count).map(|_| self.value(depth + 1)).collect::<Outcome<_>>()?)
            }
            _ => return Err(format!("a value has the unknown tag {tag}")),
        })
    }

    fn short_run(&mut self) -> Outcome<&'a [u8]> {
        let length = u16::from_be_bytes(self.fixed()?);
        self.take(length.into())
    }

    fn long_run(&mut self) -> Outcome<&'a [u8]> {
        let length = u32::from_be_bytes(self.fixed()?);
        self.take(length as usize)
    }

    fn fixed<const N: usize>(&mut self) -> Outcome<[u8; N]> {
        let mut bytes = [0; N];
        bytes.copy_from_slice(self.take(N)?);
        Ok(bytes)
    }

    fn take(&mut self, length: usize) -> Outcome<&'a [u8]> {
        self.input.split_off(..length).ok_or_else(|| "a value runs past the end".to_owned())
    }
}
