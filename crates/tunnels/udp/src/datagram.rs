//! What one datagram says.
//!
//! Each is a loose, uncached frame: `i32 length`, `u8 type`, and mostly `i32 number`, which takes
//! the place of the command's id. Numbers count from 1 in each direction.
//!
//! | Type | After the type | Meaning |
//! |---|---|---|
//! | 1 | as over TCP | greeting, without a number |
//! | a command's | number, `bool` response required, fields | a whole command |
//! | 60, 61 | number, `1`, `i32` size, bytes | a part of a frame, and its last part |
//! | 65 | number, `0`, `i32` first, `i32` last | send these again |
//! | 15 | -10, `0` | probe |
//! | 253; 254 | nothing; a reason in UTF-8 | unknown connection; close |
//!
//! ActiveMQ has no acknowledgements, but a datagram whose number is long past makes it ask for
//! the one that it expects. That is the probe. Nor can it be told of a close, other than by a type
//! that it does not know, which fails its connection and all requests that wait.
//!
//! ActiveMQ gives its requests to send again a number, yet does not count those that it
//! receives. So ours have none: 0 marks a request, and -1 and -2 the answers to a probe.

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::Value;
use ferrymq_openwire::WireSettings;
use ferrymq_openwire::codec::{Encoder, FlushCommand, Format, Structure, WireFormatInfo};
use ferrymq_transport::Output;

use crate::ending::Ending;

pub(crate) const LENGTH_BYTES: usize = 4;
pub(crate) const TYPE_AT: usize = 4;
pub(crate) const NUMBER_AT: usize = 5;
pub(crate) const RESPONSE_REQUIRED_AT: usize = 9;
/// Where a command's own fields start.
pub(crate) const FIELDS_AT: usize = 10;
pub(crate) const PART_HEADER_BYTES: usize = 14;
/// Leaves room for ActiveMQ's subtraction of the probe's number.
pub(crate) const LAST_NUMBER: i32 = i32::MAX - 1024;

const PART: u8 = 60;
const LAST_PART: u8 = 61;
const REPLAY: u8 = 65;
const UNKNOWN: u8 = 253;
const CLOSE: u8 = 254;

const REQUEST: i32 = 0;
const READY: i32 = -1;
const BUSY: i32 = -2;
/// ActiveMQ answers only if it is more than 5 off.
const PROBE: i32 = -10;
const MAX_REASON_CHARS: usize = 400;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    Whole,
    Part,
    LastPart,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Datagram<'a> {
    Greeting {
        version: i32,
    },
    Data {
        number: i32,
        piece: Piece,
        bytes: &'a [u8],
    },
    /// ActiveMQ's answer to a probe, or to a datagram that is far ahead.
    Report {
        number: i32,
        expected: i32,
        has_gap: bool,
    },
    Request {
        first: i32,
        last: i32,
    },
    Probe,
    /// All before `expected` has arrived. A busy peer wants no more for now.
    Status {
        expected: i32,
        is_busy: bool,
    },
    Close {
        reason: &'a [u8],
    },
    Unknown,
}

impl<'a> Datagram<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Ending> {
        Self::recognize(bytes).ok_or(Ending::Malformed("a malformed datagram"))
    }

    fn recognize(bytes: &'a [u8]) -> Option<Self> {
        let code = *bytes.get(TYPE_AT)?;
        let number = int_at(bytes, NUMBER_AT);
        let counted = number.filter(|number| (1..=LAST_NUMBER).contains(number));
        if let PART | LAST_PART = code {
            // ActiveMQ writes a wrong length in front of these.
            let data = bytes.get(PART_HEADER_BYTES..)?;
            let piece = if code == PART { Piece::Part } else { Piece::LastPart };
            let is_whole = int_at(bytes, FIELDS_AT)? as usize == data.len();
            return is_whole.then_some(Self::Data { number: counted?, piece, bytes: data });
        }
        if frame_bytes(bytes)? != bytes.len() {
            return None;
        }
        let rest = &bytes[NUMBER_AT..];
        Some(match code {
            WireFormatInfo::CODE => {
                Self::Greeting { version: int_at(rest.strip_prefix(&WireFormatInfo::MAGIC)?, 0)? }
            }
            REPLAY => {
                let (first, last) = (int_at(bytes, FIELDS_AT)?, int_at(bytes, FIELDS_AT + 4)?);
                match number? {
                    REQUEST => Self::Request { first, last },
                    READY => Self::Status { expected: first, is_busy: false },
                    BUSY => Self::Status { expected: first, is_busy: true },
                    _ => Self::Report { number: counted?, expected: first, has_gap: first < last },
                }
            }
            CLOSE => Self::Close { reason: rest },
            UNKNOWN => Self::Unknown,
            FlushCommand::CODE if number == Some(PROBE) => Self::Probe,
            _ if is_command(code) && bytes.len() >= FIELDS_AT => {
                Self::Data { number: counted?, piece: Piece::Whole, bytes }
            }
            _ => return None,
        })
    }
}

