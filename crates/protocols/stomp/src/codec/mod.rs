//! STOMP's frames: where they end, and how their headers are spelled. It knows no broker.

mod decoder;
mod headers;

use std::cell::Cell;

pub(crate) use decoder::{
    Command, DecodeError, Decoder, Extent, Head, Limits, MAX_WHOLE_BODY_BYTES,
};
pub(crate) use headers::{Headers, Lines, Text, Version, text};

/// Some clients of Classic expect the line feed.
pub(crate) const END_OF_FRAME: &[u8] = b"\0\n";
pub(crate) const HEART_BEAT: &[u8] = b"\n";
const MAX_KEPT_SCRATCH_BYTES: usize = 64 << 10;

/// Lends the thread's buffer, empty, so that a connection needs none of its own.
pub(crate) fn with_scratch<T>(work: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    thread_local!(static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    let mut scratch = SCRATCH.take();
    let result = work(&mut scratch);
    if scratch.capacity() <= MAX_KEPT_SCRATCH_BYTES {
        scratch.clear();
        SCRATCH.set(scratch);
    }
    result
}
