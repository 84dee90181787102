//! A large message on its way in: a header, and then chunks. Its size is unknown until the last.

use std::time::Instant;

use ferrymq_broker::BrokerError;
use ferrymq_message::{Format, Revision, Value};
use ferrymq_protocol::{Intake, LARGE_BODY_BYTES, LargeBody};
use ferrymq_transport::Now;

use super::answers::Answer;
use super::channel::{Channel, Stall};
use super::link::Link;
use super::producing::Send;
use super::refusal::Refusal;
use crate::codec::WireHeader;
use crate::{CoreFormat, keys};

/// With more than this in the beginnings of a connection's uploads, the next goes to the store.
const MAX_BUFFERED_BYTES: usize = 4 * LARGE_BODY_BYTES;

pub(super) struct Upload {
    /// A refusal waits for the last chunk, which is the one that the client listens after.
    send: Result<Send, Refusal>,
    /// What the intake has yet to take. A body that stays small needs none.
    buffer: Vec<u8>,
    /// With the limit on the body, if that is kept in memory.
    intake: Option<(Intake, Option<u64>)>,
}

impl Upload {
    pub fn deadline(&self) -> Option<Instant> {
        self.intake.as_ref()?.0.deadline()
    }

    pub fn holds_room(&self) -> bool {
        self.intake.is_some()
    }

    /// The broker has not been reading its connection.
    pub fn excuse(&mut self, now: Instant) {
        self.intake.iter_mut().for_each(|(intake, _)| intake.excuse(now));
    }

    fn refused(refusal: Refusal) -> Self {
        Self { send: Err(refusal), buffer: Vec::new(), intake: None }
    }
}

impl Link {
    /// A client whose stream has failed starts its next message without a word.
    pub fn begin_upload(&mut self, channel: &mut Channel, header: &WireHeader<'_>, now: Now) {
        self.drop_upload(channel);
        let send = match self.buffered_bytes + header.properties.len() {
            held_bytes if held_bytes > self.endpoint.settings.max_packet_bytes => {
                let things = "bytes in the headers of unfinished large messages";
                Err(BrokerError::TooMany { things, limit: self.buffered_bytes }.into())
            }
            _ => self.prepare(channel, header, &[], true, now),
        };
        let upload = Upload { send, buffer: Vec::new(), intake: None };
        self.keep_upload(channel, Box::new(upload));
    }

    pub fn drop_upload(&mut self, channel: &mut Channel) -> Option<Box<Upload>> {
        channel.upload.take().inspect(|upload| self.buffered_bytes -= upload.held_bytes())
    }

    fn keep_upload(&mut self, channel: &mut Channel, upload: Box<Upload>) {
        self.buffered_bytes += upload.held_bytes();
        channel.upload = Some(upload);
    }

    /// The connection goes on: a client whose stream has failed never says so.
    pub fn give_up_if_stalled(&mut self, channel: &mut Channel, now: Instant) {
        let intake = channel.upload.as_ref().and_then(|upload| upload.intake.as_ref());
        if intake.is_some_and(|(intake, _)| intake.check_progress(now).is_err()) {
            self.refusals.note(self.peer, &Refusal::StalledUpload, now);
            self.drop_upload(channel);
            self.keep_upload(channel, Box::new(Upload::refused(Refusal::StalledUpload)));
        }
    }

    /// For a connection that is ending, and cannot wait. Returns the message, once it is whole.
    pub fn salvage_chunk(
        &mut self,
        channel: &mut Channel,
        bytes: &[u8],
        plain_size: Option<i64>,
        now: Now,
    ) -> Option<Send> {
        let mut upload = self.drop_upload(channel)?;
        match (self.feed(&mut upload, bytes, now.instant), plain_size) {
            (Ok(None), Some(plain_size)) => return upload.finish(plain_size).ok(),
            (Ok(None), None) => self.keep_upload(channel, upload),
            _ => tracing::warn!(
                "dropped an unconfirmed large message from {}, which left while there was no room \
                 for it; send synchronously",
                self.peer
            ),
        }
        None
    }

