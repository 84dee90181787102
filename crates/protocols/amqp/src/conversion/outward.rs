//! From the neutral form to an AMQP message.

use bytes::Bytes;
use ferrymq_message::{Body, Neutral, Target, Value as Jms};

use super::values::{put_list, put_map, put_timestamp, put_value};
use super::*;
use crate::address::Place;
use crate::codec::descriptor::*;
use crate::codec::{Binary, Compound, Field, Header, Symbol, code, put_descriptor, put_sized};
use crate::restamping::time_to_live;

/// How Java serialises null.
const JAVA_NULL: &[u8] = b"\xac\xed\0\x05\x70";

/// All that comes before the body's content, and the rest. For a [`Body::Large`] that is its blob.
pub(crate) fn from_neutral(
    neutral: &Neutral,
    delivery_count: u32,
    now_ms: u64,
) -> (Vec<u8>, Bytes) {
    let mut out = Vec::with_capacity(256);
    let header = Header {
        durable: neutral.header.durable,
        priority: Some(neutral.header.priority.level()),
        ttl: neutral.header.expires_at.and_then(|at| time_to_live(at, now_ms)),
        first_acquirer: false,
        delivery_count: (delivery_count > 0).then_some(delivery_count),
    };
    header.write(&mut out);
    put_annotations(&mut out, neutral);
    put_properties(&mut out, neutral);
    put_application_properties(&mut out, neutral);

    let mut lead = |descriptor: u64, narrow: u8, content_bytes: usize| {
        put_descriptor(&mut out, descriptor);
        put_sized(&mut out, narrow, content_bytes);
    };
    let value = |write: &dyn Fn(&mut Vec<u8>)| {
        let mut section = Vec::new();
        put_descriptor(&mut section, VALUE);
        write(&mut section);
        Bytes::from(section)
    };
    let rest = match &neutral.body {
        Body::Text(text) => {
            lead(VALUE, code::STRING_8, text.len());
            Bytes::copy_from_slice(text.as_bytes())
        }
        Body::Object(bytes) if bytes.is_empty() => {
            lead(DATA, code::BINARY_8, JAVA_NULL.len());
            Bytes::from_static(JAVA_NULL)
        }
        Body::Bytes(bytes) | Body::Object(bytes) => {
            lead(DATA, code::BINARY_8, bytes.len());
            bytes.clone()
        }
        Body::Large(blob) => {
            lead(DATA, code::BINARY_8, blob.size_bytes() as usize);
            Bytes::new()
        }
        Body::Empty | Body::NoText => value(&|out| out.push(code::NULL)),
        Body::Map(entries) => value(&|out| put_map(out, entries)),
        Body::Stream(items) => value(&|out| put_list(out, items)),
    };
    (out, rest)
}

fn put_annotations(out: &mut Vec<u8>, neutral: &Neutral) {
    let body = match neutral.body {
        Body::Empty => body_kind::NONE,
        Body::Object(_) => body_kind::OBJECT,
        Body::Map(_) => body_kind::MAP,
        Body::Bytes(_) | Body::Large(_) => body_kind::BYTES,
        Body::Stream(_) => body_kind::STREAM,
        Body::Text(_) | Body::NoText => body_kind::TEXT,
    };
    let kind = |target: &Option<Target>| target.as_ref().map(|it| Place::from(it).kind as i8);
    let own = [
        (BODY_KIND, Some(body as i8)),
        (DESTINATION_KIND, kind(&neutral.destination)),
        (REPLY_TO_KIND, kind(&neutral.reply_to)),
    ];
    put_descriptor(out, MESSAGE_ANNOTATIONS);
    let mut map = Compound::new(out, code::MAP_8);
    let mut put = |name: &str, value: &Jms| {
        map.put(&Symbol(name));
        map.put_with(|out| put_value(out, value));
    };
    for (name, value) in own {
        value.into_iter().for_each(|value| put(name, &Jms::Byte(value)));
    }
    for (name, value) in &neutral.properties {
        let name = annotation_name(name).filter(|name| own.iter().all(|(it, _)| it != name));
        name.into_iter().for_each(|name| put(name, value));
    }
    map.end();
}

/// A symbol is ASCII.
fn annotation_name(property: &str) -> Option<&str> {
    property.strip_prefix(ANNOTATION_PREFIX).filter(|name| name.is_ascii())
}

fn put_properties(out: &mut Vec<u8>, neutral: &Neutral) {
    let text = |wanted: &str| match neutral.properties.iter().find(|(name, _)| name == wanted) {
        Some((_, Jms::Text(text))) => Some(text.as_str()),
        _ => None,
    };
    let symbol = |wanted: &str| text(wanted).filter(|it| it.is_ascii()).map(Symbol);
    let address = |target: &Option<Target>| target.as_ref().map(|it| Place::from(it).address());
    let put_id = |out: &mut Vec<u8>, id: Option<&str>| match id.filter(|it| !it.is_empty()) {
        Some(id) => ids::put_id(out, id),
        None => out.push(code::NULL),
    };
    let of_object = matches!(neutral.body, Body::Object(_)).then_some(Symbol(JAVA_OBJECT));

    put_descriptor(out, PROPERTIES);
    let mut list = Compound::new(out, code::LIST_8);
    list.put_with(|out| put_id(out, Some(neutral.shown_id())));
    list.put(&neutral.user.as_ref().map(|name| Binary(name.as_bytes())));
    list.put(&address(&neutral.destination).as_deref());
    list.put(&neutral.type_name.as_deref());
    list.put(&address(&neutral.reply_to).as_deref());
    list.put_with(|out| put_id(out, neutral.correlation_id.as_deref()));
    list.put(&of_object.or_else(|| symbol(CONTENT_TYPE)));
    list.put(&symbol(CONTENT_ENCODING));
    list.put_with(|out| put_timestamp(out, neutral.header.expires_at));
    list.put_with(|out| put_timestamp(out, neutral.timestamp));
    list.put(&neutral.group.as_deref());
    list.put(&(neutral.group_sequence != 0).then_some(neutral.group_sequence as u32));
    list.put(&text(REPLY_TO_GROUP));
    list.end_fields();
}

fn put_application_properties(out: &mut Vec<u8>, neutral: &Neutral) {
    let has_moved = |name: &str| {
        annotation_name(name).is_some()
            || [CONTENT_TYPE, CONTENT_ENCODING, REPLY_TO_GROUP].contains(&name)
    };
    let mut properties = neutral.properties.iter().filter(|(name, _)| !has_moved(name)).peekable();
    if properties.peek().is_some() {
        put_descriptor(out, APPLICATION_PROPERTIES);
        let mut map = Compound::new(out, code::MAP_8);
        for (name, value) in properties {
            map.put(&name.as_str());
            map.put_with(|out| put_value(out, value));
        }
        map.end();
    }
}
