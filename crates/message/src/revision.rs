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

/// A non-durable answer whose body is a map.
#[derive(Debug, Clone)]
pub struct Reply<'a> {
    pub id: MintedId<'a>,
    pub destination: &'a Target,
    pub timestamp: Timestamp,
    pub type_name: &'a str,
    pub entries: &'a [(String, Value)],
}