    pub fn take_chunk(
        &mut self,
        channel: &mut Channel,
        bytes: &[u8],
        plain_size: Option<i64>,
        wants_answer: bool,
        now: Now,
    ) -> Result<Answer, Refusal> {
        let Some(mut upload) = self.drop_upload(channel) else {
            let refusal = Refusal::OutOfOrder("a chunk belongs to no large message");
            return Err(self.doom_sends(channel, refusal));
        };
        let rest = self.feed(&mut upload, bytes, now.instant)?;
        let (None, Some(plain_size)) = (rest, plain_size) else {
            self.keep_upload(channel, upload);
            let stall = |rest: &[u8]| Box::new(Stall::Chunk { rest: rest.to_vec(), plain_size });
            return Ok(rest.map(stall).map_or(Answer::Now, Answer::Stalled));
        };
        match upload.finish(plain_size) {
            Ok(send) => self.offer(channel, send, wants_answer, None, now.instant),
            Err(refusal) => Err(self.doom_sends(channel, refusal)),
        }
    }

    /// Returns what is left of `bytes`, if the upload has to wait for room.
    fn feed<'a>(
        &mut self,
        upload: &mut Upload,
        bytes: &'a [u8],
        now: Instant,
    ) -> Result<Option<&'a [u8]>, Refusal> {
        let size_bytes = upload.buffer.len() + bytes.len();
        if upload.send.is_err() {
            return Ok(None);
        } else if upload.intake.is_none()
            && size_bytes <= LARGE_BODY_BYTES
            && self.buffered_bytes + size_bytes <= MAX_BUFFERED_BYTES
        {
            upload.buffer.extend_from_slice(bytes);
            return Ok(None);
        }
        let (intake, limit) = upload.intake.get_or_insert_with(|| {
            let most_bytes = self.endpoint.settings.max_packet_bytes as u64;
            let limit = self.client.begin_upload().is_none().then_some(most_bytes);
            (Intake::new(&self.client, most_bytes, now), limit)
        });
        if let Some(limit_bytes) =
            limit.filter(|it| intake.passed_bytes() + size_bytes as u64 > *it)
        {
            *upload = Upload::refused(BrokerError::BodyTooLarge { limit_bytes }.into());
            return Ok(None);
        }
        if !upload.buffer.is_empty() {
            let taken = intake.offer(&upload.buffer, &mut self.client, now)?;
            upload.buffer = upload.buffer.split_off(taken);
            if !upload.buffer.is_empty() {
                return Ok(Some(bytes));
            }
        }
        let taken = intake.offer(bytes, &mut self.client, now)?;
        Ok(Some(&bytes[taken..]).filter(|rest| !rest.is_empty()))
    }
}

impl Upload {
    fn held_bytes(&self) -> usize {
        self.buffer.len() + self.send.as_ref().map_or(0, |it| it.outgoing.message.size_bytes())
    }

    fn finish(self, plain_size: i64) -> Result<Send, Refusal> {
        let mut send = self.send?;
        let message = &mut send.outgoing.message;
        // The client of a compressed message has only this to tell its size by.
        if plain_size >= 0 {
            let set_properties = vec![(keys::PLAIN_SIZE.to_owned(), Value::Long(plain_size))];
            let revision = Revision { set_properties, ..Revision::default() };
            CoreFormat.revise(message, &revision).into_iter().for_each(|it| *message = it);
        }
        match self.intake.map(|(intake, _)| intake.finish()).transpose()? {
            None => message.body = self.buffer.into_boxed_slice().into(),
            Some(LargeBody::Held(body, charge)) => (message.body, send.intake) = (body, charge),
            Some(LargeBody::Stored(blob)) => message.blob = Some(blob),
        }
        Ok(send)
    }
}
