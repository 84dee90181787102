//! Bodies and properties, as JSON or as bytes.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use ferrymq_broker::{Broker, BrokerError, Client, Download, Glimpse};
use ferrymq_message::{BlobRef, Body, Item, Value};
use hyper::body::{Frame, SizeHint};
use serde::Serialize;
use serde_json::Value as Json;
use utoipa::ToSchema;

use crate::error::ApiResult;

const MAX_SHOWN_BYTES: usize = 256 << 10;
/// What an entry counts for, beside its name and its text.
const ENTRY_BYTES: usize = 32;

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum BodyKind {
    Text,
    Bytes,
    Map,
    Stream,
    /// In Java's serialised form.
    Object,
    Empty,
}

impl BodyKind {
    pub fn of(body: &Body) -> Self {
        match body {
            Body::Empty => Self::Empty,
            Body::Text(_) | Body::NoText => Self::Text,
            Body::Bytes(_) | Body::Large(_) => Self::Bytes,
            Body::Map(_) => Self::Map,
            Body::Stream(_) => Self::Stream,
            Body::Object(_) => Self::Object,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct NamedValue {
    /// In a stream, its index.
    name: String,
    /// `null`, `boolean`, `byte`, `char`, `short`, `int`, `long`, `float`, `double`, `string`,
    /// `bytes` (in Base64), `map` or `list`.
    r#type: &'static str,
    #[schema(value_type = Value)]
    value: Json,
}

#[derive(Serialize, ToSchema)]
pub(super) struct MessageBody {
    kind: BodyKind,
    text: Option<String>,
    /// Of bytes, or of an object.
    base64: Option<String>,
    /// Of a map or a stream.
    entries: Option<Vec<NamedValue>>,
    is_cut: bool,
}

/// Bytes that read as text are shown as that, since MQTT and STOMP clients send texts so.
pub(super) fn preview(body: &Body) -> Option<String> {
    let text = match body {
        Body::Text(text) => text,
        Body::Bytes(bytes) => {
            let chunk = bytes[..bytes.len().min(Glimpse::MAX_LENGTH)].utf8_chunks().next()?;
            let is_cut_in_character = chunk.valid().len() + 4 > Glimpse::MAX_LENGTH;
            let is_plain = |it: char| !it.is_control() || it.is_ascii_whitespace();
            Some(chunk.valid())
                .filter(|_| chunk.invalid().is_empty() || is_cut_in_character)
                .filter(|text| text.chars().all(is_plain))?
        }
        _ => return None,
    };
    Some(text.chars().take(Glimpse::MAX_LENGTH).collect())
}

impl MessageBody {
    pub async fn of(body: Body, broker: &Arc<Broker>) -> ApiResult<Self> {
        let (kind, mut allowance) = (BodyKind::of(&body), Allowance::for_showing());
        let (mut text, mut base64) = (None, None);
        match &body {
            Body::Text(whole) => text = Some(allowance.text(whole)),
            Body::Bytes(whole) | Body::Object(whole) => base64 = Some(allowance.base64(whole)),
            Body::Large(blob) => {
                let mut chunks = Chunks::new(broker, blob.clone());
                let first = poll_fn(|context| chunks.poll_next(context)).await.transpose()?;
                base64 = Some(allowance.base64(&first.unwrap_or_default()));
                allowance.is_spent |= chunks.left_bytes > 0;
            }
            Body::Empty | Body::NoText | Body::Map(_) | Body::Stream(_) => {}
        }
        let entries = allowance.entries(&body);
        Ok(Self { kind, text, base64, entries, is_cut: allowance.is_spent })
    }
}

pub(super) fn raw(body: Body, broker: &Arc<Broker>) -> axum::body::Body {
    match body {
        Body::Empty | Body::NoText => axum::body::Body::empty(),
        Body::Text(text) => text.into(),
        Body::Bytes(bytes) | Body::Object(bytes) => bytes.into(),
        Body::Large(blob) => axum::body::Body::new(Chunks::new(broker, blob)),
        Body::Map(_) | Body::Stream(_) => {
            let entries = Allowance { left_bytes: usize::MAX, is_spent: false }.entries(&body);
            serde_json::to_vec(&entries).unwrap_or_default().into()
        }
    }
}

/// How much more may be shown.
pub(super) struct Allowance {
    left_bytes: usize,
    /// Something has been left out.
    pub is_spent: bool,
}

impl Allowance {
    pub fn for_showing() -> Self {
        Self { left_bytes: MAX_SHOWN_BYTES, is_spent: false }
    }

    pub fn properties(&mut self, properties: &[(String, Value)]) -> Vec<NamedValue> {
        let named = |(name, value): &(String, Value)| {
            let name = self.name(name)?;
            let (r#type, value) = self.value(value);
            Some(NamedValue { name, r#type, value })
        };
        properties.iter().map_while(named).collect()
    }

    fn entries(&mut self, body: &Body) -> Option<Vec<NamedValue>> {
        match body {
            Body::Map(entries) => Some(self.map(entries)),
            Body::Stream(items) => Some(self.list(items)),
            _ => None,
        }
    }

    fn map(&mut self, entries: &[(String, Item)]) -> Vec<NamedValue> {
        entries.iter().map_while(|(name, item)| self.entry(name, item)).collect()
    }

    fn list(&mut self, items: &[Item]) -> Vec<NamedValue> {
        (0..).zip(items).map_while(|(index, item)| self.entry(&format!("{index}"), item)).collect()
    }

    /// The protocols' decoders bound the depth.
    fn entry(&mut self, name: &str, item: &Item) -> Option<NamedValue> {
        let name = self.name(name)?;
        let (r#type, value) = match item {
            Item::Value(value) => self.value(value),
            Item::Map(it) => {
                ("map", self.map(it).into_iter().map(|it| (it.name, it.value)).collect())
            }
            Item::List(it) => ("list", self.list(it).into_iter().map(|it| it.value).collect()),
        };
        Some(NamedValue { name, r#type, value })
    }

    fn name(&mut self, name: &str) -> Option<String> {
        self.spend(ENTRY_BYTES + name.len());
        (!self.is_spent).then(|| name.to_owned())
    }

    fn value(&mut self, value: &Value) -> (&'static str, Json) {
        let spelled = || value.spell(|_| String::new());
        // JSON has no number for `NaN` or `Infinity`.
        let fraction = || spelled().parse().map_or_else(|_| spelled().into(), Json::Number);
        match value {
            Value::Null => ("null", Json::Null),
            Value::Bool(it) => ("boolean", (*it).into()),
            Value::Byte(it) => ("byte", (*it).into()),
            Value::Char(_) => ("char", spelled().into()),
            Value::Short(it) => ("short", (*it).into()),
            Value::Int(it) => ("int", (*it).into()),
            Value::Long(it) => ("long", (*it).into()),
            Value::Float(_) => ("float", fraction()),
            Value::Double(_) => ("double", fraction()),
            Value::Text(it) => ("string", self.text(it).into()),
            Value::Bytes(it) => ("bytes", self.base64(it).into()),
        }
    }

    fn text(&mut self, text: &str) -> String {
        text[..text.floor_char_boundary(self.spend(text.len()))].to_owned()
    }

    fn base64(&mut self, bytes: &[u8]) -> String {
        BASE64_STANDARD.encode(&bytes[..self.spend(bytes.len())])
    }

    /// Returns how many it had left of them.
    fn spend(&mut self, bytes: usize) -> usize {
        let granted = bytes.min(self.left_bytes);
        self.left_bytes -= granted;
        self.is_spent |= granted < bytes;
        granted
    }
}

/// A large body, which is read as fast as it is taken.
struct Chunks {
    client: Client,
    download: Download,
    left_bytes: u64,
}

impl Chunks {
    fn new(broker: &Arc<Broker>, blob: BlobRef) -> Self {
        let client = broker.connect_trusted("management".to_owned());
        Self { client, left_bytes: blob.size_bytes(), download: Download::new(blob) }
    }

    fn poll_next(&mut self, context: &Context<'_>) -> Poll<Option<Result<Bytes, BrokerError>>> {
        let polled = self.client.download(&mut self.download, context.waker());
        self.client.flush();
        let chunk = std::task::ready!(polled?);
        self.left_bytes -= chunk.as_ref().map_or(0, |it| it.len() as u64);
        Poll::Ready(chunk.map(Ok))
    }
}

impl hyper::body::Body for Chunks {
    type Data = Bytes;
    type Error = BrokerError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BrokerError>>> {
        self.poll_next(context).map_ok(Frame::data)
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left_bytes)
    }
}