pub(crate) fn is_command(code: u8) -> bool {
    matches!(code, 2..=34 | 90 | 92)
}

pub(crate) fn int_at(bytes: &[u8], offset: usize) -> Option<i32> {
    bytes.get(offset..)?.first_chunk().copied().map(i32::from_be_bytes)
}

/// The size of the frame that starts here, with its length prefix.
pub(crate) fn frame_bytes(start: &[u8]) -> Option<usize> {
    Some((int_at(start, 0)? as u32 as usize).saturating_add(LENGTH_BYTES))
}

/// A peer's words, made fit for a log.
pub(crate) fn printable(reason: &[u8]) -> String {
    let text = String::from_utf8_lossy(reason);
    text.chars().filter(|it| !it.is_control()).take(MAX_REASON_CHARS).collect()
}

pub(crate) fn encode(structure: &impl Structure) -> Bytes {
    let mut output = Output::default();
    Encoder::new(Format::STANDALONE).encode(structure, &mut output);
    output.copy_to_bytes(output.remaining())
}

/// The nonce tells a new connection from an earlier one with the same address.
pub(crate) fn greeting(wire: &WireSettings, nonce: Option<i64>) -> Bytes {
    let limit = ("MaxFrameSize".to_owned(), Value::Long(wire.max_frame_bytes.into()));
    let nonce = nonce.map(|nonce| ("Nonce".to_owned(), Value::Long(nonce)));
    let options = [limit].into_iter().chain(nonce).collect();
    encode(&WireFormatInfo { version: wire.version.into(), options })
}

pub(crate) fn part(number: i32, is_last: bool, data: &[u8]) -> Bytes {
    let code = if is_last { LAST_PART } else { PART };
    frame(code, &[&number.to_be_bytes(), &[1], &(data.len() as i32).to_be_bytes(), data])
}

pub(crate) fn request(first: i32, last: i32) -> Bytes {
    replay(REQUEST, first, last)
}

pub(crate) fn status(expected: i32, is_busy: bool) -> Bytes {
    replay(if is_busy { BUSY } else { READY }, expected, 0)
}

pub(crate) fn replay(number: i32, first: i32, last: i32) -> Bytes {
    frame(REPLAY, &[&number.to_be_bytes(), &[0], &first.to_be_bytes(), &last.to_be_bytes()])
}

pub(crate) fn probe() -> Bytes {
    frame(FlushCommand::CODE, &[&PROBE.to_be_bytes(), &[0]])
}

/// An empty reason is an orderly close.
pub(crate) fn close(reason: &str) -> Bytes {
    frame(CLOSE, &[reason.as_bytes()])
}

pub(crate) fn unknown() -> Bytes {
    frame(UNKNOWN, &[])
}

fn frame(code: u8, fields: &[&[u8]]) -> Bytes {
    let length = 1 + fields.iter().map(|field| field.len()).sum::<usize>();
    let mut frame = Vec::with_capacity(LENGTH_BYTES + length);
    frame.put_u32(length as u32);
    frame.put_u8(code);
    fields.iter().for_each(|field| frame.put_slice(field));
    frame.into()
}
