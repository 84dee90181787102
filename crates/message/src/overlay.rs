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

impl Overlay {
    pub fn new(destination: Destination, origin: Destination) -> Self {
        Self { destination, origin, properties: Vec::new() }
    }

    pub fn set_property(&mut self, name: &str, value: Value) {
        self.properties.retain(|(existing, _)| existing != name);
        self.properties.push((name.to_owned(), value));
    }
}
