//! A large payload goes to the store as it arrives, so that it is never in memory whole.

use std::time::Instant;

use bytes::{Buf, BytesMut};
use ferrymq_broker::Upload;
use ferrymq_transport::{Now, Output};

use super::conversation::Conversation;
use super::intake::{Intake, Progress};
use super::publishing::Arrival;
use crate::codec::{Head, Packet, kind};
use crate::fault::Fault;

pub(super) struct Uploading {
    /// Its message has no body yet.
    arrival: Arrival,
    upload: Upload,
    left_bytes: usize,
    /// `None` while the store has no room.
    pub progress: Option<Progress>,
}

impl Conversation {
    /// For a packet of which all but some payload is in `input`. Returns false if it has to be
    /// held whole: a retained message is, and so is any on a broker without a disk.
    pub(super) fn begin_upload(
        &mut self,
        head: Head,
        now: Now,
        input: &mut BytesMut,
    ) -> Result<bool, Fault> {
        let is_streamable = head.first_byte & 0xf1 == kind::PUBLISH;
        let Some(upload) = is_streamable.then(|| self.client.begin_upload()).flatten() else {
            return Ok(false);
        };
        let packet = Packet::read(self.outbox.version, head, &input[head.head_bytes..])?;
        self.trace(&packet);
        let Packet::Publish(mut publish) = packet else { return Ok(false) };
        let before_payload = input.len() - std::mem::take(&mut publish.payload.0).len();
        let arrival = self.arrival(&publish, now)?;
        input.advance(before_payload);
        let left_bytes = head.packet_bytes - before_payload;
        self.intake =
            Intake::Uploading(Box::new(Uploading { arrival, upload, left_bytes, progress: None }));
        self.intake.note_room(now.instant);
        Ok(true)
    }

    /// Returns false while the input belongs to an upload.
    pub(super) fn continue_upload(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<bool, Fault> {
        let Intake::Uploading(it) = &mut self.intake else { return Ok(true) };
        let offered = &input[..it.left_bytes.min(input.len())];
        let taken_bytes = match it.arrival.outgoing {
            Ok(_) => self.client.upload(&mut it.upload, offered)?,
            Err(_) => offered.len(),
        };
        it.note_taken(taken_bytes, offered.len(), now.instant);
        input.advance(taken_bytes);
        if it.left_bytes > 0 {
            return Ok(false);
        }
        if let Intake::Uploading(it) = std::mem::take(&mut self.intake) {
            let Uploading { mut arrival, upload, .. } = *it;
            if let Ok(outgoing) = &mut arrival.outgoing {
                outgoing.message.blob = Some(upload.finish()?);
            }
            self.admit(arrival, now, output)?;
        }
        Ok(true)
    }
}

impl Uploading {
    fn note_taken(&mut self, taken_bytes: usize, offered_bytes: usize, now: Instant) {
        self.left_bytes -= taken_bytes;
        match &mut self.progress {
            Some(progress) if taken_bytes == offered_bytes => progress.add(taken_bytes, now),
            progress => *progress = None,
        }
    }
}
