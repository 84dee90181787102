use std::fmt;
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RoutingType {
    /// Each message goes to one of the address's queues.
    Anycast,
    /// Each message goes to every one of them.
    Multicast,
}

/// An address and the way it routes. A queue and a topic of one name are two destinations.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Destination {
    pub address: Arc<str>,
    pub routing: RoutingType,
}

impl Destination {
    pub fn anycast(address: &str) -> Self {
        Self { address: address.into(), routing: RoutingType::Anycast }
    }

    pub fn multicast(address: &str) -> Self {
        Self { address: address.into(), routing: RoutingType::Multicast }
    }

    pub fn is_topic(&self) -> bool {
        self.routing == RoutingType::Multicast
    }
}

/// Quotes and escapes the name, so that it is safe in a log line.
impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.routing {
            RoutingType::Anycast => "queue",
            RoutingType::Multicast => "topic",
        };
        write!(f, "{kind} '{}'", self.address.escape_debug())
    }
}

/// A destination as a client names it. Temporary ones have names of their own.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub destination: Destination,
    pub is_temporary: bool,
}

impl Target {
    /// As in `queue://orders` or `temp-topic://news`.
    pub fn to_uri(&self) -> String {
        let kind = if self.destination.is_topic() { "topic" } else { "queue" };
        format!(
            "{}{kind}://{}",
            if self.is_temporary { "temp-" } else { "" },
            self.destination.address
        )
    }
}

impl From<Destination> for Target {
    fn from(destination: Destination) -> Self {
        Self { destination, is_temporary: false }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_temporary { "temporary " } else { "" }, self.destination)
    }
}
