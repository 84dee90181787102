//! A page of messages as Artemis's client reads it: each is a `CompositeData`, serialised, in Base64.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_broker::Glimpse;
use ferrymq_message::{Body, Value};
use serde_json::{Value as Json, json};

use super::open_data::{self, Datum, RECORD_INTERFACE, class_of};
use crate::bodies;
use crate::codec::properties;
use crate::conversion::{from_neutral, unix_ms};
use crate::envelope::{Envelope, FORMAT};

const TYPE_NAME: &str = "org.apache.activemq.artemis.api.core.Message";
/// Each property takes some hundred bytes in a table, however few it has in its message.
const MAX_PROPERTIES: usize = 256;
const TABLES: [(&str, &str); 8] = [
    ("StringProperties", "java.lang.String"),
    ("BooleanProperties", "java.lang.Boolean"),
    ("ByteProperties", "java.lang.Byte"),
    ("ShortProperties", "java.lang.Short"),
    ("IntProperties", "java.lang.Integer"),
    ("LongProperties", "java.lang.Long"),
    ("FloatProperties", "java.lang.Float"),
    ("DoubleProperties", "java.lang.Double"),
];

pub(super) fn page(glimpses: &[Glimpse]) -> Json {
    let encode = |it| BASE64_STANDARD.encode(open_data::serialize(TYPE_NAME, items(it)));
    json!({ RECORD_INTERFACE: glimpses.iter().map(encode).collect::<Json>() })
}

/// The same records as Jolokia shows them.
pub(super) fn plain_page(glimpses: &[Glimpse]) -> Json {
    let plain = |(name, datum)| match datum {
        Datum::Simple(value) => (name, plain_value(&value)),
        Datum::Table(_, rows) if rows.is_empty() => (name, Json::Null),
        Datum::Table(_, rows) => {
            (name, rows.iter().map(|it| (&it.0, plain_value(&it.1))).collect())
        }
    };
    glimpses.iter().map(|it| items(it).into_iter().map(plain).collect::<Json>()).collect()
}

fn plain_value(value: &Value) -> Json {
    match value {
        Value::Bytes(bytes) => bytes.iter().map(|it| it.cast_signed()).collect(),
        Value::Text(text) => text.as_str().into(),
        // Java prints any other as JSON has it, but for what is no finite number.
        other => serde_json::from_str(&other.spell(|_| String::new())).unwrap_or_default(),
    }
}

/// A message of another protocol is shown as a Core consumer would get it.
fn items(glimpse: &Glimpse) -> Vec<(&'static str, Datum)> {
    let (message, converted) = (&glimpse.message, from_neutral(&glimpse.message).ok());
    let own = Some(&glimpse.stored).filter(|it| it.format == FORMAT);
    let envelope = own.or(converted.as_ref()).and_then(Envelope::of).unwrap_or_default();
    let all = converted.iter().flat_map(|it| properties::entries(&it.properties));
    let properties: BTreeMap<_, _> =
        all.take(MAX_PROPERTIES).map(|(name, it, _)| (name.decode(), it.to_value())).collect();
    let is_large = glimpse.is_large || envelope.is_large;
    let text = |text: &str| Value::Text(text.to_owned());
    let body = match (envelope.body_type, &message.body) {
        (bodies::TEXT, _) if is_large => ("text", text("[large message]")),
        (bodies::TEXT, Body::Text(it)) => ("text", shortened(it, glimpse.cut_length)),
        (bodies::TEXT, _) => ("text", Value::Null),
        (_, Body::Bytes(it) | Body::Object(it)) if !is_large => {
            ("BodyPreview", Value::Bytes(it.clone()))
        }
        _ => ("BodyPreview", Value::Bytes(Default::default())),
    };
    let simple = [
        body,
        ("type", Value::Byte(envelope.body_type)),
        ("address", text(message.destination.as_ref().map_or("", |it| &it.destination.address))),
        ("messageID", Value::Text(glimpse.id.0.to_string())),
        ("protocol", text("CORE")),
        ("userID", text(if envelope.shows_id { message.shown_id() } else { "" })),
        ("durable", Value::Bool(message.header.durable)),
        ("expiration", Value::Long(unix_ms(message.header.expires_at))),
        ("priority", Value::Byte(envelope.priority)),
        ("redelivered", Value::Bool(glimpse.delivery_count > 0)),
        ("timestamp", Value::Long(unix_ms(message.timestamp))),
        ("largeMessage", Value::Bool(is_large)),
        ("persistentSize", Value::Long(glimpse.size_bytes.cast_signed())),
        ("PropertiesText", printed(&properties)),
    ];
    let tables = TABLES.map(|(name, class)| {
        let rows = properties.iter().filter(|(_, value)| class_of(value) == Some(class));
        (name, Datum::Table(class, rows.map(|(key, it)| (key.clone(), it.clone())).collect()))
    });
    simple.into_iter().map(|(name, it)| (name, Datum::Simple(it))).chain(tables).collect()
}

/// As Java prints a map.
fn printed(properties: &BTreeMap<String, Value>) -> Value {
    let print = |(name, value): (&String, &Value)| {
        format!("{name}={}", value.spell(|bytes| format!("{bytes:?}")))
    };
    let whole = format!("{{{}}}", Vec::from_iter(properties.iter().map(print)).join(", "));
    let start: String = whole.chars().take(Glimpse::MAX_LENGTH).collect();
    shortened(&start, whole.chars().skip(Glimpse::MAX_LENGTH).count())
}

fn shortened(start: &str, cut_length: usize) -> Value {
    Value::Text(match cut_length {
        0 => start.to_owned(),
        _ => format!("{start}, + {cut_length} more"),
    })
}
