//! The broker's side of an OpenWire connection: frames to requests, notices to frames.
//!
//! It only translates. What it keeps is what OpenWire has and the broker has not: the ids that
//! the client chose, prefetch windows, and sends that wait for room.

mod connecting;
mod consuming;
mod conversation;
mod destinations;
mod directives;
mod dismissing;
mod fan_out;
mod fault;
mod handshake;
mod intake;
mod outbox;
mod parking;
mod producing;
mod refusal;
mod subscribing;
mod temporaries;
#[cfg(test)]
mod tests;
mod transacting;
mod uploading;
mod window;
mod xa;

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use bytes::BytesMut;
use ferrymq_broker::Broker;
use ferrymq_protocol::Prefixes;
use ferrymq_transport::{Now, Output, Received, Session, Status, Visitor};

use crate::codec::{Encoder, Format, WireFormatInfo};
use crate::{WireSettings, liveness};
use conversation::Conversation;
pub use fault::Fault;

/// What the connections of one connector share.
pub struct Endpoint {
    pub broker: Arc<Broker>,
    pub settings: WireSettings,
    pub prefixes: Prefixes,
    /// What clients are told the broker's address is.
    pub url: String,
}

pub struct OpenWireSession {
    endpoint: Arc<Endpoint>,
    visitor: Visitor,
    phase: Phase,
}

/// A stranger costs next to nothing until it has shaken hands.
enum Phase {
    New,
    Greeted { deadline: Instant },
    Open(Box<Conversation>),
    Gone,
}

impl OpenWireSession {
    pub fn new(endpoint: Arc<Endpoint>, visitor: impl Into<Visitor>) -> Self {
        Self { endpoint, visitor: visitor.into(), phase: Phase::New }
    }

    /// Whether a connection's first bytes are known to be OpenWire. The error says what they are.
    pub fn recognizes(first_bytes: &[u8]) -> Result<bool, Fault> {
        handshake::recognize(first_bytes)
    }
}

impl Session for OpenWireSession {
    type Fault = Fault;

    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Fault> {
        if let Phase::Greeted { .. } = self.phase
            && let Some(agreement) = handshake::read(input, &self.endpoint.settings)?
        {
            let opened = Conversation::open(&self.endpoint, &self.visitor, &agreement, now, output);
            self.phase = Phase::Open(Box::new(opened));
        }
        match &mut self.phase {
            Phase::Open(conversation) => conversation.receive(now, input, output),
            _ => Ok(Received::default()),
        }
    }

    fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<Fault> {
        let mut unread_bytes = unread.len();
        let was_in_use = match &mut self.phase {
            Phase::Open(conversation) => {
                unread_bytes += conversation.uploading.take().map_or(0, |it| it.taken_bytes());
                conversation.end()
            }
            _ => {
                // With nothing sent, it was a port probe, which is not worth a line.
                self.phase = Phase::Gone;
                false
            }
        };
        match unread_bytes {
            0 => was_in_use.then(|| Fault::abandoned(cause)),
            length => Some(Fault::Truncated(length)),
        }
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        let handshake_ms = self.endpoint.settings.handshake_limit_ms();
        match &mut self.phase {
            Phase::Open(conversation) => return conversation.advance(now, waker, output),
            Phase::New => {
                let offer = WireFormatInfo::offering(&self.endpoint.settings);
                Encoder::new(Format::STANDALONE).encode(&offer, output);
                let deadline = now.instant + liveness::duration(handshake_ms);
                self.phase = Phase::Greeted { deadline };
            }
            Phase::Greeted { deadline } if now.instant >= *deadline => {
                return Err(Fault::NoHandshake(handshake_ms));
            }
            Phase::Greeted { .. } | Phase::Gone => {}
        }
        Ok(())
    }

    fn status(&self) -> Status {
        match &self.phase {
            Phase::New | Phase::Greeted { .. } => Status::Reading,
            Phase::Open(conversation) => conversation.status(),
            Phase::Gone => Status::Finished,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::Greeted { deadline } => Some(*deadline),
            Phase::Open(conversation) => conversation.deadline(),
            Phase::New | Phase::Gone => None,
        }
    }

    fn needs_flush(&self) -> bool {
        matches!(&self.phase, Phase::Open(conversation) if conversation.client.needs_flush())
    }

    fn flush(&mut self) {
        if let Phase::Open(conversation) = &mut self.phase {
            conversation.client.flush();
        }
    }
}
