//! How an address names a queue, a topic or a temporary destination.

use ferrymq_message::{Destination, RoutingType, Target};
use ferrymq_protocol::Prefixes;

use crate::codec::{DecodeError, Encoded, Field, Symbols, code, put_sized};

/// Numbered as in the JMS mapping's annotations.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Queue = 0,
    Topic = 1,
    TemporaryQueue = 2,
    TemporaryTopic = 3,
}

impl Kind {
    const ALL: [Self; 4] = [Self::Queue, Self::Topic, Self::TemporaryQueue, Self::TemporaryTopic];

    pub fn new(is_topic: bool, is_temporary: bool) -> Self {
        Self::ALL[usize::from(is_topic) + 2 * usize::from(is_temporary)]
    }

    pub fn is_topic(self) -> bool {
        matches!(self, Self::Topic | Self::TemporaryTopic)
    }

    pub fn is_temporary(self) -> bool {
        matches!(self, Self::TemporaryQueue | Self::TemporaryTopic)
    }

    pub fn prefix(self) -> &'static str {
        ["queue://", "topic://", "temp-queue://", "temp-topic://"][self as usize]
    }

    pub fn capability(self) -> &'static str {
        ["queue", "topic", "temporary-queue", "temporary-topic"][self as usize]
    }

    pub fn of_capabilities(capabilities: Symbols<'_>) -> Option<Self> {
        Self::ALL.into_iter().rev().find(|kind| capabilities.contains(kind.capability()))
    }

    /// A number, or the words that clients from before the JMS mapping wrote.
    pub fn of_annotation(value: Encoded<'_>) -> Option<Self> {
        match value.text() {
            Some(words) => Some(Self::new(words.contains("topic"), words.contains("temporary"))),
            None => Self::ALL.get(usize::try_from(value.integer()?).ok()?).copied(),
        }
    }
}

/// A [`Target`] that is borrowed. It is stored as its URI.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Place<'a> {
    pub kind: Kind,
    pub name: &'a str,
}

impl<'a> Place<'a> {
    /// A prefix wins over the `hint` of a capability or an annotation. With neither, it is a queue.
    pub fn parse(address: &'a str, hint: Option<Kind>, prefixes: &Prefixes) -> Self {
        let (kind, name) = match Self::of_uri(address) {
            Some(Self { kind, name }) => (Some(kind), name),
            None => (hint, address),
        };
        // A JMS client puts `topic://` before whatever its application has named.
        match prefixes.strip(name).filter(|_| !kind.is_some_and(Kind::is_temporary)) {
            Some((routing, name)) => {
                Self { kind: Kind::new(routing == RoutingType::Multicast, false), name }
            }
            None => Self { kind: kind.unwrap_or_default(), name },
        }
    }

    fn of_uri(uri: &'a str) -> Option<Self> {
        let strip = |kind: Kind| Some(Self { kind, name: uri.strip_prefix(kind.prefix())? });
        Kind::ALL.into_iter().find_map(strip)
    }

    /// What names it on a link without capabilities.
    pub fn address(self) -> String {
        [if self.kind == Kind::Queue { "" } else { self.kind.prefix() }, self.name].concat()
    }

    pub fn to_target(self) -> Target {
        let routing =
            if self.kind.is_topic() { RoutingType::Multicast } else { RoutingType::Anycast };
        let destination = Destination { address: self.name.into(), routing };
        Target { destination, is_temporary: self.kind.is_temporary() }
    }
}

impl<'a> From<&'a Target> for Place<'a> {
    fn from(Target { destination, is_temporary }: &'a Target) -> Self {
        Self { kind: Kind::new(destination.is_topic(), *is_temporary), name: &destination.address }
    }
}

impl<'a> Field<'a> for Place<'a> {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        Self::of_uri(Field::read(encoded)?).ok_or(DecodeError::WrongType)
    }

    fn write(&self, out: &mut Vec<u8>) {
        let prefix = self.kind.prefix();
        put_sized(out, code::STRING_8, prefix.len() + self.name.len());
        out.extend_from_slice(prefix.as_bytes());
        out.extend_from_slice(self.name.as_bytes());
    }
}
