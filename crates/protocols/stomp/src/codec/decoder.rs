//! Finds where a client's frame ends. It resumes at any byte, and looks at none twice.

use std::ops::Range;

use bytes::{Buf, BytesMut};
use memchr::{memchr, memchr2};

const MAX_COMMAND_BYTES: usize = 32;
/// These two are Classic's.
const MAX_LINE_BYTES: usize = 10 << 10;
const MAX_HEADERS: usize = 1000;
const MAX_HEAD_BYTES: u64 = 256 << 10;
/// A larger body is taken piece by piece.
pub(crate) const MAX_WHOLE_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Command {
    Connect,
    Send,
    Subscribe,
    Unsubscribe,
    Ack,
    Nack,
    Begin,
    Commit,
    Abort,
    Disconnect,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("\"{0}\" is not a command of a STOMP client; check the client's protocol and port")]
    UnknownCommand(String),

    #[error("a header has more than {MAX_LINE_BYTES} bytes; move its content to the body")]
    LongHeader,

    #[error("a frame has more than {MAX_HEADERS} headers; send fewer")]
    ManyHeaders,

    #[error("a frame's headers have more than {0} bytes; move their content to the body")]
    LargeHead(u64),

    #[error("a header has no colon; write NAME:VALUE, and an empty line before the body")]
    NoColon,

    #[error("a frame ends among its headers; put an empty line before the NUL byte")]
    EarlyNul,

    #[error("content-length is not a whole number; give it the body's size in bytes")]
    BadLength,

    #[error("no NUL byte follows content-length bytes of body; count bytes, and not characters")]
    NoNul,

    #[error(
        "a body has more than {0} bytes; split it, or raise wireFormat.maxDataLength and \
         wireFormat.maxFrameSize"
    )]
    LargeBody(u64),

    #[error("a frame other than SEND has a large body; leave it out")]
    UnwantedBody,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Limits {
    pub body_bytes: u64,
    pub frame_bytes: u64,
}

/// Offsets are from the frame's first byte.
#[derive(Debug, Clone)]
pub(crate) struct Head {
    pub command: Command,
    pub headers: Range<usize>,
    pub body_start: usize,
    pub content_length: Option<u64>,
    pub max_body_bytes: u64,
}

pub(crate) enum Extent {
    /// With the offset of its NUL byte.
    Whole(Head, usize),
    /// A SEND whose body the caller is to take, up to and with its NUL byte.
    Large(Head),
}

/// Its state concerns the frame at the start of the input.
#[derive(Default)]
pub(crate) struct Decoder {
    scanned: usize,
    line_start: usize,
    header_count: usize,
    /// From the command on. Its body starts at 0 until the empty line has come.
    head: Option<Head>,
}

impl Decoder {
    /// Removes only what lies between frames. After an extent, the caller removes the frame.
    pub fn next(
        &mut self,
        input: &mut BytesMut,
        limits: Limits,
    ) -> Result<Option<Extent>, DecodeError> {
        if self.scanned == 0 {
            let is_filler = |byte: &&u8| matches!(byte, b'\n' | b'\r' | b' ' | 0);
            input.advance(input.iter().take_while(is_filler).count());
        }
        while self.head.as_ref().is_none_or(|head| head.body_start == 0) {
            if !self.read_line(input, limits)? {
                return Ok(None);
            }
        }
        let extent = self.find_end(input)?;
        if extent.is_some() {
            *self = Self::default();
        }
        Ok(extent)
    }

