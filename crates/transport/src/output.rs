//! The bytes that a connection has yet to write.

use std::collections::VecDeque;
use std::io::IoSlice;

use bytes::{Buf, Bytes, BytesMut};

/// Below this, copying is cheaper than another slice in a vectored write.
const SHARE_FROM_BYTES: usize = 16 << 10;
const BACKED_UP_BYTES: usize = 256 << 10;

#[derive(Debug, Default)]
pub struct Output {
    chunks: VecDeque<Bytes>,
    chunked_bytes: usize,
    /// Follows the chunks.
    tail: BytesMut,
    /// Only for a transport that keeps frames apart.
    frames: Option<Box<Frames>>,
    is_outlet_backed_up: bool,
}

#[derive(Debug, Default)]
struct Frames {
    lengths: VecDeque<usize>,
    total_bytes: usize,
    /// A part of the frame that has not ended has been taken, so its end may bring no bytes.
    is_begun: bool,
}

impl Output {
    pub fn put(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
    }

    /// Does not copy a large body.
    pub fn put_shared(&mut self, bytes: &Bytes) {
        if bytes.len() < SHARE_FROM_BYTES {
            return self.put(bytes);
        }
        self.chunked_bytes += self.tail.len() + bytes.len();
        if !self.tail.is_empty() {
            self.chunks.push_back(self.tail.split().freeze());
        }
        self.chunks.push_back(bytes.clone());
    }

    /// One that keeps the frames apart, and is emptied by [`Output::take_frame`].
    pub fn framed() -> Self {
        Self { frames: Some(Box::default()), ..Self::default() }
    }

    /// Says that a frame ends here. A protocol that WebSocket can carry calls it after each.
    pub fn end_frame(&mut self) {
        let remaining = self.remaining();
        if let Some(frames) = &mut self.frames
            && (std::mem::take(&mut frames.is_begun) || remaining > frames.total_bytes)
        {
            frames.lengths.push_back(remaining - frames.total_bytes);
            frames.total_bytes = remaining;
        }
    }

    /// The rest of the next frame, or as much as there is of it, and whether it has ended.
    pub fn take_frame(&mut self) -> Option<(Bytes, bool)> {
        let remaining = self.remaining();
        let frames = self.frames.as_mut()?;
        let length = frames.lengths.pop_front();
        match length {
            Some(length) => frames.total_bytes -= length,
            None if remaining == 0 => return None,
            None => frames.is_begun = true,
        }
        Some((self.copy_to_bytes(length.unwrap_or(remaining)), length.is_some()))
    }

    pub fn append(&mut self, other: Self) {
        other.chunks.iter().for_each(|chunk| self.put_shared(chunk));
        self.put_shared(&other.tail.freeze());
    }

    pub fn is_empty(&self) -> bool {
        !self.has_remaining()
    }

    pub(crate) fn has_room_for(&mut self, bytes: usize) -> bool {
        self.tail.try_reclaim(bytes)
    }

    /// Whether the peer reads so slowly that it should be sent no new deliveries.
    pub fn is_backed_up(&self) -> bool {
        self.remaining() > BACKED_UP_BYTES || self.is_outlet_backed_up
    }

    /// For one that is emptied into another, so that what waits there still counts for its writer.
    pub fn set_outlet_backed_up(&mut self, is_backed_up: bool) {
        self.is_outlet_backed_up = is_backed_up;
    }
}

impl Buf for Output {
    fn remaining(&self) -> usize {
        self.chunked_bytes + self.tail.len()
    }

    fn chunk(&self) -> &[u8] {
        self.chunks.front().map_or(&self.tail[..], |chunk| chunk)
    }

    fn chunks_vectored<'a>(&'a self, slices: &mut [IoSlice<'a>]) -> usize {
        let tail = Some(&self.tail[..]).filter(|tail| !tail.is_empty());
        let parts = self.chunks.iter().map(|chunk| &chunk[..]).chain(tail);
        slices.iter_mut().zip(parts).map(|(slice, part)| *slice = IoSlice::new(part)).count()
    }

    fn advance(&mut self, mut count: usize) {
        while let Some(chunk) = self.chunks.front_mut() {
            let taken = count.min(chunk.len());
            chunk.advance(taken);
            self.chunked_bytes -= taken;
            count -= taken;
            if !chunk.is_empty() {
                // The end of a large body must not keep all of it in memory, for nobody counts that.
                if chunk.len() <= BACKED_UP_BYTES && chunk.len() + taken > BACKED_UP_BYTES {
                    *chunk = Bytes::copy_from_slice(chunk);
                }
                return;
            }
            self.chunks.pop_front();
        }
        if count == self.tail.len() {
            // Starts again at the front of the allocation, which is still in the CPU's cache.
            self.tail.clear();
        } else {
            self.tail.advance(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_body_is_let_go_once_the_output_is_no_longer_backed_up() {
        let (mut output, body) = (Output::default(), Bytes::from(vec![7; 1 << 20]));
        output.put_shared(&body);
        output.advance(body.len() - BACKED_UP_BYTES - 1);
        assert!(output.is_backed_up() && !body.is_unique());
        output.advance(1);
        assert!(!output.is_backed_up() && body.is_unique());
        assert_eq!(output.chunk(), &body[..BACKED_UP_BYTES]);
    }

    #[test]
    fn copied_and_shared_parts_come_out_in_order_however_the_writes_are_cut() {
        let large = Bytes::from((0..SHARE_FROM_BYTES).map(|at| at as u8).collect::<Vec<u8>>());
        let expected = [b"head", &large[..], &large[..], b"small", b"tail"].concat();
        for step in [1, 3, 4, SHARE_FROM_BYTES, SHARE_FROM_BYTES + 4, usize::MAX] {
            let mut output = Output::default();
            output.put(b"head");
            output.put_shared(&large);
            output.put_shared(&large);
            output.put_shared(&Bytes::from_static(b"small"));
            output.put(b"tail");

            let mut written: Vec<u8> = Vec::new();
            while !output.is_empty() {
                let mut slices = [IoSlice::new(&[]); 2];
                let count = output.chunks_vectored(&mut slices);
                let before = written.len();
                written.extend(slices[..count].iter().flat_map(|slice| slice.iter()).take(step));
                output.advance(written.len() - before);
            }
            assert_eq!(written, expected, "in steps of {step}");
        }
    }
}
