//! The tunnel's end of the pipe to its local side, which is a broker's session or a client.
//!
//! The handshake never crosses the tunnel: the local side's greeting is swallowed, and it is given
//! one that turns every encoding option off.

use std::io;

use bytes::BytesMut;
use ferrymq_openwire::WireSettings;
use ferrymq_transport::{BoxStream, Output, pipe};
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};

use crate::codec::{Command, Decoder, Encoder, Format, Structure, WireFormatInfo, declared_length};

/// As base64, this still fits the Java `int` that gives a document's length.
const MAX_FRAME_BYTES: u32 = 1 << 30;
const READ_BYTES: usize = 4 << 10;

pub struct FrameReader {
    pipe: ReadHalf<BoxStream>,
    input: BytesMut,
    decoder: Decoder,
    is_greeted: bool,
}

pub struct FrameWriter {
    pipe: WriteHalf<BoxStream>,
    encoder: Encoder,
}

/// The stream is the local side's end.
pub async fn open(wire: &WireSettings) -> io::Result<(BoxStream, FrameReader, FrameWriter)> {
    let greeting = WireFormatInfo::offering(&WireSettings {
        tight_encoding: false,
        cache: false,
        stack_traces: false,
        ..wire.clone()
    });
    let format = greeting.agree(wire).map_err(io::Error::other)?.format;
    let (local, own) = pipe();
    let (reading, writing) = tokio::io::split(own);
    let mut writer = FrameWriter { pipe: writing, encoder: Encoder::new(Format::STANDALONE) };
    writer.send(greeting).await?;
    writer.encoder = Encoder::new(format);
    let (input, decoder) = (BytesMut::new(), Decoder::new(format));
    Ok((local, FrameReader { pipe: reading, input, decoder, is_greeted: false }, writer))
}

impl FrameReader {
    /// `None` once the local side has closed. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> io::Result<Option<Command>> {
        loop {
            if !self.is_greeted {
                let greeting =
                    Decoder::new(Format::STANDALONE).next::<WireFormatInfo>(&mut self.input);
                self.is_greeted = greeting.map_err(io::Error::other)?.is_some();
            }
            let buffered_bytes = self.input.len();
            if self.is_greeted
                && let Some(command) =
                    self.decoder.next(&mut self.input).map_err(io::Error::other)?
            {
                if buffered_bytes - self.input.len() > 16 * READ_BYTES {
                    // The buffer would keep the size of its largest frame.
                    self.input = BytesMut::from(&self.input[..]);
                }
                return Ok(Some(command));
            }
            if let Some(length) = declared_length(&self.input).filter(|it| *it > MAX_FRAME_BYTES) {
                return Err(io::Error::other(format!(
                    "a frame of {length} bytes is too large for the HTTP tunnel; use tcp://"
                )));
            }
            self.input.reserve(READ_BYTES);
            if self.pipe.read_buf(&mut self.input).await? == 0 {
                return Ok(None);
            }
        }
    }
}

impl FrameWriter {
    /// Waits while the local side does not read. If the future is dropped, the pipe is of no more use.
    pub async fn send(&mut self, structure: impl Structure) -> io::Result<()> {
        let mut output = Output::default();
        self.encoder.encode(&structure, &mut output);
        drop(structure);
        self.pipe.write_all_buf(&mut output).await
    }
}
