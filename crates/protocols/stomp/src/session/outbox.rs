//! The frames that a session sends.

use bytes::Bytes;
use ferrymq_message::BlobRef;
use ferrymq_transport::{Output, Peer};

use crate::codec::END_OF_FRAME;
use crate::trace;

pub(super) struct Outbox {
    pub line: ferrymq_protocol::Outbox,
    traced: Option<Peer>,
}

impl Outbox {
    pub fn new(traced: Option<Peer>) -> Self {
        Self { line: ferrymq_protocol::Outbox::default(), traced }
    }

    pub fn send(&mut self, head: &[u8], body: &Bytes, blob: Option<&BlobRef>, output: &mut Output) {
        self.traced.iter().for_each(|peer| trace::log("sent to", *peer, head, body));
        self.line.tail(output).put(head);
        match blob {
            Some(blob) => self.line.put_blob(blob),
            None => self.line.tail(output).put_shared(body),
        }
        self.line.tail(output).put(END_OF_FRAME);
        self.line.end_frame(output);
    }

    /// `frame` lacks only its end.
    pub fn answer(&mut self, frame: &[u8], output: &mut Output) {
        self.traced.iter().for_each(|peer| trace::log("sent to", *peer, frame, &[]));
        self.line.answer(output, |out| {
            out.put(frame);
            out.put(END_OF_FRAME);
        });
        self.line.end_frame(output);
    }
}
