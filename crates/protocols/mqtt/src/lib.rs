//! MQTT 3.1, 3.1.1 and 5. Internal: its API may change in any release.
//!
//! The codec is our own, so that a packet is checked where it lies in the read buffer, and a
//! message's properties pass through as the bytes that its sender wrote.

mod codec;
mod conversion;
mod editing;
mod envelope;
mod fault;
mod format;
mod session;
mod settings;
mod topics;

use std::sync::Arc;

use ferrymq_broker::Broker;
use ferrymq_message::FormatTag;
use ferrymq_transport::{AnySession, Visitor};

pub use format::MqttFormat;
pub use settings::MqttSettings;

pub const FORMAT: FormatTag = FormatTag(3);

/// What the connections of one listener share.
pub struct Endpoint {
    broker: Arc<Broker>,
    settings: MqttSettings,
    spelling: topics::Spelling,
}

impl Endpoint {
    pub fn new(broker: &Arc<Broker>, settings: &MqttSettings) -> Arc<Self> {
        // The names of virtual topics have dots.
        let wildcards = broker.settings().wildcards.filter(|_| !settings.uses_virtual_topics);
        let spelling = topics::Spelling::of(wildcards);
        Arc::new(Self { broker: Arc::clone(broker), settings: settings.clone(), spelling })
    }

    /// Whether a connection's first bytes are this protocol's, or `None` while they do not tell.
    pub fn recognizes(first_bytes: &[u8]) -> Option<bool> {
        codec::recognize(first_bytes)
    }

    pub fn new_session(self: &Arc<Self>, visitor: impl Into<Visitor>) -> AnySession {
        AnySession::new(session::MqttSession::new(Arc::clone(self), visitor))
    }
}
