//! MQTT. Internal: its API may change in any release.

use std::sync::Arc;

use ferrymq_broker::Broker;
use ferrymq_message::FormatTag;
use ferrymq_transport::{AnySession, Peer};
use ferrymq_uri::Options;

pub const FORMAT: FormatTag = FormatTag(3);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MqttSettings {}

impl MqttSettings {
    /// Takes this protocol's options of a listener's URI.
    pub fn read(_: &mut Options) -> Self {
        Self {}
    }
}

/// What the connections of one listener share.
pub struct Endpoint {}

impl Endpoint {
    pub fn new(_: &Arc<Broker>, _: &MqttSettings) -> Arc<Self> {
        Arc::new(Self {})
    }

    /// Whether a connection's first bytes are this protocol's, or `None` while they do not tell.
    pub fn recognizes(_: &[u8]) -> Option<bool> {
        Some(false)
    }

    pub fn new_session(self: &Arc<Self>, _: Peer) -> AnySession {
        unimplemented!()
    }
}