    /// Returns whether there was a whole one.
    fn read_line(&mut self, input: &[u8], limits: Limits) -> Result<bool, DecodeError> {
        let end = memchr2(b'\n', 0, &input[self.scanned..]).map(|at| self.scanned + at);
        self.scanned = end.unwrap_or(input.len());
        let line = &input[self.line_start..self.scanned];
        let max_head_bytes = limits.frame_bytes.min(MAX_HEAD_BYTES);
        if self.head.is_none() && line.len() > MAX_COMMAND_BYTES {
            return Err(unknown_command(line));
        } else if line.len() > MAX_LINE_BYTES {
            return Err(DecodeError::LongHeader);
        } else if self.scanned as u64 >= max_head_bytes {
            return Err(DecodeError::LargeHead(max_head_bytes));
        }
        let Some(end) = end else { return Ok(false) };
        (self.scanned, self.line_start) = (end + 1, end + 1);
        match &mut self.head {
            None => self.head = Some(start_head(line, end + 1)?),
            Some(head) if matches!(line, b"" | b"\r") => {
                head.body_start = end + 1;
                head.max_body_bytes = limits.body_bytes.min(limits.frame_bytes - (end + 1) as u64);
            }
            Some(_) if input[end] == 0 => {}
            Some(_) if !line.contains(&b':') => return Err(DecodeError::NoColon),
            Some(_) if self.header_count == MAX_HEADERS => return Err(DecodeError::ManyHeaders),
            Some(head) => {
                (head.headers.end, self.header_count) = (end + 1, self.header_count + 1);
                if let (None, Some(digits)) =
                    (head.content_length, line.strip_prefix(b"content-length:"))
                {
                    let length =
                        str::from_utf8(digits.trim_ascii()).ok().and_then(|it| it.parse().ok());
                    head.content_length = Some(length.ok_or(DecodeError::BadLength)?);
                }
            }
        }
        if input[end] == 0 { Err(DecodeError::EarlyNul) } else { Ok(true) }
    }

    fn find_end(&mut self, input: &[u8]) -> Result<Option<Extent>, DecodeError> {
        let Some(head) = &self.head else { return Ok(None) };
        let input = &input[..input.len().min(head.body_start + MAX_WHOLE_BODY_BYTES + 1)];
        let arrived_bytes = input.len() - head.body_start;
        let length = head.content_length.or_else(|| {
            let found = memchr(0, &input[self.scanned..]).map(|at| self.scanned + at);
            self.scanned = input.len();
            found.map(|end| (end - head.body_start) as u64)
        });
        if length.unwrap_or(arrived_bytes as u64) > head.max_body_bytes {
            return Err(DecodeError::LargeBody(head.max_body_bytes));
        }
        match length.filter(|length| *length < arrived_bytes as u64) {
            Some(length) => match head.body_start + length as usize {
                end if input[end] == 0 => Ok(Some(Extent::Whole(head.clone(), end))),
                _ => Err(DecodeError::NoNul),
            },
            None if arrived_bytes <= MAX_WHOLE_BODY_BYTES => Ok(None),
            None if head.command == Command::Send => Ok(Some(Extent::Large(head.clone()))),
            None => Err(DecodeError::UnwantedBody),
        }
    }
}

fn start_head(line: &[u8], headers_start: usize) -> Result<Head, DecodeError> {
    let command = match line.trim_ascii_end() {
        b"SEND" => Command::Send,
        b"ACK" => Command::Ack,
        b"NACK" => Command::Nack,
        b"CONNECT" | b"STOMP" => Command::Connect,
        b"SUBSCRIBE" => Command::Subscribe,
        b"UNSUBSCRIBE" => Command::Unsubscribe,
        b"BEGIN" => Command::Begin,
        b"COMMIT" => Command::Commit,
        b"ABORT" => Command::Abort,
        b"DISCONNECT" => Command::Disconnect,
        _ => return Err(unknown_command(line)),
    };
    let headers = headers_start..headers_start;
    Ok(Head { command, headers, body_start: 0, content_length: None, max_body_bytes: 0 })
}

/// What follows the first word may be a passcode.
fn unknown_command(line: &[u8]) -> DecodeError {
    let start = &line[..line.len().min(MAX_COMMAND_BYTES)];
    let word = start.split(|byte| matches!(byte, b' ' | b':' | b'\\' | b'\r')).next();
    DecodeError::UnknownCommand(word.unwrap_or_default().escape_ascii().to_string())
}
