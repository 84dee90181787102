//! The frames that a session sends, and the bound on answers that nobody reads.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytes::Buf;
use ferrymq_transport::Output;

use super::Fault;
use super::refusal::Refusal;
use crate::codec::{
    CommandHeader, ConnectionError, Encoder, ExceptionResponse, Format, MessageDispatch, Response,
    Structure,
};

const MAX_UNREAD_ANSWER_BYTES: usize = 16 << 20;
/// The client hears of every refusal; the log needs only a sample.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Outbox {
    encoder: Encoder,
    peer: SocketAddr,
    /// Since the output was last seen to move.
    answer_bytes: usize,
    logged_at: Option<Instant>,
}

impl Outbox {
    pub fn new(format: Format, peer: SocketAddr) -> Self {
        let encoder = Encoder::new(format);
        Self { encoder, peer, answer_bytes: 0, logged_at: None }
    }

    pub fn peer(&self) -> SocketAddr {
        self.peer
    }

    /// Credit bounds these.
    pub fn dispatch(&mut self, dispatch: &MessageDispatch, output: &mut Output) {
        self.encoder.encode(dispatch, output);
    }

    pub fn send(&mut self, command: &impl Structure, output: &mut Output) {
        let before = output.remaining();
        self.encoder.encode(command, output);
        self.answer_bytes += output.remaining() - before;
    }

    pub fn confirm(&mut self, correlation_id: i32, output: &mut Output) {
        self.send(&Response { correlation_id, ..Response::default() }, output);
    }

    /// A command that expects no answer fails to the client's exception listener.
    pub fn refuse(
        &mut self,
        header: CommandHeader,
        refusal: &Refusal,
        now: Instant,
        output: &mut Output,
    ) {
        if self.logged_at.is_none_or(|logged_at| now >= logged_at + LOG_INTERVAL) {
            self.logged_at = Some(now);
            tracing::warn!("refused a request from {}: {refusal}", self.peer);
        }
        let (exception, correlation_id) = (Some(refusal.throwable()), header.id);
        if header.response_required {
            self.send(
                &ExceptionResponse { correlation_id, exception, ..Default::default() },
                output,
            );
        } else {
            self.send(&ConnectionError { exception, ..Default::default() }, output);
        }
    }

    /// Pausing the input instead could deadlock a client whose reading thread also writes.
    pub fn check_is_read(&mut self, output: &Output) -> Result<(), Fault> {
        if !output.is_backed_up() {
            self.answer_bytes = 0;
        } else if self.answer_bytes > MAX_UNREAD_ANSWER_BYTES {
            return Err(Fault::NotReading(MAX_UNREAD_ANSWER_BYTES));
        }
        Ok(())
    }
}
