//! The broker's side of a Core connection: packets to requests, notices to packets.
//!
//! It only translates. What it keeps is what Core has and the broker has not: sessions, each on a
//! channel of its own, credit in bytes on the wire, and answers that wait for a sync.

mod acknowledging;
mod answers;
mod channel;
mod connecting;
mod consumer;
mod consuming;
mod conversation;
mod delivering;
mod fault;
mod link;
mod metadata;
mod outlet;
mod producing;
mod queues;
mod refusal;
#[cfg(test)]
mod tests;
mod transacting;
mod uploading;
mod xa;

use std::sync::Arc;

use ferrymq_broker::Broker;
use ferrymq_message::RoutingType;
use ferrymq_transport::{AnySession, Visitor};
use foldhash::HashSet;
use parking_lot::Mutex;

use crate::CoreSettings;
use crate::codec::GREETING;
use conversation::Conversation;

/// What the connections of one listener share.
pub struct Endpoint {
    broker: Arc<Broker>,
    settings: CoreSettings,
    /// Each key and value that a session has asked to be the only one with.
    unique_metadata: Mutex<HashSet<(String, String)>>,
}

impl Endpoint {
    pub fn new(broker: &Arc<Broker>, settings: &CoreSettings) -> Arc<Self> {
        let (broker, settings) = (Arc::clone(broker), settings.clone());
        Arc::new(Self { broker, settings, unique_metadata: Mutex::default() })
    }

    /// Whether a connection's first bytes are this protocol's, or `None` while they do not tell.
    pub fn recognizes(first_bytes: &[u8]) -> Option<bool> {
        let is_it = first_bytes.starts_with(GREETING);
        (is_it || !GREETING.starts_with(first_bytes)).then_some(is_it)
    }

    pub fn new_session(self: &Arc<Self>, visitor: impl Into<Visitor>) -> AnySession {
        AnySession::new(Conversation::new(Arc::clone(self), visitor.into()))
    }

    /// The name without its prefix, and the routing type that this stands for.
    fn resolve<'a>(&self, name: &'a str) -> (&'a str, Option<RoutingType>) {
        self.settings
            .prefixes
            .strip(name)
            .map_or((name, None), |(routing, rest)| (rest, Some(routing)))
    }
}
