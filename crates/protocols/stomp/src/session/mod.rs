//! The broker's side of a STOMP connection: frames to requests, notices to frames.
//!
//! It only translates. What it keeps is what STOMP has and the broker has not: the names that
//! the client chose, receipts that wait for a sync, and sends that wait for room.

mod acknowledging;
mod answers;
mod connecting;
mod conversation;
mod delivering;
mod fault;
mod intake;
mod liveness;
mod naming;
mod outbox;
mod parking;
mod producing;
mod refusal;
mod sent;
mod subscribing;
mod subscription;
#[cfg(test)]
mod tests;
mod transacting;

use std::sync::Arc;

use ferrymq_broker::Broker;
use ferrymq_transport::{AnySession, Visitor};

use crate::StompSettings;
use conversation::Conversation;

/// What the connections of one listener share.
pub struct Endpoint {
    broker: Arc<Broker>,
    settings: StompSettings,
}

impl Endpoint {
    pub fn new(broker: &Arc<Broker>, settings: &StompSettings) -> Arc<Self> {
        Arc::new(Self { broker: Arc::clone(broker), settings: settings.clone() })
    }

    /// Whether a connection's first bytes are this protocol's, or `None` while they do not tell.
    pub fn recognizes(first_bytes: &[u8]) -> Option<bool> {
        const MAX_FILLER_BYTES: usize = 8;
        let filler =
            first_bytes.iter().take(MAX_FILLER_BYTES).take_while(|it| b"\r\n".contains(it));
        let start = &first_bytes[filler.count()..];
        // HTTP's CONNECT is followed by a space.
        let openings: [&[u8]; 4] = [b"CONNECT\n", b"CONNECT\r", b"STOMP\n", b"STOMP\r"];
        if openings.iter().any(|opening| start.starts_with(opening)) {
            return Some(true);
        }
        openings.iter().all(|opening| !opening.starts_with(start)).then_some(false)
    }

    pub fn new_session(self: &Arc<Self>, visitor: impl Into<Visitor>) -> AnySession {
        AnySession::new(Conversation::new(Arc::clone(self), visitor.into()))
    }
}
