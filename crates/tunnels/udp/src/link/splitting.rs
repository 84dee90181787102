//! Cuts the local side's frames into numbered datagrams, without waiting for a whole frame.

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_openwire::codec::{KeepAliveInfo, WireFormatInfo};

use super::requests::Requests;
use crate::datagram::{self, FIELDS_AT, NUMBER_AT, PART_HEADER_BYTES, TYPE_AT};
use crate::ending::Ending;

pub(super) struct Splitter {
    datagram_bytes: usize,
    /// What is left of a frame whose first part has been cut.
    left_bytes: usize,
}

impl Splitter {
    pub fn new(datagram_bytes: usize) -> Self {
        Self { datagram_bytes, left_bytes: 0 }
    }

    /// `None` until `input` holds enough.
    pub fn next(
        &mut self,
        number: i32,
        input: &mut BytesMut,
        requests: &mut Requests,
    ) -> Result<Option<Bytes>, Ending> {
        let room = self.datagram_bytes - PART_HEADER_BYTES;
        if self.left_bytes == 0 {
            let Some(size) = skip_to_command(input) else { return Ok(None) };
            let is_whole = size <= self.datagram_bytes;
            if input.len() < if is_whole { size } else { room } {
                return Ok(None);
            }
            requests.note(number, input)?;
            input[NUMBER_AT..][..4].copy_from_slice(&number.to_be_bytes());
            if is_whole {
                // A copy, so that the replay buffer does not keep all of `input` alive.
                return Ok(Some(Bytes::copy_from_slice(&input.split_to(size))));
            }
            self.left_bytes = size;
        }
        let size = room.min(self.left_bytes);
        let Some(data) = input.get(..size) else { return Ok(None) };
        self.left_bytes -= size;
        let part = datagram::part(number, self.left_bytes == 0, data);
        input.advance(size);
        Ok(Some(part))
    }
}

/// Drops the frames that are meant for the link itself, and gives the size of the next other one.
fn skip_to_command(input: &mut BytesMut) -> Option<usize> {
    loop {
        let size = datagram::frame_bytes(input)?;
        if size >= FIELDS_AT
            && !matches!(*input.get(TYPE_AT)?, WireFormatInfo::CODE | KeepAliveInfo::CODE)
        {
            return Some(size);
        }
        if input.len() < size {
            return None;
        }
        input.advance(size);
    }
}
