//! A large body leaves the input as it arrives.

use std::time::Instant;

use bytes::{Buf, BytesMut};
use ferrymq_broker::BrokerError;
use ferrymq_protocol::{Intake, LargeBody};

use super::conversation::Conversation;
use super::fault::Fault;
use crate::codec::{DecodeError, Head};

/// A frame's body.
pub(super) enum Content<'a> {
    Inline(&'a [u8]),
    Large(Result<LargeBody, BrokerError>),
}

impl Content<'_> {
    pub fn at_hand(&self) -> &[u8] {
        match self {
            Self::Inline(body) => body,
            Self::Large(Ok(LargeBody::Held(body, _))) => body,
            Self::Large(_) => &[],
        }
    }
}

pub(super) struct LargeFrame {
    head: Head,
    head_bytes: Vec<u8>,
    pub body: Intake,
}

impl Conversation {
    #[cold]
    pub fn begin_intake(&mut self, head: Head, input: &mut BytesMut, now: Instant) {
        let head_bytes = input[..head.body_start].to_vec();
        input.advance(head.body_start);
        let body =
            Intake::new(&self.client, head.content_length.unwrap_or(head.max_body_bytes), now);
        self.intake = Some(Box::new(LargeFrame { head, head_bytes, body }));
    }

    /// Hands over what there is of the body. Returns the frame once it has ended.
    pub fn pass_body(
        &mut self,
        input: &mut BytesMut,
        now: Instant,
    ) -> Result<Option<(Head, Vec<u8>, Content<'static>)>, Fault> {
        let Some(LargeFrame { head, body, .. }) = self.intake.as_deref_mut() else {
            return Ok(None);
        };
        let count = match head.content_length {
            Some(length) => (length - body.passed_bytes()).min(input.len() as u64) as usize,
            None => memchr::memchr(0, input).unwrap_or(input.len()),
        };
        if body.passed_bytes() + count as u64 > head.max_body_bytes {
            return Err(DecodeError::LargeBody(head.max_body_bytes).into());
        }
        let taken =
            body.offer(&input[..count], &mut self.client, now).map_err(|_| Fault::Halted)?;
        input.advance(taken);
        if taken < count {
            return Ok(None);
        }
        match input.try_get_u8() {
            Ok(0) => {}
            Ok(_) => return Err(DecodeError::NoNul.into()),
            Err(_) => return Ok(None),
        }
        Ok(self.intake.take().map(|it| (it.head, it.head_bytes, Content::Large(it.body.finish()))))
    }
}
