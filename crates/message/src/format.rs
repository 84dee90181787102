//! How the broker reads and changes a message whose bytes belong to a protocol.

use std::borrow::Cow;

use crate::{Edit, FormatTag, Message, Neutral, Reply, Revision, Target, Unconvertible};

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

impl Operand<'_> {
    /// The value of an integer, or of a text that spells one.
    pub fn to_integer(&self) -> Option<i64> {
        match self {
            Self::Int(value) => Some((*value).into()),
            Self::Long(value) => Some(*value),
            Self::Text(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A text, or a number or a boolean spelt out.
    pub fn to_text(&self) -> Option<String> {
        match self {
            Self::Null | Self::Opaque => None,
            Self::Bool(value) => Some(value.to_string()),
            Self::Int(value) => Some(value.to_string()),
            Self::Long(value) => Some(value.to_string()),
            Self::Float(value) => Some(value.to_string()),
            Self::Double(value) => Some(value.to_string()),
            Self::Text(text) => Some(text.to_string()),
        }
    }
}

/// One for each protocol. It reads only what is asked for, and gives `Null` for what it cannot.
pub trait Format: Send + Sync {
    fn tag(&self) -> FormatTag;

    /// Its protocol's, in lower case.
    fn name(&self) -> &'static str {
        ""
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a>;

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a>;

    /// The body as an XPath selector sees it, if it is text of at most `max_bytes`.
    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>>;

    /// Where its sender sent it.
    fn destination(&self, message: &Message) -> Option<Target>;

    fn reply_to(&self, message: &Message) -> Option<Target>;

    /// A copy with the changes, whose envelope also agrees with the header's durability and
    /// expiry. It shares the body.
    fn revise(&self, message: &Message, revision: &Revision<'_>) -> Option<Message>;

    /// A copy with the changes, which also agrees with the whole header. An error completes "its
    /// change is refused, because ".
    fn edit(&self, _: &Message, _: &Edit<'_>) -> Result<Message, &'static str> {
        Err("messages of its protocol cannot be changed")
    }

    /// For a consumer of another protocol.
    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible>;

    /// A message that an operator sends. One protocol that can is enough.
    fn compose(&self, _: &Neutral) -> Option<Message> {
        None
    }

    /// The reply carries the correlation id of `request`.
    fn reply(&self, request: &Message, reply: &Reply<'_>) -> Option<Message>;
}
