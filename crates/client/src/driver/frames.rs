//! Reads whole frames of a bounded size from a stream.

use std::io;
use std::pin::pin;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use ferrymq_openwire::codec::{Decoder, Format, Structure, declared_length};
use ferrymq_transport::BoxStream;
use tokio::io::AsyncReadExt;

use crate::{Error, ErrorKind, Result};

const READ_BYTES: usize = 64 << 10;
const LEAST_READ_BYTES: usize = 4 << 10;
/// Beyond this the buffer grows with what has come, and not with what a frame claims.
const MOST_RESERVED_BYTES: usize = 1 << 20;

pub(super) struct Frames {
    pub input: BytesMut,
    pub decoder: Decoder,
    pub max_bytes: u32,
}

impl Frames {
    pub fn new(max_bytes: u32) -> Self {
        Self { input: BytesMut::new(), decoder: Decoder::new(Format::STANDALONE), max_bytes }
    }

    /// Ready once more has been read. The end of the stream is an error.
    pub fn poll_fill(
        &mut self,
        stream: &mut BoxStream,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        if self.input.capacity() - self.input.len() < LEAST_READ_BYTES {
            let length = declared_length(&self.input).unwrap_or(0) as usize;
            let missing = (length + LEAST_READ_BYTES).saturating_sub(self.input.len());
            self.input.reserve(missing.clamp(READ_BYTES, MOST_RESERVED_BYTES));
        }
        Poll::Ready(match ready!(pin!(stream.read_buf(&mut self.input)).poll(context))? {
            0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the broker closed it")),
            _ => Ok(()),
        })
    }

    pub fn next<T: Structure>(&mut self) -> Result<Option<T>> {
        while let Some(length) = declared_length(&self.input) {
            if length > self.max_bytes {
                let problem = format_args!(
                    "the broker sent a frame of {length} bytes, and the limit is {} \
                     (wireFormat.maxFrameSize)",
                    self.max_bytes
                );
                return Err(Error::new(ErrorKind::Protocol, problem));
            } else if !Decoder::has_whole_frame(&self.input) {
                break;
            }
            let frame = self.decoder.take_frame(&mut self.input).map_err(Error::malformed)?;
            if length as usize > READ_BYTES {
                // Otherwise the buffer would stay as large as the largest frame.
                self.input = BytesMut::from(&self.input[..]);
            }
            if frame.is_some() {
                return Ok(frame);
            }
        }
        Ok(None)
    }
}
