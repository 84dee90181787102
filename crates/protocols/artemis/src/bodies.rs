//! The body of each type of message. Only a conversion or an XPath selector looks into one.

use std::io::Read;

use bytes::Bytes;
use ferrymq_message::{Body, Item, Message, Neutral, Unconvertible, Value};
use flate2::read::ZlibDecoder;

use crate::codec::properties::{self, Raw, TEXT_TAG};
use crate::codec::{Malformed, Reader, Writer};
use crate::keys;

pub const PLAIN: i8 = 0;
const OBJECT: i8 = 2;
pub const TEXT: i8 = 3;
pub const BYTES: i8 = 4;
const MAP: i8 = 5;
const STREAM: i8 = 6;

pub const NO_TEXT: Bytes = Bytes::from_static(&[0]);
const TOO_MANY: Malformed = Malformed("it has more than 1,048,576 values");
const NESTED: &str = "Core has no maps or lists inside a body";

/// It inflates to no more than `max_bytes`.
pub fn read(body_type: i8, message: &Message, max_bytes: usize) -> Result<Body, Unconvertible> {
    let is_compressed =
        properties::find(&message.properties, keys::COMPRESSED) == Some(Raw::Bool(true));
    let content = match &message.blob {
        Some(blob) if !is_compressed && !matches!(body_type, OBJECT | TEXT | MAP | STREAM) => {
            return Ok(Body::Large(blob.clone()));
        }
        Some(_) => return Err(Unconvertible::BodyNeeded),
        None if is_compressed && !message.body.is_empty() => inflate(&message.body, max_bytes)?,
        None => message.body.clone(),
    };
    decode(body_type, content)
        .map_err(|cause| Unconvertible::Because(format!("its body is malformed: {cause}")))
}

fn inflate(compressed: &[u8], max_bytes: usize) -> Result<Bytes, Unconvertible> {
    let mut plain = Vec::new();
    match ZlibDecoder::new(compressed).take(max_bytes as u64 + 1).read_to_end(&mut plain) {
        Ok(length) if length <= max_bytes => Ok(plain.into()),
        _ => Err(Unconvertible::Because(format!(
            "its compressed body is damaged, or inflates to over {max_bytes} bytes"
        ))),
    }
}

fn decode(body_type: i8, content: Bytes) -> Result<Body, Malformed> {
    let mut reader = Reader::new(&content);
    Ok(match body_type {
        PLAIN if content.is_empty() => Body::Empty,
        TEXT if content.is_empty() => Body::NoText,
        MAP if content.is_empty() => Body::Map(Vec::new()),
        OBJECT if content.is_empty() => Body::Object(content),
        TEXT => reader.nullable(Reader::name)?.map_or(Body::NoText, Body::Text),
        OBJECT => Body::Object(content.slice_ref(reader.bytes()?)),
        MAP => {
            let mut count = 0;
            let entries = properties::scan(&mut reader, |_, _| count += 1)?;
            if count > Neutral::MAX_ITEMS {
                return Err(TOO_MANY);
            }
            let entries = properties::entries(entries);
            Body::Map(
                entries.map(|(key, it, _)| (key.decode(), Item::Value(it.to_value()))).collect(),
            )
        }
        STREAM => {
            let mut items = Vec::new();
            while let Ok(tag) = reader.i8() {
                if items.len() == Neutral::MAX_ITEMS {
                    return Err(TOO_MANY);
                }
                items.push(Item::Value(match tag {
                    TEXT_TAG => reader.nullable(Reader::string)?.map_or(Value::Null, Value::Text),
                    _ => Raw::read(tag, &mut reader)?.to_value(),
                }));
            }
            Body::Stream(items)
        }
        _ => Body::Bytes(content),
    })
}

/// With its type. A [`Body::Large`] has no bytes here. An error says why Core cannot carry it.
pub fn write(body: &Body) -> Result<(i8, Bytes), &'static str> {
    fn value(item: &Item) -> Result<&Value, &'static str> {
        if let Item::Value(value) = item { Ok(value) } else { Err(NESTED) }
    }
    let mut writer = Writer::default();
    let body_type = match body {
        Body::Empty => PLAIN,
        Body::NoText => return Ok((TEXT, NO_TEXT)),
        Body::Large(_) => BYTES,
        Body::Bytes(bytes) => return Ok((BYTES, bytes.clone())),
        Body::Text(text) => return Ok((TEXT, write_text(text))),
        Body::Object(bytes) if bytes.is_empty() => OBJECT,
        Body::Object(bytes) => {
            writer.bytes(bytes);
            OBJECT
        }
        Body::Map(entries) => {
            let entries = entries.iter().map(|(key, item)| Ok((key.as_str(), value(item)?)));
            writer.0 = properties::encode(entries.collect::<Result<Vec<_>, &str>>()?);
            MAP
        }
        Body::Stream(items) => {
            for item in items {
                match value(item)? {
                    Value::Null => _ = writer.i8(TEXT_TAG).null(),
                    Value::Text(text) => _ = writer.i8(TEXT_TAG).bool(true).string(text),
                    other => properties::write(&mut writer, other),
                }
            }
            STREAM
        }
    };
    Ok((body_type, writer.0.into()))
}

pub fn write_text(text: &str) -> Bytes {
    let mut writer = Writer::default();
    writer.bool(true).name(text);
    writer.0.into()
}
