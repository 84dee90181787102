//! The content of a large message goes to the broker as it arrives. What is left of its frame is
//! then read like any other.

use std::time::Instant;

use bytes::{Buf, BytesMut};
use ferrymq_broker::{BrokerError, Upload};
use ferrymq_message::BlobRef;
use ferrymq_protocol::Progress;

use super::Fault;
use super::conversation::Conversation;
use crate::codec::Head;

/// A text of 1 MiB and its length, which is the most that an XPath selector reads.
pub(super) const MAX_WHOLE_CONTENT_BYTES: u32 = (1 << 20) + 4;

/// Concerns the frame at the head of the input.
pub(super) struct Uploading {
    /// `None` once the content has passed.
    head: Option<Head>,
    /// After a refusal the content is skipped, to get to the rest of the frame and answer it.
    upload: Result<Upload, BrokerError>,
    content_bytes: usize,
    passed_bytes: usize,
    awaits_room: bool,
    progress: Progress,
}

impl Uploading {
    pub fn content_bytes(&self) -> usize {
        self.content_bytes
    }

    /// How much of the frame is no longer in the input.
    pub fn taken_bytes(&self) -> usize {
        self.head.as_ref().map_or(0, Head::size_bytes) + self.passed_bytes
    }

    pub fn awaits_room(&self) -> bool {
        self.awaits_room
    }

    /// The time spent waiting for the broker does not count against the peer.
    pub fn resume(&mut self, now: Instant) {
        self.awaits_room = false;
        self.progress = Progress::new(self.passed_bytes as u64, now);
    }

    pub fn finish(self) -> Result<BlobRef, BrokerError> {
        self.upload?.finish()
    }
}

impl Conversation {
    /// Returns whether the frame is one to stream.
    #[cold]
    pub fn begin_uploading(&mut self, input: &mut BytesMut, now: Instant) -> bool {
        if let Some(head) = self.decoder.head(input)
            && head.content_bytes() > MAX_WHOLE_CONTENT_BYTES
            && let Some(upload) = self.client.begin_upload()
        {
            input.advance(head.size_bytes());
            self.uploading = Some(Box::new(Uploading {
                content_bytes: head.content_bytes() as usize,
                head: Some(head),
                upload: Ok(upload),
                passed_bytes: 0,
                awaits_room: false,
                progress: Progress::new(0, now),
            }));
            return true;
        }
        false
    }

    /// Hands over what content there is. Returns whether `input` now starts with a frame.
    pub fn pass_content(&mut self, input: &mut BytesMut, now: Instant) -> Result<bool, Fault> {
        let Some(it) = self.uploading.as_deref_mut().filter(|it| it.head.is_some()) else {
            return Ok(true);
        };
        let offered = &input[..input.len().min(it.content_bytes - it.passed_bytes)];
        let taken = match it.upload.as_mut().map(|upload| self.client.upload(upload, offered)) {
            Ok(Ok(taken)) => taken,
            Ok(Err(BrokerError::Halted)) => return Err(Fault::Halted),
            Ok(Err(refusal)) => {
                it.upload = Err(refusal);
                offered.len()
            }
            Err(_) => offered.len(),
        };
        it.awaits_room = taken < offered.len();
        input.advance(taken);
        it.passed_bytes += taken;
        it.progress.note(it.passed_bytes as u64, now);
        let head = it.head.take_if(|_| it.passed_bytes == it.content_bytes);
        Ok(head.map(|head| head.rejoin(input)).is_some())
    }

    /// `None` while the broker holds the frame up, or the intake watches over its rest.
    pub fn upload_progress(&self) -> Option<&Progress> {
        let uploading = self.uploading.as_ref()?;
        (!uploading.awaits_room && self.intake.is_idle()).then_some(&uploading.progress)
    }
}
