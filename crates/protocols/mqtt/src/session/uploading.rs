//! A large payload leaves the input as it arrives, so that with a disk it is never in memory whole.

use bytes::{Buf, BytesMut};
use ferrymq_protocol::LargeBody;
use ferrymq_transport::{Now, Output};

use super::conversation::Conversation;
use super::intake::Intake;
use super::publishing::Arrival;
use crate::codec::{Head, Packet, kind};
use crate::fault::Fault;

pub(super) struct Uploading {
    /// Its message has no body yet.
    arrival: Arrival,
    pub payload: ferrymq_protocol::Intake,
    left_bytes: usize,
}

impl Conversation {
    /// For a packet of which all but some payload is in `input`. Returns false if it has to be
    /// held whole: a retained message is.
    pub(super) fn begin_upload(
        &mut self,
        head: Head,
        now: Now,
        input: &mut BytesMut,
    ) -> Result<bool, Fault> {
        if head.first_byte & 0xf1 != kind::PUBLISH {
            return Ok(false);
        }
        let packet = Packet::read(self.outbox.version, head, &input[head.head_bytes..])?;
        self.trace(&packet);
        let Packet::Publish(mut publish) = packet else { return Ok(false) };
        let before_payload = input.len() - std::mem::take(&mut publish.payload.0).len();
        let arrival = self.arrival(&publish, now)?;
        input.advance(before_payload);
        let left_bytes = head.packet_bytes - before_payload;
        let payload = ferrymq_protocol::Intake::new(&self.client, left_bytes as u64, now.instant);
        self.intake = Intake::Uploading(Box::new(Uploading { arrival, payload, left_bytes }));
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
        let taken_bytes = it.payload.offer(offered, &mut self.client, now.instant)?;
        it.left_bytes -= taken_bytes;
        input.advance(taken_bytes);
        if it.left_bytes > 0 {
            return Ok(false);
        }
        if let Intake::Uploading(it) = std::mem::take(&mut self.intake) {
            let (Uploading { mut arrival, payload, .. }, mut charge) = (*it, None);
            arrival.outgoing = arrival.outgoing.and_then(|mut outgoing| {
                match payload.finish()? {
                    LargeBody::Stored(blob) => outgoing.message.blob = Some(blob),
                    LargeBody::Held(body, held) => (outgoing.message.body, charge) = (body, held),
                }
                Ok(outgoing)
            });
            self.admit(arrival, charge, now, output)?;
        }
        Ok(true)
    }
}
