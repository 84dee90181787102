//! One end of an AMQP connection: frames to requests, notices to frames.
//!
//! It only translates. What it keeps is what AMQP has and the broker has not: sessions, here called
//! *channels*, with their windows and delivery ids, and links. An *inlet* is a link on which the
//! peer sends, and an *outlet* one on which it receives.

mod channel;
mod closing;
mod conversation;
mod coordinating;
mod delivering;
mod dialling;
mod inlet;
mod large;
mod links;
mod opening;
mod outbox;
mod outlet;
mod parking;
mod problem;
mod producing;
mod receiving;
mod settling;
mod sources;
mod targets;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ferrymq_broker::Broker;
use ferrymq_transport::{AnySession, Peer, Visitor};

use crate::AmqpSettings;
use conversation::Conversation;
pub use dialling::{DialledLink, Dialling, Direction, Login};

/// What the connections of one listener, or of one dialler, share.
pub struct Endpoint {
    broker: Arc<Broker>,
    settings: AmqpSettings,
}

impl Endpoint {
    pub fn new(broker: &Arc<Broker>, settings: &AmqpSettings) -> Arc<Self> {
        Arc::new(Self { broker: Arc::clone(broker), settings: settings.clone() })
    }

    /// Whether a connection's first bytes are this protocol's, or `None` while they do not tell.
    pub fn recognizes(first_bytes: &[u8]) -> Option<bool> {
        first_bytes.first_chunk().map(|start| start == b"AMQP")
    }

    pub fn new_session(self: &Arc<Self>, visitor: impl Into<Visitor>) -> AnySession {
        AnySession::new(Conversation::new(Arc::clone(self), visitor.into(), None))
    }

    /// For a connection that this broker has made. It ends, with the cause, when any link does.
    pub fn dial(self: &Arc<Self>, peer: Peer, plan: Dialling) -> AnySession {
        AnySession::new(Conversation::new(Arc::clone(self), peer.into(), Some(Box::new(plan))))
    }
}
