//! Frames (RFC 6455, section 5). A payload is passed on as it arrives, and never gathered.
//!
//! `fin: 1 | reserved: 3 | opcode: 4 | masked: 1 | length: 7`, then 2 or 8 more bytes of length
//! after 126 or 127, then 4 bytes of mask.

use bytes::{Buf, Bytes, BytesMut};
use ferrymq_transport::Output;

use crate::WebSocketSettings;
use crate::fault::Fault;

pub(crate) const CONTINUATION: u8 = 0;
pub(crate) const TEXT: u8 = 1;
pub(crate) const BINARY: u8 = 2;
pub(crate) const CLOSE: u8 = 8;
pub(crate) const PING: u8 = 9;
pub(crate) const PONG: u8 = 10;
const FIN: u8 = 0x80;
const MAX_CONTROL_BYTES: u64 = 125;

pub(crate) struct Control {
    pub opcode: u8,
    pub payload: Bytes,
}

#[derive(Default)]
pub(crate) struct Reader {
    takes_text: bool,
    /// The opcode of the message that has begun, and how large it is so far.
    message: Option<(u8, u64)>,
    is_last_frame: bool,
    left_bytes: u64,
    /// Turned so that it starts at the next byte.
    mask: [u8; 4],
    /// The start of a character that a text's piece ended in.
    cut_character: Vec<u8>,
}

impl Reader {
    pub fn new(takes_text: bool) -> Self {
        Self { takes_text, ..Self::default() }
    }

    /// Moves payloads to `data` up to the next control frame, or the end of the input.
    pub fn read(
        &mut self,
        input: &mut BytesMut,
        data: &mut BytesMut,
        settings: &WebSocketSettings,
    ) -> Result<Option<Control>, Fault> {
        loop {
            self.read_payload(input, data)?;
            let header = if self.left_bytes == 0 { read_header(input)? } else { None };
            let Some((first, length, mask, header_bytes)) = header else { return Ok(None) };
            let opcode = first & 0x0f;
            let (opcode, before) = match (opcode, self.message) {
                (CLOSE | PING | PONG, _) if first & FIN == 0 || length > MAX_CONTROL_BYTES => {
                    return Err(Fault::Malformed("a control frame is fragmented or too long"));
                }
                (CLOSE | PING | PONG, _) if input.len() < header_bytes + length as usize => {
                    return Ok(None);
                }
                (CLOSE | PING | PONG, _) => {
                    input.advance(header_bytes);
                    let mut payload = BytesMut::from(&input.split_to(length as usize)[..]);
                    unmask(&mut payload, mask);
                    return Ok(Some(Control { opcode, payload: payload.freeze() }));
                }
                (TEXT, None) if !self.takes_text => return Err(Fault::NotBinary),
                (TEXT | BINARY, None) => (opcode, 0),
                (CONTINUATION, Some(message)) => message,
                (CONTINUATION | TEXT | BINARY, _) => {
                    return Err(Fault::Malformed("its fragments are out of order"));
                }
                _ => return Err(Fault::Malformed("a frame has a reserved opcode")),
            };
            let (option, limit) = match opcode {
                TEXT => ("maxTextMessageSize", settings.max_text_bytes),
                _ => ("maxBinaryMessageSize", settings.max_binary_bytes),
            };
            let size_bytes = before.saturating_add(length);
            if size_bytes > limit {
                return Err(Fault::TooLarge(option, limit));
            }
            input.advance(header_bytes);
            self.message = Some((opcode, size_bytes));
            (self.is_last_frame, self.left_bytes, self.mask) = (first & FIN != 0, length, mask);
        }
    }

    fn read_payload(&mut self, input: &mut BytesMut, data: &mut BytesMut) -> Result<(), Fault> {
        let count = self.left_bytes.min(input.len() as u64) as usize;
        let piece = &mut input[..count];
        unmask(piece, self.mask);
        self.mask.rotate_left(count % 4);
        self.left_bytes -= count as u64;
        if matches!(self.message, Some((TEXT, _))) {
            self.check_text(piece)?;
        }
        data.extend_from_slice(piece);
        input.advance(count);
        if self.left_bytes == 0 && std::mem::take(&mut self.is_last_frame) {
            self.message = None;
            if !self.cut_character.is_empty() {
                return Err(Fault::NotUtf8);
            }
        }
        Ok(())
    }

    fn check_text(&mut self, mut piece: &[u8]) -> Result<(), Fault> {
        let unfinished = |bytes: &[u8]| match str::from_utf8(bytes) {
            Ok(_) => Ok(Vec::new()),
            Err(error) if error.error_len().is_none() => Ok(bytes[error.valid_up_to()..].to_vec()),
            Err(_) => Err(Fault::NotUtf8),
        };
        while !self.cut_character.is_empty() {
            let Some(byte) = piece.split_off_first() else { return Ok(()) };
            self.cut_character.push(*byte);
            self.cut_character = unfinished(&self.cut_character)?;
        }
        self.cut_character = unfinished(piece)?;
        Ok(())
    }
}

/// The first byte, the payload's length, the mask, and the header's own length.
type Header = (u8, u64, [u8; 4], usize);

fn read_header(input: &[u8]) -> Result<Option<Header>, Fault> {
    let [first, second, ref rest @ ..] = *input else { return Ok(None) };
    if first & 0x70 != 0 {
        return Err(Fault::Malformed("a frame has a reserved bit set"));
    } else if second & 0x80 == 0 {
        return Err(Fault::Malformed("a frame is not masked"));
    }
    let mut rest = rest;
    let length = match second & 0x7f {
        126 => rest.try_get_u16().map(u64::from),
        127 => rest.try_get_u64(),
        length => Ok(length.into()),
    };
    let (Ok(length), Ok(mask)) = (length, rest.try_get_u32()) else { return Ok(None) };
    Ok(Some((first, length, mask.to_be_bytes(), input.len() - rest.len())))
}

fn unmask(bytes: &mut [u8], mask: [u8; 4]) {
    let (words, rest) = bytes.as_chunks_mut::<4>();
    let word_mask = u32::from_ne_bytes(mask);
    words.iter_mut().for_each(|word| *word = (u32::from_ne_bytes(*word) ^ word_mask).to_ne_bytes());
    rest.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

pub(crate) fn write(opcode: u8, is_last: bool, payload: &Bytes, output: &mut Output) {
    let first = opcode | if is_last { FIN } else { 0 };
    match payload.len() {
        length @ ..126 => output.put(&[first, length as u8]),
        length @ ..65_536 => output.put(&[first, 126, (length >> 8) as u8, length as u8]),
        length => {
            output.put(&[first, 127]);
            output.put(&(length as u64).to_be_bytes());
        }
    }
    output.put_shared(payload);
}
