use crate::{Destination, Value};

/// What a move changed. It is laid over the sender's bytes at delivery, so that a move never
/// rewrites a body.
#[derive(Debug, Clone, PartialEq)]
pub struct Overlay {
    pub destination: Destination,
    /// Where the message was before. If it is `destination`, the sender's own stands.
    pub origin: Destination,
    /// These replace the sender's properties of the same names.
    pub properties: Vec<(String, Value)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Original {
    /// The one that the message has, if any.
    Unchanged,
    SentTo,
    /// [`Overlay::origin`].
    Origin,
}

impl Overlay {
    pub fn new(destination: Destination, origin: Destination) -> Self {
        Self { destination, origin, properties: Vec::new() }
    }

    /// Which is the message's original destination. `sent_to` is the address that its sender
    /// named, and whether that is a topic.
    pub fn original(&self, sent_to: Option<(&str, bool)>) -> Original {
        let origin = &self.origin;
        match sent_to {
            _ if *origin == self.destination => Original::Unchanged,
            // An origin may be a wildcard, and does not say whether it is temporary.
            Some(sent_to) if sent_to == (&*origin.address, origin.is_topic()) => Original::SentTo,
            Some((_, true)) if origin.address.contains(['*', '>']) => Original::SentTo,
            _ => Original::Origin,
        }
    }

    pub fn set_property(&mut self, name: &str, value: Value) {
        self.properties.retain(|(existing, _)| existing != name);
        self.properties.push((name.to_owned(), value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_senders_destination_stands_for_an_origin_that_says_less() {
        for (origin, sent_to, expected) in [
            (Destination::anycast("dead"), Some(("a", false)), Original::Unchanged),
            (Destination::anycast("a"), Some(("a", false)), Original::SentTo),
            (Destination::anycast("a"), Some(("a", true)), Original::Origin),
            (Destination::multicast("a.>"), Some(("a.b", true)), Original::SentTo),
            (Destination::multicast("a.>"), None, Original::Origin),
        ] {
            assert_eq!(
                Overlay::new(Destination::anycast("dead"), origin).original(sent_to),
                expected
            );
        }
    }
}
