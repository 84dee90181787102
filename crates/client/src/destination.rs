//! Queues and topics, by name.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use ferrymq_openwire::codec::{DestinationKind, WireDestination};
use ferrymq_uri::safe_text::{escape, quote};

use crate::error::checked_text;
use crate::{Error, Result};

const PREFIXES: [(&str, DestinationKind); 4] = [
    ("queue", DestinationKind::Queue),
    ("topic", DestinationKind::Topic),
    ("temp-queue", DestinationKind::TemporaryQueue),
    ("temp-topic", DestinationKind::TemporaryTopic),
];

/// A queue or a topic.
///
/// The broker interprets the name, which may have wildcards or list several with commas.
///
/// ```
/// use ferrymq_client::Destination;
///
/// assert_eq!("topic://prices".parse::<Destination>()?, Destination::topic("prices"));
/// assert_eq!("orders".parse::<Destination>()?.to_string(), "queue://orders");
/// # Ok::<(), ferrymq_client::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Destination {
    kind: DestinationKind,
    name: Arc<str>,
}

impl Destination {
    /// A queue gives each message to one consumer.
    pub fn queue(name: impl AsRef<str>) -> Self {
        Self { kind: DestinationKind::Queue, name: name.as_ref().into() }
    }

    /// A topic gives each message to every subscriber.
    pub fn topic(name: impl AsRef<str>) -> Self {
        Self { kind: DestinationKind::Topic, name: name.as_ref().into() }
    }

    /// Its name, without `queue://` or `topic://`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a queue, temporary or not.
    pub fn is_queue(&self) -> bool {
        matches!(self.kind, DestinationKind::Queue | DestinationKind::TemporaryQueue)
    }

    /// Whether it is a topic, temporary or not.
    pub fn is_topic(&self) -> bool {
        !self.is_queue()
    }

    /// Whether it ends with the connection that made it.
    pub fn is_temporary(&self) -> bool {
        matches!(self.kind, DestinationKind::TemporaryQueue | DestinationKind::TemporaryTopic)
    }

    pub(crate) fn from_wire(wire: &WireDestination) -> Self {
        Self { kind: wire.kind, name: wire.name.decode().into() }
    }

    pub(crate) fn to_wire(&self) -> Result<WireDestination> {
        if self.name.trim().is_empty() {
            return Err(Error::invalid("the destination's name is empty; give it one"));
        }
        Ok(WireDestination {
            kind: self.kind,
            name: checked_text("destination's name", &self.name)?,
        })
    }
}

/// Reads `queue://NAME`, `topic://NAME`, or a bare name, which is a queue's.
impl FromStr for Destination {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (prefix, name) = text.split_once("://").unwrap_or(("queue", text));
        let Some((_, kind)) = PREFIXES.iter().find(|(it, _)| it.eq_ignore_ascii_case(prefix))
        else {
            return Err(Error::invalid(escape(&format!(
                "the kind of destination {} is not known; write queue://NAME or topic://NAME",
                quote(prefix)
            ))));
        };
        let destination = Self { kind: *kind, name: name.into() };
        destination.to_wire().map(|_| destination)
    }
}

impl From<&Destination> for Destination {
    fn from(destination: &Destination) -> Self {
        destination.clone()
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = PREFIXES.iter().find(|(_, kind)| *kind == self.kind).map_or("", |it| it.0);
        write!(f, "{prefix}://{}", self.name)
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}
