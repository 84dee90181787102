//! Takes the content out of a message's frame, so that it need not be held with the rest.

use bytes::BytesMut;

use super::framing::LENGTH_BYTES;
use super::{Format, Reader, Structure, declared_length};

/// A message's frame up to its content, changed to say that the content is empty.
pub struct Head {
    bytes: BytesMut,
    content_bytes: u32,
}

impl Head {
    /// `None` also for a frame that is malformed, which is found out when it is read whole.
    pub(super) fn find<T: Structure>(input: &[u8], format: Format) -> Option<Self> {
        let length = declared_length(input)?;
        let frame = &input[LENGTH_BYTES..];
        let frame = frame.get(..length as usize).unwrap_or(frame);
        let (offset, content_bytes) = Reader::find_content::<T>(frame, format)?;
        let shortened = length.checked_sub(content_bytes).filter(|it| *it as usize >= offset)?;

        let mut bytes = BytesMut::from(&input[..LENGTH_BYTES + offset]);
        bytes[..LENGTH_BYTES].copy_from_slice(&shortened.to_be_bytes());
        bytes.last_chunk_mut::<LENGTH_BYTES>()?.fill(0);
        Some(Self { bytes, content_bytes })
    }

    /// How much of the input it stands for. The content comes next.
    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn content_bytes(&self) -> u32 {
        self.content_bytes
    }

    /// Goes back in front of what followed the content, which makes an ordinary frame.
    pub fn rejoin(mut self, rest: &mut BytesMut) {
        self.bytes.extend_from_slice(rest);
        *rest = self.bytes;
    }
}
