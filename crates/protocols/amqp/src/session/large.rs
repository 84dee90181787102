//! The body of a large message, which leaves the connection as it arrives.

use std::time::Instant;

use ferrymq_broker::{Charge, Client};
use ferrymq_protocol::{Intake, LARGE_BODY_BYTES, LargeBody};

use super::problem::{LIMIT_EXCEEDED, Problem};
use crate::codec::{DecodeError, Framing};
use crate::sections::Head;

pub(super) struct Large {
    /// All that comes before the body's content.
    pub head: Vec<u8>,
    pub intake: Intake,
    framing: Framing,
    /// On a broker without a disk: the memory set aside, beyond what the first section has declared.
    reserved_bytes: u64,
    further_charges: Vec<Charge>,
}

impl Large {
    /// Takes the head out of `buffer`, once the rest is large.
    pub fn begin(
        buffer: &mut Vec<u8>,
        client: &Client,
        now: Instant,
    ) -> Result<Option<Self>, Problem> {
        let Some(start) = buffer.get(..LARGE_BODY_BYTES) else { return Ok(None) };
        let (head_bytes, content_bytes) = match Head::scan(start) {
            Ok((head, rest)) if !rest.is_empty() => {
                (start.len() - rest.len(), head.lead.map_or(0, |it| it.content_bytes))
            }
            Ok(_) | Err(DecodeError::Truncated) => {
                let cause = format_args!(
                    "a message has {LARGE_BODY_BYTES} bytes or more before its body; move data from \
                     its properties into its body"
                );
                return Err(Problem::new(LIMIT_EXCEEDED, cause));
            }
            Err(cause) => return Err(cause.into()),
        };
        // A text of the size that an XPath selector reads stays whole.
        if buffer.len() - head_bytes <= LARGE_BODY_BYTES {
            return Ok(None);
        }
        let reserved_bytes = (content_bytes + 2 * LARGE_BODY_BYTES) as u64;
        Ok(Some(Self {
            head: buffer.drain(..head_bytes).collect(),
            intake: Intake::new(client, reserved_bytes, now),
            framing: Framing::after(content_bytes),
            reserved_bytes,
            further_charges: Vec::new(),
        }))
    }

    /// Leaves in `buffer` what there is no room for yet.
    pub fn feed(
        &mut self,
        buffer: &mut Vec<u8>,
        client: &mut Client,
        now: Instant,
    ) -> Result<(), Problem> {
        let size_bytes = self.intake.passed_bytes() + buffer.len() as u64;
        if size_bytes > self.reserved_bytes && !client.broker().is_persistent() {
            self.further_charges.push(client.reserve_intake(size_bytes).ok_or_else(no_memory)?);
            self.reserved_bytes += size_bytes;
        }
        let taken = self.intake.offer(buffer, client, now)?;
        self.framing.pass(&buffer[..taken])?;
        buffer.drain(..taken);
        buffer.shrink_to(LARGE_BODY_BYTES / 4);
        Ok(())
    }

    /// With the head.
    pub fn finish(self) -> (Vec<u8>, Result<LargeBody, Problem>) {
        let body = self.framing.finish().map_err(Problem::from);
        (self.head, body.and_then(|()| Ok(self.intake.finish()?)))
    }
}

pub(super) fn no_memory() -> Problem {
    let cause = "there is no memory for more large messages, and the broker has no disk; send them \
                 one at a time, or raise its memory limit";
    Problem::new(LIMIT_EXCEEDED, cause)
}
