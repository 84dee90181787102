//! A message as the headers and the body of an answer.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use ferrymq_message::{BlobRef, Body, Item, Neutral, Value};
use serde_json::Value as Json;

const MAX_PROPERTIES: usize = 1000;

/// A producer must not give orders to the consumer's HTTP client, or to a proxy before it. So a
/// property is renamed if it has one of these names, or starts with one that ends in a hyphen.
const RESERVED: &str = "age allow connection date destination etag expires id link location nel \
    p3p pragma refresh server te trailer upgrade vary via warning accept- access-control- alt- \
    authentication- cache- cdn- clear-site- content- cross-origin- expect- keep- last-modified \
    origin- permissions- property- proxy- referrer- report- reporting- retry-after sec- set- \
    speculation- strict- surrogate- transfer- www- x-accel- x-content- x-frame- x-lighttpd- \
    x-reproxy- x-sendfile x-xss-";

#[derive(Clone)]
pub(super) struct Letter {
    pub headers: HeaderMap,
    pub content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Whole(Bytes),
    Large(BlobRef),
}

impl From<Neutral> for Letter {
    fn from(message: Neutral) -> Self {
        let mut headers = HeaderMap::new();
        headers.insert("id", header_value(message.shown_id()));
        if let Some(target) = &message.destination {
            headers.insert("destination", header_value(&target.to_uri()));
        }
        for (name, value) in message.properties.iter().take(MAX_PROPERTIES) {
            if let Some(name) = header_name(name) {
                let _ = headers.try_append(name, header_value(&spell(value)));
            }
        }
        let json = |item| ("application/json", Content::Whole(to_json(item).to_string().into()));
        let (text, bytes) = ("text/plain; charset=utf-8", "application/octet-stream");
        let (kind, content) = match message.body {
            Body::Empty | Body::NoText => (text, Content::Whole(Bytes::new())),
            Body::Text(it) => (text, Content::Whole(without_declaration(it))),
            Body::Bytes(it) | Body::Object(it) => (bytes, Content::Whole(it)),
            Body::Large(blob) => (bytes, Content::Large(blob)),
            Body::Map(entries) => json(Item::Map(entries)),
            Body::Stream(items) => json(Item::List(items)),
        };
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
        Self { headers, content }
    }
}

/// Classic cuts it off, and so its users' programs do not expect it.
fn without_declaration(text: String) -> Bytes {
    let end = text.starts_with("<?").then(|| text.find("?>")).flatten();
    Bytes::from(text).slice(end.map_or(0, |at| at + 2)..)
}

fn header_name(property: &str) -> Option<HeaderName> {
    let name: String = form_urlencoded::byte_serialize(property.as_bytes()).collect();
    let name = name.to_ascii_lowercase();
    let covers = |it: &str| if it.ends_with('-') { name.starts_with(it) } else { name == it };
    let prefix = if RESERVED.split(' ').any(covers) { "property-" } else { "" };
    HeaderName::try_from(format!("{prefix}{name}")).ok()
}

fn header_value(text: &str) -> HeaderValue {
    let text = text.replace(|it: char| it.is_ascii_control(), " ");
    HeaderValue::try_from(text).unwrap_or(HeaderValue::from_static(""))
}

fn spell(value: &Value) -> String {
    value.spell(|bytes| STANDARD.encode(bytes)).into_owned()
}

fn to_json(item: Item) -> Json {
    match item {
        Item::Map(entries) => entries.into_iter().map(|(name, it)| (name, to_json(it))).collect(),
        Item::List(items) => items.into_iter().map(to_json).collect(),
        Item::Value(it @ (Value::Text(_) | Value::Char(_) | Value::Bytes(_))) => spell(&it).into(),
        // JSON has no number for an infinity.
        Item::Value(it) => spell(&it).parse().unwrap_or_else(|_| spell(&it).into()),
    }
}
