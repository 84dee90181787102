//! Follows described values whose bytes come in pieces and are not kept.

use super::validation::MAX_DEPTH;
use super::value::size_width;
use super::{DecodeError, code};

/// It checks that each is whole, and does not look inside them.
#[derive(Debug, Default)]
pub struct Framing {
    skip_bytes: usize,
    /// How many bytes of a length are still to come, and what has come of it.
    length: (usize, usize),
    /// The values that it takes to end the one that has begun.
    owed: u32,
}

impl Framing {
    /// For bytes that start with the content of a value.
    pub fn after(content_bytes: usize) -> Self {
        Self { skip_bytes: content_bytes, ..Self::default() }
    }

    pub fn pass(&mut self, mut bytes: &[u8]) -> Result<(), DecodeError> {
        loop {
            let skipped = self.skip_bytes.min(bytes.len());
            self.skip_bytes -= skipped;
            let Some((&byte, rest)) = bytes[skipped..].split_first() else { return Ok(()) };
            bytes = rest;
            match (self.length, self.owed, byte) {
                ((1, so_far), ..) => {
                    (self.length, self.skip_bytes) = ((0, 0), so_far << 8 | usize::from(byte))
                }
                ((left @ 2.., so_far), ..) => {
                    self.length = (left - 1, so_far << 8 | usize::from(byte))
                }
                (_, 0, code::DESCRIBED) => self.owed = 2,
                (_, 0, _) => return Err(DecodeError::BadSection),
                (_, MAX_DEPTH.., code::DESCRIBED) => return Err(DecodeError::TooDeep),
                (_, _, code::DESCRIBED) => self.owed += 1,
                (_, _, code) => self.begin_primitive(code)?,
            }
        }
    }

    fn begin_primitive(&mut self, code: u8) -> Result<(), DecodeError> {
        self.owed -= 1;
        match code >> 4 {
            0xa.. => self.length = (size_width(code), 0),
            _ => self.skip_bytes = super::value::primitive_length(code, &[])?,
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<(), DecodeError> {
        let is_between = (self.skip_bytes, self.length.0, self.owed) == (0, 0, 0);
        if is_between { Ok(()) } else { Err(DecodeError::Truncated) }
    }
}
