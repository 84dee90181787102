//! The form that a message passes through when it leaves by another protocol than it came in by.
//!
//! Each protocol converts to it and from it, so none knows another. It is never stored.

use bytes::Bytes;

use crate::{BlobRef, Header, Message, Original, Overlay, Target, Timestamp, Value};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Neutral {
    pub header: Header,
    /// As `JMSMessageID`: `ID:`, what names the sender, a colon, and a number that rises with each
    /// of its messages. It is the same at every conversion, and no other message has it.
    pub id: String,
    /// What consumers see in its place, if the sender's own id promises none of that.
    pub senders_id: Option<String>,
    pub destination: Option<Target>,
    pub original_destination: Option<Target>,
    pub reply_to: Option<Target>,
    pub correlation_id: Option<String>,
    pub type_name: Option<String>,
    pub group: Option<String>,
    pub group_sequence: i32,
    pub user: Option<String>,
    /// When it was sent.
    pub timestamp: Option<Timestamp>,
    pub arrived_at: Option<Timestamp>,
    pub properties: Vec<(String, Value)>,
    pub body: Body,
    /// What an advisory message tells of: a Java class's name, and its fields.
    pub advice: Option<(&'static str, Item)>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Body {
    #[default]
    Empty,
    Text(String),
    /// A text message whose text is null.
    NoText,
    Bytes(Bytes),
    /// Bytes that are to be streamed.
    Large(BlobRef),
    Map(Vec<(String, Item)>),
    Stream(Vec<Item>),
    /// In Java's serialized form, which nothing here reads.
    Object(Bytes),
}

/// A part of a map or stream body.
#[derive(Debug, Clone, PartialEq)]
pub enum Item {
    Value(Value),
    Map(Vec<(String, Item)>),
    List(Vec<Item>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unconvertible {
    /// The body is in a blob, and has to be decoded. Ask again with it in memory.
    BodyNeeded,
    /// Completes "it cannot be converted, because ".
    Because(String),
}

impl Neutral {
    /// A body that has to be decoded is held whole, up to this size, and inflates to no more.
    pub const MAX_BODY_BYTES: usize = 128 << 20;
    /// An item of one byte on the wire takes some forty in memory.
    pub const MAX_ITEMS: usize = 1 << 20;

    pub fn shown_id(&self) -> &str {
        self.senders_id.as_deref().unwrap_or(&self.id)
    }

    pub fn blob(&self) -> Option<&BlobRef> {
        if let Body::Large(blob) = &self.body { Some(blob) } else { None }
    }

    /// About how much memory it takes, without a body that it shares with `original`.
    pub fn size_bytes_beside(&self, original: &Message) -> u64 {
        let body_bytes = match &self.body {
            Body::Empty | Body::NoText | Body::Large(_) => 0,
            Body::Text(text) => text.len(),
            Body::Bytes(bytes) | Body::Object(bytes) => {
                if bytes.as_ptr() == original.body.as_ptr() { 0 } else { bytes.len() }
            }
            Body::Map(entries) => map_bytes(entries),
            Body::Stream(items) => items.iter().map(Item::size_bytes).sum(),
        };
        let property_bytes = |(name, value): &(String, Value)| {
            size_of::<(String, Value)>() + name.len() + value.heap_bytes()
        };
        let properties_bytes: usize = self.properties.iter().map(property_bytes).sum();
        (size_of::<Self>() + original.envelope.len() + properties_bytes + body_bytes) as u64
    }

    /// Applies what a move has changed.
    pub fn lay_over(&mut self, overlay: &Overlay) {
        let sent_to = self.destination.replace(overlay.destination.clone().into());
        let named =
            sent_to.as_ref().map(|it| (&*it.destination.address, it.destination.is_topic()));
        match overlay.original(named) {
            Original::Unchanged => {}
            Original::SentTo => self.original_destination = sent_to,
            Original::Origin => self.original_destination = Some(overlay.origin.clone().into()),
        }
        self.properties.retain(|(name, _)| overlay.properties.iter().all(|(it, _)| it != name));
        self.properties.extend(overlay.properties.iter().cloned());
    }
}

impl Item {
    fn size_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Value(value) => value.heap_bytes(),
                Self::Map(entries) => map_bytes(entries),
                Self::List(items) => items.iter().map(Self::size_bytes).sum(),
            }
    }
}

fn map_bytes(entries: &[(String, Item)]) -> usize {
    entries.iter().map(|(name, item)| size_of::<String>() + name.len() + item.size_bytes()).sum()
}
