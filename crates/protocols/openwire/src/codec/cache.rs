//! The marshal cache: one table for each direction of a connection, in which the sender picks
//! the slots and the receiver only follows.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::{Cacheable, DecodeError, Identifier};

/// Of the frames that filled it. A client's 1,024 ids take about a hundredth of this.
const MAX_INCOMING_BYTES: usize = 8 << 20;
/// More slots would cost every connection memory, and save few bytes.
const MAX_OUTGOING_SLOTS: u16 = 256;
/// Tells the receiver to store nothing.
const NO_SLOT: i16 = -1;

#[derive(Default)]
pub(super) struct IncomingCache {
    pub size: u16,
    slots: Vec<Option<Box<(Identifier, usize)>>>,
    held_bytes: usize,
}

impl IncomingCache {
    pub fn new(size: u16) -> Self {
        Self { size, ..Self::default() }
    }

    /// With the bytes that it took on the wire.
    pub fn get(&self, slot: i16) -> Result<Option<&(Identifier, usize)>, DecodeError> {
        Ok(self.slots.get(self.index(slot)?).and_then(Option::as_deref))
    }

    pub fn put(
        &mut self,
        slot: i16,
        value: Option<Identifier>,
        size_bytes: usize,
    ) -> Result<(), DecodeError> {
        if slot == NO_SLOT {
            return Ok(());
        }
        let index = self.index(slot)?;
        if self.slots.len() <= index {
            self.slots.resize(index + 1, None);
        }
        self.held_bytes -= self.slots[index].take().map_or(0, |replaced| replaced.1);
        if let Some(value) = value {
            self.held_bytes += size_bytes;
            self.slots[index] = Some(Box::new((value, size_bytes)));
        }
        if self.held_bytes > MAX_INCOMING_BYTES {
            return Err(DecodeError::CacheTooLarge(MAX_INCOMING_BYTES));
        }
        Ok(())
    }

    fn index(&self, slot: i16) -> Result<usize, DecodeError> {
        let index = u16::try_from(slot).ok().filter(|index| *index < self.size);
        index.map(usize::from).ok_or(DecodeError::CacheSlotOutOfRange { slot, size: self.size })
    }
}

/// A value's hash picks its slot, so there is no map to keep and nothing to evict. Two values
/// that share a slot only cost the bytes of being sent again.
#[derive(Default)]
pub(super) struct OutgoingCache {
    pub size: u16,
    slots: Vec<Option<Box<Identifier>>>,
}

impl OutgoingCache {
    /// Null is always sent as new, in a slot that nothing else uses.
    pub const NULL_SLOT: u16 = 0;

    pub fn new(size: u16) -> Self {
        Self { size: size.min(MAX_OUTGOING_SLOTS), slots: Vec::new() }
    }

    /// The value's slot, and whether the receiver has it there already.
    pub fn find<T: Cacheable>(&self, value: &T) -> (u16, bool) {
        let hash = FixedState::default().hash_one(value);
        let slot = 1 + (((hash >> 32) * u64::from(self.size - 1)) >> 32) as u16;
        let stored = self.slots.get(usize::from(slot)).and_then(Option::as_deref);
        (slot, stored.and_then(T::within) == Some(value))
    }

    pub fn put(&mut self, slot: u16, value: Identifier) {
        self.slots.resize(self.size.into(), None);
        self.slots[usize::from(slot)] = Some(Box::new(value));
    }
}
