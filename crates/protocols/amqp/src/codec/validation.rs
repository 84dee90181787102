//! Walks a value that is to be kept or passed on, so that whoever opens it later is safe.

use super::{DecodeError, Encoded, Value};

pub(super) const MAX_DEPTH: u32 = 100;
/// Only in an array can an element take no bytes.
pub(super) const SPARE_ELEMENTS: usize = 4096;

/// How many elements a frame or a message may still have.
pub struct Budget(usize);

impl Budget {
    pub fn for_bytes(size_bytes: usize) -> Self {
        Self(size_bytes + SPARE_ELEMENTS)
    }

    pub fn validate(&mut self, encoded: Encoded<'_>) -> Result<(), DecodeError> {
        self.walk(encoded, 0)
    }

    fn walk(&mut self, encoded: Encoded<'_>, depth: u32) -> Result<(), DecodeError> {
        match encoded.value()? {
            _ if depth > MAX_DEPTH => Err(DecodeError::TooDeep),
            Value::Described(_, inner) => self.walk(inner, depth + 1),
            Value::List(mut items) | Value::Map(mut items) => {
                let left = self.0.checked_sub(items.left() as usize);
                self.0 = left.ok_or(DecodeError::TooManyElements)?;
                items.try_for_each(|item| match item? {
                    item if item.is_compound() => self.walk(item, depth + 1),
                    item => item.value().map(drop),
                })
            }
            _ => Ok(()),
        }
    }
}
