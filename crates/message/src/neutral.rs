//! The form that a message passes through when it leaves by another protocol than it came in by.
//!
//! Each protocol converts to it and from it, so none knows another. It is never stored.

use bytes::Bytes;

use crate::{BlobRef, Header, Overlay, Target, Timestamp, Value};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Neutral {
    pub header: Header,
    /// As `JMSMessageID`: `ID:`, what names the sender, a colon, and a number that rises with each
    /// of its messages. It is the same at every conversion, and no other message has it.
    pub id: String,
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
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Body {
    #[default]
    Empty,
    Text(String),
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

    pub fn blob(&self) -> Option<&BlobRef> {
        if let Body::Large(blob) = &self.body { Some(blob) } else { None }
    }

    /// Applies what a move has changed.
    pub fn lay_over(&mut self, overlay: &Overlay) {
        let sent_to = self.destination.replace(overlay.destination.clone().into());
        if overlay.origin != overlay.destination {
            // An origin may be a wildcard, and does not say whether it is temporary.
            let knows_better = |it: &Target| {
                it.destination == overlay.origin
                    || (it.destination.is_topic() && overlay.origin.address.contains(['*', '>']))
            };
            let origin = sent_to.filter(knows_better);
            self.original_destination = origin.or_else(|| Some(overlay.origin.clone().into()));
        }
        self.properties.retain(|(name, _)| overlay.properties.iter().all(|(it, _)| it != name));
        self.properties.extend(overlay.properties.iter().cloned());
    }
}
