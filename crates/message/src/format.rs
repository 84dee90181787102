//! How the broker reads a message whose bytes belong to a protocol.

use std::borrow::Cow;

use crate::{FormatTag, Message};

/// A header that a selector can name, and that only the message's protocol can read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    MessageId,
    CorrelationId,
    Type,
    Timestamp,
    /// With its scheme, as in `queue://orders`.
    Destination,
    ReplyTo,
    Group,
    /// A negative one closes the group.
    GroupSequence,
    UserId,
    BrokerInTime,
}

/// A header's or a property's value, borrowed where it can be.
#[derive(Debug, Clone, PartialEq)]
pub enum Operand<'a> {
    /// Also what is absent.
    Null,
    Bool(bool),
    /// Bytes and shorts too, which Java promotes.
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Text(Cow<'a, str>),
    /// Present, and comparable with nothing: a byte array, a map or a list.
    Opaque,
}

/// One for each protocol. It reads only what is asked for, and gives `Null` for what it cannot.
pub trait Format: Send + Sync {
    fn tag(&self) -> FormatTag;

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a>;

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a>;

    /// The body as an XPath selector sees it, if it is text of at most `max_bytes`.
    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>>;
}
