//! Gives a response the id that its request had before a datagram's number replaced it.

use std::collections::HashMap;

use bytes::Bytes;

use crate::datagram::{FIELDS_AT, NUMBER_AT, RESPONSE_REQUIRED_AT, TYPE_AT, int_at};
use crate::ending::Ending;

const MAX_UNANSWERED: usize = 1 << 20;

/// The local side's ids, by number.
#[derive(Default)]
pub(super) struct Requests(HashMap<i32, i32>);

impl Requests {
    pub fn note(&mut self, number: i32, frame: &[u8]) -> Result<(), Ending> {
        if let (Some(id), Some(1..)) = (int_at(frame, NUMBER_AT), frame.get(RESPONSE_REQUIRED_AT)) {
            if self.0.len() == MAX_UNANSWERED {
                return Err(Ending::Unanswered(MAX_UNANSWERED));
            }
            self.0.insert(number, id);
        }
        Ok(())
    }

    /// Leaves the start of any other frame as it is.
    pub fn restore(&mut self, start: Bytes) -> Result<Bytes, Ending> {
        if !matches!(start.get(TYPE_AT), Some(30..=34)) {
            return Ok(start);
        }
        // Passed on, a stray number could confirm another request.
        let id = int_at(&start, FIELDS_AT).and_then(|number| self.0.remove(&number));
        let id = id.ok_or(Ending::Malformed("a response to no request"))?;
        let mut start = Vec::from(start);
        start[FIELDS_AT..][..4].copy_from_slice(&id.to_be_bytes());
        Ok(start.into())
    }
}
