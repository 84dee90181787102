//! The frames that a session sends, and the bound on answers that nobody reads.
//!
//! A message with a blob is written around a gap, which is filled as the socket drains. Later
//! frames wait behind it.

use std::collections::VecDeque;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use bytes::Buf;
use ferrymq_broker::{BrokerError, Client, Download};
use ferrymq_message::BlobRef;
use ferrymq_transport::{Output, Peer};

use super::Fault;
use super::refusal::Refusal;
use crate::codec::{
    CommandHeader, ConnectionError, Encoder, ExceptionResponse, Format, MessageDispatch, Response,
    Structure,
};

const MAX_UNREAD_ANSWER_BYTES: usize = 16 << 20;
/// The client hears of every refusal; the log needs only a sample.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

struct Gap {
    content: Download,
    /// All that follows, up to the next gap.
    behind: Output,
}

pub(super) struct Outbox {
    gaps: VecDeque<Gap>,
    encoder: Encoder,
    peer: Peer,
    /// Since the output was last seen to move.
    answer_bytes: usize,
    logged_at: Option<Instant>,
}

impl Outbox {
    pub fn new(format: Format, peer: Peer) -> Self {
        let encoder = Encoder::new(format);
        Self { gaps: VecDeque::new(), encoder, peer, answer_bytes: 0, logged_at: None }
    }

    pub fn peer(&self) -> Peer {
        self.peer
    }

    /// Whether the peer should be sent no new deliveries.
    pub fn is_backed_up(&self, output: &Output) -> bool {
        output.is_backed_up() || !self.gaps.is_empty()
    }

    pub fn is_idle(&self, output: &Output) -> bool {
        output.is_empty() && self.gaps.is_empty()
    }

    /// Credit bounds these.
    pub fn dispatch(
        &mut self,
        dispatch: &MessageDispatch,
        blob: Option<&BlobRef>,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let output = self.gaps.back_mut().map_or(output, |gap| &mut gap.behind);
        if let Some(blob) = blob {
            let behind = self.encoder.encode_around(dispatch, blob.size_bytes(), output);
            let behind = behind.ok_or(Fault::BodyTooLarge(blob.size_bytes()))?;
            self.gaps.push_back(Gap { content: Download::new(blob.clone()), behind });
        } else {
            self.encoder.encode(dispatch, output);
        }
        Ok(())
    }

    /// Stops when the output is backed up, since a turn follows the end of that.
    pub fn fill_gaps(
        &mut self,
        client: &mut Client,
        waker: &Waker,
        output: &mut Output,
    ) -> Result<(), Fault> {
        while let Some(gap) = self.gaps.front_mut().filter(|_| !output.is_backed_up()) {
            match client.download(&mut gap.content, waker) {
                Ok(Poll::Ready(Some(chunk))) => output.put_shared(&chunk),
                Ok(Poll::Ready(None)) => {
                    output.append(std::mem::take(&mut gap.behind));
                    self.gaps.pop_front();
                    // With one gap after another, the output would never be seen to move.
                    let waiting: usize = self.gaps.iter().map(|it| it.behind.remaining()).sum();
                    self.answer_bytes = self.answer_bytes.min(output.remaining() + waiting);
                }
                Ok(Poll::Pending) => break,
                Err(BrokerError::Halted) => return Err(Fault::Halted),
                Err(cause) => return Err(Fault::Download(cause)),
            }
        }
        Ok(())
    }

    pub fn send(&mut self, command: &impl Structure, output: &mut Output) {
        let output = self.gaps.back_mut().map_or(output, |gap| &mut gap.behind);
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
        if !self.is_backed_up(output) {
            self.answer_bytes = 0;
        } else if self.answer_bytes > MAX_UNREAD_ANSWER_BYTES {
            return Err(Fault::NotReading(MAX_UNREAD_ANSWER_BYTES));
        }
        Ok(())
    }
}
