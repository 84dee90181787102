mod cache;
mod envelope;
mod format;
mod hostile;
mod negotiation;
mod primitive_maps;
mod round_trip;
pub(crate) mod samples;
mod streaming;
mod vectors;

use bytes::{BufMut, BytesMut};
use ferrymq_transport::Output;
use samples::samples;

use super::*;

const LOOSE: Format = Format::STANDALONE;
const TIGHT: Format = Format { is_tight: true, ..LOOSE };
const CACHED: Format = Format { cache_size: 4, ..LOOSE };

fn formats() -> impl Iterator<Item = Format> {
    (1..=12).flat_map(|version| {
        [(false, 0), (false, 1024), (true, 0), (true, 1024)].map(|(is_tight, cache_size)| Format {
            version,
            is_tight,
            cache_size,
            has_stack_traces: version % 2 == 0,
        })
    })
}

fn encode<T: Structure>(format: Format, structures: &[T]) -> Vec<u8> {
    let (mut encoder, mut output, mut bytes) = (Encoder::new(format), Output::default(), vec![]);
    structures.iter().for_each(|structure| encoder.encode(structure, &mut output));
    bytes.put(output);
    bytes
}

/// Every whole frame.
fn decode<T: Structure>(format: Format, bytes: &[u8]) -> Result<Vec<T>, DecodeError> {
    let (mut decoder, mut input) = (Decoder::new(format), BytesMut::from(bytes));
    std::iter::from_fn(|| decoder.next(&mut input).transpose()).collect()
}

fn hex(text: &str) -> Vec<u8> {
    let digits: String = text.split_whitespace().collect();
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

/// Puts the length before each of the frames that `|` separates.
fn frames(text: &str) -> Vec<u8> {
    let frame = |body: Vec<u8>| [&(body.len() as u32).to_be_bytes()[..], &body].concat();
    text.split('|').map(hex).flat_map(frame).collect()
}
