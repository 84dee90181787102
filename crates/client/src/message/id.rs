//! `JMSMessageID`.

use std::fmt;
use std::hash::{Hash, Hasher};

use ferrymq_openwire::codec::{self, ProducerId, Text};

/// A message's id. Its `Display` is the `JMSMessageID` that Java clients see.
#[derive(Clone)]
pub struct MessageId(pub(crate) codec::MessageId);

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(text) = self.0.text_view.as_ref().map(Text::decode) {
            return write!(f, "ID:{}", text.strip_prefix("ID:").unwrap_or(&text));
        }
        let ProducerId { connection, session, value } = self.0.producer.clone().unwrap_or_default();
        let (connection, sequence) = (connection.unwrap_or_default(), self.0.producer_sequence);
        write!(f, "{}:{session}:{value}:{sequence}", connection.decode())
    }
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

/// A broker may pass an id on as text alone, so only the text is compared.
impl PartialEq for MessageId {
    fn eq(&self, other: &Self) -> bool {
        let (own, other) = (self.to_string(), other.to_string());
        own == other
    }
}

impl Eq for MessageId {}

impl Hash for MessageId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_string().hash(state);
    }
}
