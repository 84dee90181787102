//! The frames that a session sends. A large body is read as the socket drains, and later frames
//! wait behind it.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use bytes::Bytes;
use ferrymq_broker::{BrokerError, Client, Download};
use ferrymq_message::BlobRef;
use ferrymq_transport::{Output, Peer};

use super::fault::Fault;
use crate::codec::END_OF_FRAME;
use crate::trace;

const MAX_UNREAD_ANSWER_BYTES: usize = 16 << 20;

enum Piece {
    Bytes(Bytes),
    Body(Box<Download>),
    End,
}

pub(super) struct Outbox {
    /// Credit bounds the deliveries among them.
    waiting: VecDeque<Piece>,
    /// Since the output was last seen to move.
    answer_bytes: usize,
    traced: Option<Peer>,
}

impl Outbox {
    pub fn new(traced: Option<Peer>) -> Self {
        Self { waiting: VecDeque::new(), answer_bytes: 0, traced }
    }

    pub fn is_streaming(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether the peer should be sent no new deliveries.
    pub fn is_backed_up(&self, output: &Output) -> bool {
        output.is_backed_up() || self.is_streaming()
    }

    pub fn send(&mut self, head: &[u8], body: &Bytes, blob: Option<&BlobRef>, output: &mut Output) {
        if let Some(peer) = self.traced {
            trace::log("sent to", peer, head, body);
        }
        if blob.is_none() && !self.is_streaming() {
            output.put(head);
            output.put_shared(body);
            return end_frame(output);
        }
        let body = match blob {
            Some(blob) => Piece::Body(Box::new(Download::new(blob.clone()))),
            None => Piece::Bytes(body.clone()),
        };
        self.waiting.extend([Piece::Bytes(Bytes::copy_from_slice(head)), body, Piece::End]);
    }

    /// `frame` lacks only its end.
    pub fn answer(&mut self, frame: &[u8], output: &mut Output) {
        self.answer_bytes += frame.len() + 3 * size_of::<Piece>();
        self.send(frame, &Bytes::new(), None, output);
    }

    /// Stops when the output is backed up, since a turn follows the end of that.
    pub fn stream(
        &mut self,
        client: &mut Client,
        waker: &Waker,
        output: &mut Output,
    ) -> Result<(), Fault> {
        while let Some(piece) = self.waiting.front_mut().filter(|_| !output.is_backed_up()) {
            match piece {
                Piece::Bytes(bytes) => {
                    self.answer_bytes = self.answer_bytes.saturating_sub(bytes.len());
                    output.put_shared(bytes);
                }
                Piece::End => {
                    self.answer_bytes = self.answer_bytes.saturating_sub(3 * size_of::<Piece>());
                    end_frame(output);
                }
                Piece::Body(download) => match client.download(download, waker) {
                    Ok(Poll::Ready(Some(chunk))) => {
                        output.put_shared(&chunk);
                        continue;
                    }
                    Ok(Poll::Ready(None)) => {}
                    Ok(Poll::Pending) => break,
                    Err(BrokerError::Halted) => return Err(Fault::Halted),
                    Err(cause) => return Err(Fault::Download(cause)),
                },
            }
            self.waiting.pop_front();
            if self.waiting.is_empty() {
                self.waiting.shrink_to_fit();
            }
        }
        Ok(())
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

fn end_frame(output: &mut Output) {
    output.put(END_OF_FRAME);
    output.end_frame();
}
