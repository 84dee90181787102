//! How many messages, and how many bytes, are at each stage.

use std::ops::{AddAssign, SubAssign};

use super::{Item, Queue};

/// A size is that of the message as it is stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Volume {
    pub count: u64,
    pub size_bytes: u64,
    /// The part that outlives a restart.
    pub durable_count: u64,
    pub durable_bytes: u64,
}

impl Volume {
    pub(crate) fn of_one(size_bytes: u64, is_durable: bool) -> Self {
        let durable_count = u64::from(is_durable);
        Self { count: 1, size_bytes, durable_count, durable_bytes: durable_count * size_bytes }
    }

    fn combine(&mut self, other: Self, by: fn(u64, u64) -> u64) {
        self.count = by(self.count, other.count);
        self.size_bytes = by(self.size_bytes, other.size_bytes);
        self.durable_count = by(self.durable_count, other.durable_count);
        self.durable_bytes = by(self.durable_bytes, other.durable_bytes);
    }
}

impl AddAssign for Volume {
    fn add_assign(&mut self, other: Self) {
        self.combine(other, u64::saturating_add);
    }
}

impl SubAssign for Volume {
    fn sub_assign(&mut self, other: Self) {
        self.combine(other, u64::saturating_sub);
    }
}

impl Item {
    pub(super) fn volume(&self) -> Volume {
        Volume::of_one(self.entry.size_bytes.into(), self.is_stored())
    }
}

impl Queue {
    /// All that it holds, and the part of that which consumers and transactions have.
    pub fn volumes(&self) -> (Volume, Volume) {
        let mut away = self.lent;
        let in_flight = self.consumers.iter().flat_map(|consumer| &consumer.in_flight);
        in_flight.for_each(|(_, item)| away += item.volume());
        let mut held = Volume {
            count: self.usage.count(),
            size_bytes: self.usage.size_bytes,
            durable_count: self.usage.stored_count,
            durable_bytes: self.usage.stored_bytes,
        };
        if self.is_non_destructive {
            held -= away;
        }
        (held, away)
    }
}
