//! The broker's side of an MQTT connection: packets to requests, notices to packets.
//!
//! It only translates. What must outlast the connection goes into the broker's kept session.

mod aliases;
mod aside;
mod connecting;
mod conversation;
mod delivering;
mod handover;
mod in_flight;
mod intake;
mod notes;
mod outbox;
mod publishing;
mod resuming;
mod subscribing;
mod subscription;
#[cfg(test)]
mod tests;
mod uploading;

use std::io;
use std::sync::Arc;
use std::task::Waker;
use std::time::Instant;

use bytes::BytesMut;
use ferrymq_broker::Client;
use ferrymq_transport::{Now, Output, Received, Session, Status, Visitor};

use crate::Endpoint;
use crate::fault::{Fault, Reason};
use conversation::Conversation;

const TRACE: &str = "ferrymq::trace";

pub(crate) struct MqttSession {
    endpoint: Arc<Endpoint>,
    visitor: Visitor,
    phase: Phase,
}

/// A stranger costs next to nothing until it has sent its CONNECT.
enum Phase {
    New { deadline: Option<Instant>, logging_in: Option<Box<Client>> },
    Open(Box<Conversation>),
    Gone,
}

impl MqttSession {
    pub fn new(endpoint: Arc<Endpoint>, visitor: impl Into<Visitor>) -> Self {
        Self {
            endpoint,
            visitor: visitor.into(),
            phase: Phase::New { deadline: None, logging_in: None },
        }
    }
}

impl Session for MqttSession {
    type Fault = Fault;

    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Fault> {
        if let Phase::New { logging_in, .. } = &mut self.phase
            && let Some(opened) =
                connecting::accept(&self.endpoint, (&self.visitor, logging_in), now, input, output)?
        {
            self.phase = Phase::Open(opened);
        }
        let Phase::Open(conversation) = &mut self.phase else { return Ok(Received::default()) };
        conversation.receive(now, input, output).inspect_err(|it| conversation.fail(it, output))
    }

    fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<Fault> {
        match &mut self.phase {
            Phase::Open(conversation) => conversation.end(),
            _ => self.phase = Phase::Gone,
        }
        // Devices drop off all the time, which is not worth a line unless a packet was lost.
        let how = cause.map_or_else(String::new, |cause| format!(" ({cause})"));
        (!unread.is_empty()).then(|| {
            let cause = format_args!(
                "it ended{how} after {} byte(s) of an MQTT packet; check the client and the network",
                unread.len()
            );
            Fault::new(Reason::Malformed, cause)
        })
    }

    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Fault> {
        let time_limit = self.endpoint.settings.connect_time_limit;
        match &mut self.phase {
            Phase::Open(conversation) => conversation
                .advance(now, waker, output)
                .inspect_err(|it| conversation.fail(it, output)),
            Phase::New { deadline, logging_in } => {
                logging_in.iter_mut().for_each(|it| it.take_notices(waker, &mut Vec::new()));
                if now.instant < *deadline.get_or_insert(now.instant + time_limit) {
                    return Ok(());
                }
                let cause = format_args!(
                    "it sent no MQTT CONNECT within {time_limit:?}; check the client, or raise \
                     transport.connectAttemptTimeout"
                );
                Err(Fault::new(Reason::KeepAliveTimeout, cause))
            }
            Phase::Gone => Ok(()),
        }
    }

    fn status(&self) -> Status {
        match &self.phase {
            Phase::New { logging_in: Some(it), .. } if it.is_logging_in() => Status::Paused,
            Phase::New { .. } => Status::Reading,
            Phase::Open(conversation) => conversation.status(),
            Phase::Gone => Status::Finished,
        }
    }

    fn deadline(&self) -> Option<Instant> {
        match &self.phase {
            Phase::New { deadline, .. } => *deadline,
            Phase::Open(conversation) => conversation.deadline(),
            Phase::Gone => None,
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
