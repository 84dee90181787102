//! Puts a large frame together from parts that come in the order of their numbers.
//!
//! The Java client numbers a frame's first part before it takes its write lock, and the others
//! while it holds it. So when threads share a connection, whole commands and first parts can come
//! between another frame's parts, but the later parts of two frames never mix.

use bytes::Bytes;

use super::ENTRY_BYTES;
use crate::datagram::{self, FIELDS_AT, LENGTH_BYTES, NUMBER_AT, TYPE_AT, int_at};
use crate::ending::Ending;

const MAX_OPEN_FRAMES: usize = 256;
const MISFIT: Ending = Ending::Malformed("parts that do not add up to a frame");

struct Start {
    bytes: Bytes,
    missing_bytes: usize,
}

pub(super) struct Joiner {
    max_frame_bytes: usize,
    starts: Vec<Start>,
    /// The later parts of one frame.
    run: Vec<Bytes>,
    run_bytes: usize,
    /// How many of `starts` came before the run. It continues one of them.
    candidates: usize,
    held_bytes: usize,
}

impl Joiner {
    pub fn new(max_frame_bytes: usize) -> Self {
        let (starts, run) = Default::default();
        Self { max_frame_bytes, starts, run, run_bytes: 0, candidates: 0, held_bytes: 0 }
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    pub fn add(&mut self, number: i32, bytes: Bytes) -> Result<(), Ending> {
        let Some(size) = size_if_start(number, &bytes) else { return self.extend_run(bytes) };
        let (length, limit) = (size - LENGTH_BYTES, self.max_frame_bytes);
        if length > limit {
            return Err(Ending::FrameTooLarge { length, limit });
        }
        if self.starts.len() == MAX_OPEN_FRAMES {
            return Err(Ending::Entangled);
        }
        self.held_bytes += bytes.len() + ENTRY_BYTES;
        self.starts.push(Start { missing_bytes: size - bytes.len(), bytes });
        Ok(())
    }

    /// Takes a last part, and gives the frame's first part and all the others.
    pub fn finish(&mut self, bytes: Bytes) -> Result<(Bytes, Vec<Bytes>), Ending> {
        self.extend_run(bytes)?;
        let run_bytes = std::mem::take(&mut self.run_bytes);
        let mut fitting =
            (0..self.candidates).filter(|index| self.starts[*index].missing_bytes == run_bytes);
        let index = fitting.next().ok_or(MISFIT)?;
        if fitting.next().is_some() {
            // A guess could give one message the body of another.
            return Err(Ending::Entangled);
        }
        let start = self.starts.remove(index).bytes;
        self.held_bytes -= start.len() + run_bytes + (1 + self.run.len()) * ENTRY_BYTES;
        Ok((start, std::mem::take(&mut self.run)))
    }

    fn extend_run(&mut self, bytes: Bytes) -> Result<(), Ending> {
        if self.run.is_empty() {
            self.candidates = self.starts.len();
        }
        self.run_bytes += bytes.len();
        self.held_bytes += bytes.len() + ENTRY_BYTES;
        self.run.push(bytes);
        let has_room = |start: &Start| start.missing_bytes >= self.run_bytes;
        if self.starts[..self.candidates].iter().any(has_room) { Ok(()) } else { Err(MISFIT) }
    }
}

/// A first part starts with a command whose id is the part's own number.
fn size_if_start(number: i32, bytes: &[u8]) -> Option<usize> {
    let is_start = bytes.len() >= FIELDS_AT
        && datagram::is_command(bytes[TYPE_AT])
        && int_at(bytes, NUMBER_AT) == Some(number);
    datagram::frame_bytes(bytes).filter(|size| is_start && *size > bytes.len())
}
