//! One read buffer and one write buffer for each thread, lent to the connection whose turn it is.
//!
//! They stay in the CPU's cache from turn to turn, and an idle connection holds none.

use std::cell::Cell;

use bytes::BytesMut;

use crate::Output;

pub(crate) const READ_BYTES: usize = 128 << 10;
/// A buffer that has grown beyond this is not kept.
const MAX_KEPT_BYTES: usize = 1 << 20;

thread_local! {
    static INPUT: Cell<BytesMut> = Cell::default();
    static OUTPUT: Cell<Output> = Cell::default();
}

pub(crate) fn lend(input: &mut BytesMut, output: &mut Output) {
    if input.len() < READ_BYTES {
        let unread = std::mem::replace(input, INPUT.take());
        input.reserve(unread.len() + READ_BYTES);
        input.extend_from_slice(&unread);
    }
    if output.is_empty() {
        *output = OUTPUT.take();
    }
}

/// A connection keeps a buffer only for a large frame, or for output that its peer has not taken.
pub(crate) fn take_back(input: &mut BytesMut, output: &mut Output) {
    if input.len() < READ_BYTES {
        let unread = BytesMut::from(&input[..]);
        let mut lent = std::mem::replace(input, unread);
        lent.clear();
        if !lent.try_reclaim(MAX_KEPT_BYTES) {
            INPUT.set(lent);
        }
    }
    if output.is_empty() {
        let mut lent = std::mem::take(output);
        if !lent.has_room_for(MAX_KEPT_BYTES) {
            OUTPUT.set(lent);
        }
    }
}
