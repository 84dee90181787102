//! Bounds the work of matching one message, and with it the memory.

use std::cell::Cell;

/// A unit is about what it costs to scan or copy a byte.
const UNITS: usize = 32 << 20;

/// The selector has no value for this message: the types do not fit, or the budget is spent.
/// Unlike an unknown value, no operator recovers from it.
#[derive(Debug)]
pub struct Failed;

pub struct Budget(Cell<usize>);

impl Budget {
    pub fn full() -> Self {
        Self(Cell::new(UNITS))
    }

    pub fn spend(&self, units: usize) -> Result<(), Failed> {
        self.0.set(self.0.get().checked_sub(units).ok_or(Failed)?);
        Ok(())
    }
}
