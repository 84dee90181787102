//! As much of a message as an operator is shown.

use bytes::Bytes;
use ferrymq_message::{Body, Message, MessageId, Neutral, Overlay, Value};

use crate::dead_letters::Marked;
use crate::{Broker, DeadLetterMarks};

const MAX_DECODED_BYTES: usize = 256 << 10;

#[derive(Debug)]
pub struct Glimpse {
    pub id: MessageId,
    pub size_bytes: u64,
    /// Its body has not been looked at.
    pub is_large: bool,
    pub delivery_count: u32,
    pub dead_letter: Option<DeadLetterMarks>,
    /// Texts and bytes are cut short. Any other body is empty.
    pub message: Neutral,
    /// How many characters of its text have been left out.
    pub cut_length: usize,
    /// Its format and envelope alone.
    pub stored: Message,
}

impl Glimpse {
    /// Of a body, or of a property's value.
    pub const MAX_LENGTH: usize = 256;

    pub(super) fn of(marked: Marked<'_>, broker: &Broker) -> Self {
        let Marked { entry, message: held, .. } = marked;
        let mut message = broker.outline(held, entry.overlay.as_deref());
        message.header = held.header;
        message.header.expires_at = entry.expires_at;
        let mut cut_length = 0;
        match &mut message.body {
            Body::Text(text) => cut_length = shorten_text(text),
            Body::Bytes(bytes) | Body::Object(bytes) => shorten_bytes(bytes),
            Body::Map(entries) => *entries = Vec::new(),
            Body::Stream(items) => *items = Vec::new(),
            Body::Empty | Body::NoText | Body::Large(_) => {}
        }
        for (_, value) in &mut message.properties {
            match value {
                Value::Text(text) => _ = shorten_text(text),
                Value::Bytes(bytes) => shorten_bytes(bytes),
                _ => {}
            }
        }
        let envelope = Bytes::copy_from_slice(&held.envelope);
        Self {
            id: entry.message,
            size_bytes: held.whole_size_bytes(),
            is_large: is_large(held),
            delivery_count: entry.delivery_count,
            dead_letter: marked.marks(),
            message,
            cut_length,
            stored: Message { envelope, properties: Bytes::new(), ..bodiless(held) },
        }
    }
}

impl Broker {
    /// The neutral form, without the body if that is large or malformed.
    pub fn outline(&self, message: &Message, overlay: Option<&Overlay>) -> Neutral {
        let whole = (!is_large(message)).then(|| self.neutral(message, overlay).ok()).flatten();
        whole.or_else(|| self.neutral(&bodiless(message), overlay).ok()).unwrap_or_default()
    }
}

fn is_large(message: &Message) -> bool {
    message.blob.is_some() || message.body.len() > MAX_DECODED_BYTES
}

fn bodiless(message: &Message) -> Message {
    Message { body: Bytes::new(), blob: None, ..message.clone() }
}

/// Returns how many characters it has lost.
fn shorten_text(text: &mut String) -> usize {
    let cut_length = text.chars().skip(Glimpse::MAX_LENGTH).count();
    *text = text.chars().take(Glimpse::MAX_LENGTH).collect();
    cut_length
}

/// A slice would keep the whole message in memory.
fn shorten_bytes(bytes: &mut Bytes) {
    *bytes = Bytes::copy_from_slice(&bytes[..bytes.len().min(Glimpse::MAX_LENGTH)]);
}
