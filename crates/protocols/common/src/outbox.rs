//! A blob is read as the socket drains, and later frames wait behind it.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use bytes::Buf;
use ferrymq_broker::{BrokerError, Client, Download};
use ferrymq_message::BlobRef;
use ferrymq_transport::Output;

use crate::{NotReading, UnreadAnswers};

enum Piece {
    /// With how much of it counts as unread answers.
    Bytes(Output, usize),
    Blob(Download),
    EndOfFrame,
}

/// While no blob is on its way, all goes straight to the output.
#[derive(Default)]
pub struct Outbox {
    /// Credit bounds the deliveries among them, and `unread` the rest.
    waiting: VecDeque<Piece>,
    unread: UnreadAnswers,
}

impl Outbox {
    #[inline]
    pub fn is_streaming(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether the peer should be sent no new deliveries.
    #[inline]
    pub fn is_backed_up(&self, output: &Output) -> bool {
        output.is_backed_up() || self.is_streaming()
    }

    #[inline]
    pub fn is_idle(&self, output: &Output) -> bool {
        output.is_empty() && !self.is_streaming()
    }

    /// Where the next bytes of a delivery go.
    #[inline]
    pub fn tail<'a>(&'a mut self, output: &'a mut Output) -> &'a mut Output {
        if self.is_streaming() { self.last_bytes().0 } else { output }
    }

    /// The blob follows what has been written, and all that is written from now on follows it.
    pub fn put_blob(&mut self, blob: &BlobRef) {
        self.waiting.push_back(Piece::Blob(Download::new(blob.clone())));
    }

    /// Stands for [`Output::end_frame`].
    #[inline]
    pub fn end_frame(&mut self, output: &mut Output) {
        if self.is_streaming() {
            self.waiting.push_back(Piece::EndOfFrame)
        } else {
            output.end_frame()
        }
    }

    /// Writes what no credit bounds.
    #[inline]
    pub fn answer(&mut self, output: &mut Output, write: impl FnOnce(&mut Output)) {
        let mut counted = 0;
        let (tail, counted, overhead_bytes) = match self.is_streaming() {
            true => {
                let (tail, counted) = self.last_bytes();
                let overhead_bytes = if tail.is_empty() { 2 * size_of::<Piece>() } else { 0 };
                (tail, counted, overhead_bytes)
            }
            false => (output, &mut counted, 0),
        };
        let before = tail.remaining();
        write(tail);
        let size_bytes = tail.remaining() - before + overhead_bytes;
        *counted += size_bytes;
        self.unread.size_bytes += size_bytes;
    }

    /// Call it in each turn. It stops when the output is backed up, since a turn follows the end
    /// of that. After an error the output ends in half a frame, so nothing more may be sent.
    pub fn stream(
        &mut self,
        client: &mut Client,
        waker: &Waker,
        output: &mut Output,
    ) -> Result<(), BrokerError> {
        while let Some(piece) = self.waiting.front_mut().filter(|_| !output.is_backed_up()) {
            match piece {
                Piece::Bytes(bytes, answer_bytes) => {
                    // With one blob after another, the output would never be seen to move.
                    self.unread.size_bytes = self.unread.size_bytes.saturating_sub(*answer_bytes);
                    output.append(std::mem::take(bytes));
                }
                Piece::EndOfFrame => output.end_frame(),
                Piece::Blob(download) => match client.download(download, waker)? {
                    Poll::Ready(Some(chunk)) => {
                        output.put_shared(&chunk);
                        continue;
                    }
                    Poll::Ready(None) => {}
                    Poll::Pending => break,
                },
            }
            self.waiting.pop_front();
            if self.waiting.is_empty() {
                self.waiting.shrink_to_fit();
            }
        }
        Ok(())
    }

    #[inline]
    pub fn check_is_read(&mut self, output: &Output) -> Result<(), NotReading> {
        self.unread.check(self.is_backed_up(output))
    }

    #[cold]
    fn last_bytes(&mut self) -> (&mut Output, &mut usize) {
        if !matches!(self.waiting.back(), Some(Piece::Bytes(..))) {
            self.waiting.push_back(Piece::Bytes(Output::default(), 0));
        }
        match self.waiting.back_mut() {
            Some(Piece::Bytes(bytes, answer_bytes)) => (bytes, answer_bytes),
            _ => unreachable!("the last piece has just been made one of bytes"),
        }
    }
}
