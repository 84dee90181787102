//! Where messages are sent, and where they wait.

use std::fmt;
use std::sync::Arc;

use ferrymq_message::Target;

/// A queue or a topic. It prints as `queue://orders` or `temp-topic://news`.
///
/// An anycast address is a queue, and a multicast address or an MQTT topic is a topic.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Destination(pub(crate) Target);

impl Destination {
    /// One that gives each message to one consumer.
    pub fn queue(name: &str) -> Self {
        Self(ferrymq_message::Destination::anycast(name).into())
    }

    /// One that gives each message to all its subscribers.
    pub fn topic(name: &str) -> Self {
        Self(ferrymq_message::Destination::multicast(name).into())
    }

    /// The temporary one of the same kind and name.
    #[must_use]
    pub fn temporary(self) -> Self {
        Self(Target { is_temporary: true, ..self.0 })
    }

    /// Without its scheme. A consumer's may have wildcards.
    pub fn name(&self) -> &str {
        &self.0.destination.address
    }

    /// Temporary or not.
    pub fn is_queue(&self) -> bool {
        !self.is_topic()
    }

    /// Temporary or not.
    pub fn is_topic(&self) -> bool {
        self.0.destination.is_topic()
    }

    /// Whether it goes with the connection that made it.
    pub fn is_temporary(&self) -> bool {
        self.0.is_temporary
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_uri())
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_uri().fmt(f)
    }
}

/// Where a message waits for its consumers: a queue, or one subscription to a topic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Queue {
    name: Arc<str>,
    destination: Destination,
}

impl Queue {
    /// The broker makes these; so may a test.
    pub fn new(name: impl Into<Arc<str>>, destination: Destination) -> Self {
        Self { name: name.into(), destination }
    }

    /// A subscription that has no name of its own goes by its topic's.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The queue itself, or the topic or wildcard that it subscribes to.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }
}
