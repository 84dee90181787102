//! What the broker asks a message's protocol to write.

use std::fmt;

use crate::{Target, Timestamp, Value};

/// The id of a message that the broker has made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MintedId<'a> {
    pub node: &'a str,
    pub number: u64,
}

/// As a `JMSMessageID`.
impl fmt::Display for MintedId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ID:{}:{}", self.node, self.number)
    }
}

/// Changes to a message. What is `None` stays as it is.
#[derive(Debug, Clone, Default)]
pub struct Revision<'a> {
    pub id: Option<MintedId<'a>>,
    /// The one before becomes the original destination, if it is another.
    pub destination: Option<Target>,
    pub timestamp: Option<Timestamp>,
    pub type_name: Option<&'a str>,
    pub user: Option<Option<&'a str>>,
    pub set_properties: Vec<(String, Value)>,
    pub removed_properties: &'a [&'a str],
}

/// A plugin's changes. Unlike a [`Revision`], they are written into the sender's own parts, so
/// that every consumer sees them as the sender's, and what is removed is gone.
#[derive(Debug, Clone, Default)]
pub struct Edit<'a> {
    pub correlation_id: Option<&'a str>,
    pub type_name: Option<&'a str>,
    pub set_properties: Vec<(String, Value)>,
    pub removed_properties: Vec<&'a str>,
    pub body: Option<NewBody<'a>>,
}

impl Edit<'_> {
    /// Whether the property is set or removed.
    pub fn replaces(&self, name: &str) -> bool {
        self.removed_properties.contains(&name)
            || self.set_properties.iter().any(|(it, _)| it == name)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum NewBody<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
}

impl<'a> NewBody<'a> {
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn content(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes(bytes) => bytes,
        }
    }
}

/// A non-durable answer whose body is a map.
#[derive(Debug, Clone)]
pub struct Reply<'a> {
    pub id: MintedId<'a>,
    pub destination: &'a Target,
    pub timestamp: Timestamp,
    pub type_name: &'a str,
    pub entries: &'a [(String, Value)],
}
