//! Messages with all of their content.

use std::collections::VecDeque;
use std::task::{Poll, Waker};

use ferrymq_message::{Body, Message, MessageId, Neutral, Unconvertible};

use crate::dead_letters::Marked;
use crate::queue::Item;
use crate::{BrokerError, Client, DeadLetterMarks, Download};

#[derive(Debug)]
pub struct Whole {
    pub id: MessageId,
    pub size_bytes: u64,
    pub delivery_count: u32,
    /// The one that it came by.
    pub protocol: &'static str,
    pub dead_letter: Option<DeadLetterMarks>,
    /// A [`Body::Large`] is to be downloaded.
    pub message: Neutral,
    /// Its body is malformed or too large, and so is given as its protocol's bytes.
    pub is_undecoded: bool,
}

impl Whole {
    /// No larger body is decoded, and an errand reads no further message once it has this much.
    pub const MAX_BYTES: u64 = 32 << 20;
}

#[derive(Default)]
pub(super) struct Reader {
    pub wholes: Vec<Whole>,
    size_bytes: u64,
    /// Of the first in the hand.
    download: Option<(Download, Vec<u8>)>,
}

impl Reader {
    pub fn is_full(&self) -> bool {
        self.size_bytes >= Whole::MAX_BYTES
    }

    /// It leaves a message in the hand while that waits for the disk.
    pub fn read(
        &mut self,
        hand: &mut VecDeque<Item>,
        client: &mut Client,
        waker: &Waker,
    ) -> Result<(), BrokerError> {
        while let Some(Item { entry, body: Some(body), .. }) = hand.front()
            && !self.is_full()
        {
            let (broker, overlay) = (client.shared_broker(), entry.overlay.as_deref());
            let stored = &body.message;
            let mut decoded = broker.neutral(stored, overlay);
            if let (Err(Unconvertible::BodyNeeded), Some(blob)) = (&decoded, &stored.blob)
                && blob.size_bytes() <= Whole::MAX_BYTES
            {
                let (download, bytes) =
                    self.download.get_or_insert_with(|| (Download::new(blob.clone()), Vec::new()));
                loop {
                    match client.download(download, waker)? {
                        Poll::Ready(Some(chunk)) => bytes.extend_from_slice(&chunk),
                        Poll::Ready(None) => break,
                        Poll::Pending => return Ok(()),
                    }
                }
                let body = self.download.take().map(|(_, it)| it.into()).unwrap_or_default();
                decoded = broker.neutral(&Message { body, blob: None, ..stored.clone() }, overlay);
            }
            let is_undecoded = decoded.is_err();
            let mut message = decoded.unwrap_or_else(|_| Neutral {
                body: stored.blob.clone().map_or(Body::Bytes(stored.body.clone()), Body::Large),
                ..broker.outline(stored, overlay)
            });
            message.header = stored.header;
            message.header.expires_at = entry.expires_at;
            self.size_bytes += stored.size_bytes() as u64 + message.size_bytes_beside(stored);
            self.wholes.push(Whole {
                id: entry.message,
                size_bytes: stored.whole_size_bytes(),
                delivery_count: entry.delivery_count,
                protocol: broker.formats.of(stored).map_or("", |it| it.name()),
                dead_letter: Marked { formats: broker.formats, entry, message: stored }.marks(),
                message,
                is_undecoded,
            });
            hand.pop_front();
        }
        Ok(())
    }
}
