//! A large body leaves the input as it arrives: for the store, or if that has no disk, for memory
//! that the broker has set aside. Others may wait for either, so stalling forfeits it.

use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_broker::{BrokerError, Charge, Client, Upload};
use ferrymq_message::BlobRef;

use super::conversation::Conversation;
use super::fault::Fault;
use crate::codec::{DecodeError, Head};

/// A large body must grow by a step in each period.
const STEP_BYTES: u64 = 256 << 10;
const STEP_PERIOD: Duration = Duration::from_secs(30);

/// A frame's body.
pub(super) enum Content<'a> {
    Inline(&'a [u8]),
    Held(Bytes, Option<Charge>),
    Stored(Result<BlobRef, BrokerError>),
}

impl Content<'_> {
    pub fn at_hand(&self) -> &[u8] {
        match self {
            Self::Inline(body) => body,
            Self::Held(body, _) => body,
            Self::Stored(_) => &[],
        }
    }
}

enum Sink {
    Store(Upload),
    Memory(Vec<u8>, Option<Charge>),
    /// The body is skipped, to answer the frame and get to the next.
    Refused(BrokerError),
}

pub(super) struct Intake {
    head: Head,
    head_bytes: Vec<u8>,
    sink: Sink,
    passed_bytes: u64,
    /// How far it must have come by when. `None` while it waits for the broker.
    goal: Option<(u64, Instant)>,
}

impl Intake {
    pub fn awaits_room(&self) -> bool {
        self.goal.is_none()
    }

    pub fn resume(&mut self, now: Instant) {
        self.goal.get_or_insert((self.passed_bytes + STEP_BYTES, now + STEP_PERIOD));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.goal.map(|(_, deadline)| deadline)
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Fault> {
        match self.deadline() {
            Some(deadline) if now >= deadline => {
                Err(Fault::Stalled { step_bytes: STEP_BYTES, period: STEP_PERIOD })
            }
            _ => Ok(()),
        }
    }

    /// Returns how many of the bytes it has taken.
    fn offer(&mut self, bytes: &[u8], client: &mut Client) -> Result<usize, Fault> {
        match &mut self.sink {
            Sink::Store(upload) => match client.upload(upload, bytes) {
                Ok(taken) => return Ok(taken),
                Err(BrokerError::Halted) => return Err(Fault::Halted),
                Err(refusal) => self.sink = Sink::Refused(refusal),
            },
            Sink::Memory(body, charge) => {
                let most_bytes = self.head.content_length.unwrap_or(self.head.max_body_bytes);
                *charge = charge.take().or_else(|| client.reserve_intake(most_bytes));
                if charge.is_none() {
                    return Ok(0);
                }
                body.extend_from_slice(bytes);
            }
            Sink::Refused(_) => {}
        }
        Ok(bytes.len())
    }
}

impl Conversation {
    #[cold]
    pub fn begin_intake(&mut self, head: Head, input: &mut BytesMut, now: Instant) {
        let head_bytes = input[..head.body_start].to_vec();
        input.advance(head.body_start);
        let sink = self.client.begin_upload().map_or(Sink::Memory(Vec::new(), None), Sink::Store);
        let mut intake = Intake { head, head_bytes, sink, passed_bytes: 0, goal: None };
        intake.resume(now);
        self.intake = Some(Box::new(intake));
    }

    /// Hands over what there is of the body. Returns the frame once it has ended.
    pub fn pass_body(
        &mut self,
        input: &mut BytesMut,
        now: Instant,
    ) -> Result<Option<(Head, Vec<u8>, Content<'static>)>, Fault> {
        let Some(it) = self.intake.as_deref_mut() else { return Ok(None) };
        let count = match it.head.content_length {
            Some(length) => (length - it.passed_bytes).min(input.len() as u64) as usize,
            None => memchr::memchr(0, input).unwrap_or(input.len()),
        };
        if it.passed_bytes + count as u64 > it.head.max_body_bytes {
            return Err(DecodeError::LargeBody(it.head.max_body_bytes).into());
        }
        let taken = it.offer(&input[..count], &mut self.client)?;
        input.advance(taken);
        it.passed_bytes += taken as u64;
        if taken < count {
            it.goal = None;
            return Ok(None);
        }
        it.goal.take_if(|(goal_bytes, _)| it.passed_bytes >= *goal_bytes);
        it.resume(now);
        match input.try_get_u8() {
            Ok(0) => {}
            Ok(_) => return Err(DecodeError::NoNul.into()),
            Err(_) => return Ok(None),
        }
        Ok(self.intake.take().map(|it| {
            let content = match it.sink {
                Sink::Store(upload) => Content::Stored(upload.finish()),
                Sink::Memory(body, charge) => Content::Held(body.into_boxed_slice().into(), charge),
                Sink::Refused(refusal) => Content::Stored(Err(refusal)),
            };
            (it.head, it.head_bytes, content)
        }))
    }
}
