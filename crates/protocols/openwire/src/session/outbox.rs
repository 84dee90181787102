//! The frames that a session sends. A message with a blob is written around a gap.

use std::time::Instant;

use ferrymq_message::BlobRef;
use ferrymq_protocol::RefusalLog;
use ferrymq_transport::{Output, Peer};

use super::Fault;
use super::refusal::Refusal;
use crate::codec::{
    CommandHeader, ConnectionError, Encoder, ExceptionResponse, Format, MessageDispatch, Response,
    Structure,
};

pub(super) struct Outbox {
    pub line: ferrymq_protocol::Outbox,
    encoder: Encoder,
    peer: Peer,
    refusals: RefusalLog,
}

impl Outbox {
    pub fn new(format: Format, peer: Peer) -> Self {
        let (line, refusals) = Default::default();
        Self { line, encoder: Encoder::new(format), peer, refusals }
    }

    pub fn peer(&self) -> Peer {
        self.peer
    }

    /// Credit bounds these.
    pub fn dispatch(
        &mut self,
        dispatch: &MessageDispatch,
        blob: Option<&BlobRef>,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let tail = self.line.tail(output);
        if let Some(blob) = blob {
            let behind = self.encoder.encode_around(dispatch, blob.size_bytes(), tail);
            let behind = behind.ok_or(Fault::BodyTooLarge(blob.size_bytes()))?;
            self.line.put_blob(blob);
            self.line.tail(output).append(behind);
        } else {
            self.encoder.encode(dispatch, tail);
        }
        Ok(())
    }

    pub fn send(&mut self, command: &impl Structure, output: &mut Output) {
        self.line.answer(output, |out| self.encoder.encode(command, out));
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
        self.refusals.note(self.peer, refusal, now);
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
}
