//! Whether a queue takes more messages, and where those go that the store does not keep.

use super::Queue;

/// Whatever its limit, a queue that may spool keeps no more than this only in memory.
const MAX_PINNED_BYTES: u64 = 128 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pressure {
    Low,
    /// Messages wait in it, so new ones go to the spool if the broker is short of memory.
    Backlog,
    Spooling,
    /// It cannot spool, and producers must wait.
    Full,
}

impl Pressure {
    pub const ALL: [Self; 4] = [Self::Low, Self::Backlog, Self::Spooling, Self::Full];
}

/// The messages that open transactions have sent to a queue.
#[derive(Clone, Copy, Default)]
pub(crate) struct Booked {
    count: u64,
    size_bytes: u64,
}

impl Booked {
    pub fn add(&mut self, size_bytes: u64) {
        self.count += 1;
        self.size_bytes += size_bytes;
    }
}

impl Queue {
    pub fn release_booking(&mut self, booked: Booked) {
        self.booked.count -= booked.count;
        self.booked.size_bytes -= booked.size_bytes;
    }

    pub(super) fn count_unpaged(&mut self) {
        if let Some(share) = &mut self.unpaged {
            share.resize(self.usage.count() + self.booked.count);
        }
    }

    pub(super) fn pressure(&self) -> Pressure {
        let unstored_bytes = self.usage.unstored_bytes();
        if self.is_at_capacity() || self.last_value_bytes() >= self.limit_bytes {
            return Pressure::Full;
        } else if self.may_spool {
            // As in Classic, the rest of the limit is left for what is read back.
            return match unstored_bytes >= MAX_PINNED_BYTES.min(self.limit_bytes / 10 * 7) {
                true => Pressure::Spooling,
                false if self.is_waited_in() => Pressure::Backlog,
                false => Pressure::Low,
            };
        }
        let holds_little = unstored_bytes < self.budget.limit_bytes() / 64;
        let is_full = (unstored_bytes >= self.limit_bytes && self.policy.has_flow_control)
            || (!holds_little && self.budget.is_scarce());
        if is_full { Pressure::Full } else { Pressure::Low }
    }

    pub fn is_at_capacity(&self) -> bool {
        let Self { policy, usage, booked, .. } = self;
        policy.max_size_bytes.is_some_and(|most| usage.size_bytes + booked.size_bytes >= most)
            || policy.max_messages.is_some_and(|most| usage.count() + booked.count >= most)
    }

    pub fn unstored_blob_bytes(&self) -> u64 {
        self.usage.pinned_blob_bytes
    }

    pub(super) fn is_waited_in(&self) -> bool {
        self.lanes.iter().any(|lane| lane.first_position().is_some())
    }
}
