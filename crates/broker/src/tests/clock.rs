//! A clock that moves only when a test moves it. It replaces the real one on that test's thread.

use std::cell::Cell;

use ferrymq_message::Timestamp;

const START_MS: u64 = 1_800_000_000_000;

thread_local! {
    static NOW: Cell<Option<Timestamp>> = const { Cell::new(None) };
}

pub fn simulated() -> Option<Timestamp> {
    NOW.get()
}

/// Stops the clock this long after a fixed start.
pub fn set(elapsed_ms: u64) {
    NOW.set(Timestamp::from_unix_ms(START_MS + elapsed_ms));
}
