//! Which JMS body a message's sections are.

use bytes::Bytes;
use ferrymq_message::{Body, Item, Message, Unconvertible};

use super::values::ItemReader;
use super::{BODY_KIND, JAVA_OBJECT, body_kind};
use crate::codec::descriptor::{FOOTER, SEQUENCE};
use crate::codec::{Encoded, Properties};
use crate::sections::{Content, Head};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Charset {
    Utf8,
    Latin1,
    Utf16 { is_little_endian: bool },
}

/// What binary content is meant as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Meaning {
    Bytes,
    Object,
    Text(Charset),
}

pub(super) const UTF_8: Meaning = Meaning::Text(Charset::Utf8);

/// With the footer, which is null if there is none.
pub(super) fn read<'a>(
    message: &'a Message,
    head: &Head<'a>,
    properties: &Properties<'_>,
) -> Result<(Body, Encoded<'a>), Unconvertible> {
    let kind = head.annotations.value.get(BODY_KIND).and_then(Encoded::integer);
    let meaning = meaning(kind, &properties.content_type.text().unwrap_or_default());
    if let Some(blob) = &message.blob {
        let is_all =
            head.lead.is_some_and(|it| !it.is_text && it.content_bytes as u64 == blob.size_bytes());
        return match is_all && meaning == Meaning::Bytes {
            true => Ok((Body::Large(blob.clone()), Encoded::default())),
            false => Err(Unconvertible::BodyNeeded),
        };
    }

    let (mut footer, mut reader) = (Encoded::default(), ItemReader::default());
    let (mut binaries, mut items, mut is_sequence) = (Vec::new(), Vec::new(), false);
    for section in head.tail(&message.body) {
        match section? {
            (FOOTER, Content::Other(map)) => footer = map,
            (_, Content::Other(value)) if value.is_null() => {}
            (_, Content::Binary(bytes)) => binaries.push(bytes),
            (_, Content::Text(text)) => {
                let text = String::from_utf8_lossy(text).into_owned();
                items.push(Item::Value(ferrymq_message::Value::Text(text)));
            }
            (descriptor, Content::Other(value)) => match reader.item(value, 0)? {
                Item::List(more) if descriptor == SEQUENCE => {
                    items.extend(more);
                    is_sequence = true;
                }
                item => items.push(item),
            },
        }
        if !binaries.is_empty() && !items.is_empty() {
            return Err(Unconvertible::Because("its body mixes kinds of sections".into()));
        }
    }
    let body = match &binaries[..] {
        [] if is_sequence || items.len() > 1 => Body::Stream(items),
        [] => items.pop().map_or_else(|| without_content(kind, meaning, message), of_value),
        [only] => of_binary(message.body.slice_ref(only), meaning),
        several => of_binary(several.concat().into(), meaning),
    };
    Ok((body, footer))
}

fn of_value(item: Item) -> Body {
    match item {
        Item::Value(ferrymq_message::Value::Text(text)) => Body::Text(text),
        Item::Map(entries) => Body::Map(entries),
        Item::List(items) => Body::Stream(items),
        single => Body::Stream(vec![single]),
    }
}

fn without_content(kind: Option<i64>, meaning: Meaning, message: &Message) -> Body {
    match (kind, meaning) {
        (Some(body_kind::NONE), _) => Body::Empty,
        (Some(body_kind::MAP), _) => Body::Map(Vec::new()),
        (Some(body_kind::STREAM), _) => Body::Stream(Vec::new()),
        (_, Meaning::Object) => Body::Object(Bytes::new()),
        (_, Meaning::Text(_)) => Body::NoText,
        // An amqp-value of null.
        (None, _) if !message.body.is_empty() => Body::NoText,
        _ => Body::Bytes(Bytes::new()),
    }
}

/// What is not text in its charset stays bytes.
fn of_binary(bytes: Bytes, meaning: Meaning) -> Body {
    let text = match meaning {
        Meaning::Object => return Body::Object(bytes),
        Meaning::Bytes => None,
        Meaning::Text(Charset::Utf8) => str::from_utf8(&bytes).ok().map(str::to_owned),
        Meaning::Text(Charset::Latin1) => Some(bytes.iter().copied().map(char::from).collect()),
        Meaning::Text(Charset::Utf16 { is_little_endian }) => utf16(&bytes, is_little_endian),
    };
    text.map_or(Body::Bytes(bytes), Body::Text)
}

fn utf16(bytes: &[u8], is_little_endian: bool) -> Option<String> {
    let (bytes, is_little_endian) = match bytes {
        [0xff, 0xfe, rest @ ..] => (rest, true),
        [0xfe, 0xff, rest @ ..] => (rest, false),
        _ => (bytes, is_little_endian),
    };
    let (pairs, []) = bytes.as_chunks::<2>() else { return None };
    let unit = if is_little_endian { u16::from_le_bytes } else { u16::from_be_bytes };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}

pub(super) fn meaning(kind: Option<i64>, content_type: &str) -> Meaning {
    let content_type = content_type.to_ascii_lowercase();
    let mut parts = content_type.split(';').map(str::trim);
    let media_type = parts.next().unwrap_or_default();
    let charset = parts.find_map(|it| it.strip_prefix("charset=")).map(|it| it.trim_matches('"'));
    let text = match charset {
        None | Some("utf-8" | "utf8" | "us-ascii") => Meaning::Text(Charset::Utf8),
        Some("iso-8859-1" | "latin1") => Meaning::Text(Charset::Latin1),
        Some(name @ ("utf-16" | "utf-16be" | "utf-16le")) => {
            Meaning::Text(Charset::Utf16 { is_little_endian: name.ends_with("le") })
        }
        Some(_) => Meaning::Bytes,
    };
    match kind {
        Some(body_kind::BYTES) => Meaning::Bytes,
        Some(body_kind::TEXT) => text,
        _ if media_type == JAVA_OBJECT => Meaning::Object,
        _ if is_textual(media_type) => text,
        _ => Meaning::Bytes,
    }
}

fn is_textual(media_type: &str) -> bool {
    let is_structured = |subtype: &str| {
        ["xml", "xml-dtd", "json", "javascript", "ecmascript"].contains(&subtype)
            || subtype.ends_with("+xml")
            || subtype.ends_with("+json")
    };
    media_type.starts_with("text/")
        || media_type.strip_prefix("application/").is_some_and(is_structured)
}
