//! What an operator can set on the broker core.

use ferrymq_message::Destination;

use crate::PolicyRule;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrokerSettings {
    pub name: String,
    /// The one budget for messages held in memory.
    pub memory_limit_bytes: u64,
    /// How much of the budget one queue may fill; a quarter of it when `None`.
    pub queue_memory_limit_bytes: Option<u64>,
    /// The first that covers a destination applies, whole. Each dialect sorts its own.
    pub policies: Vec<PolicyRule>,
    /// Created at the start. None has a wildcard.
    pub destinations: Vec<Destination>,
    /// Whether a queue `Consumer.A.VirtualTopic.B` gets what is sent to `VirtualTopic.B`.
    pub has_virtual_topics: bool,
}

impl BrokerSettings {
    pub const MIN_MEMORY_LIMIT_BYTES: u64 = 1 << 20;
    pub const MIN_QUEUE_MEMORY_LIMIT_BYTES: u64 = 16 << 10;
    pub const MAX_NAME_BYTES: usize = 255;
    pub const MAX_DESTINATION_NAME_BYTES: usize = 1024;

    pub(crate) fn queue_limit_bytes(&self) -> u64 {
        self.queue_memory_limit_bytes.unwrap_or(self.memory_limit_bytes / 4)
    }
}

impl Default for BrokerSettings {
    fn default() -> Self {
        Self {
            name: "localhost".to_owned(),
            memory_limit_bytes: 1 << 30,
            queue_memory_limit_bytes: None,
            policies: Vec::new(),
            destinations: Vec::new(),
            has_virtual_topics: true,
        }
    }
}
