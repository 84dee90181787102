//! Which consumer has each message group.

use std::num::NonZeroU64;

use ferrymq_message::GroupHash;
use ferrymq_store::Position;
use foldhash::{HashMap, HashSet};

use super::{ConsumerId, Item};

/// Beyond this many, groups with nothing in flight are forgotten.
const KEPT_GROUPS: usize = 65_536;

struct Owner {
    consumer: ConsumerId,
    /// The first of the group's messages that another consumer has passed over, if it still waits.
    first_passed: Option<Position>,
    last_passed: Position,
}

#[derive(Default)]
pub(super) struct Groups {
    owners: HashMap<GroupHash, Owner>,
    counts: HashMap<ConsumerId, usize>,
    kept_at_last_pruning: usize,
    buckets: Option<u32>,
}

impl Groups {
    pub fn new(buckets: Option<u32>) -> Self {
        Self { buckets, ..Self::default() }
    }

    /// Groups that share a bucket count as one.
    pub fn of(&self, item: &Item) -> Option<GroupHash> {
        let group = item.entry.group?;
        let Some(buckets) = self.buckets else { return Some(group) };
        Some(GroupHash(NonZeroU64::MIN.saturating_add(group.0.get().checked_rem(buckets.into())?)))
    }

    pub fn has_owner(&self, group: GroupHash) -> bool {
        self.owners.contains_key(&group)
    }

    pub fn owner_of(&self, group: GroupHash) -> Option<ConsumerId> {
        self.owners.get(&group).map(|owner| owner.consumer)
    }

    pub fn count_of(&self, consumer: ConsumerId) -> usize {
        self.counts.get(&consumer).copied().unwrap_or(0)
    }

    /// Whether `consumer` must pass over a message of `group`.
    pub fn withholds(
        &mut self,
        group: GroupHash,
        consumer: ConsumerId,
        position: Position,
    ) -> bool {
        let Some(owner) = self.owners.get_mut(&group).filter(|it| it.consumer != consumer) else {
            return false;
        };
        owner.first_passed = Some(owner.first_passed.unwrap_or(position).min(position));
        owner.last_passed = owner.last_passed.max(position);
        true
    }

    /// Notes a delivery, and returns whether it is the first of the group to this consumer.
    pub fn assign(&mut self, group: GroupHash, consumer: ConsumerId, position: Position) -> bool {
        let count = self.owners.len();
        let new = Owner { consumer, first_passed: None, last_passed: 0 };
        let owner = self.owners.entry(group).or_insert(new);
        if owner.first_passed == Some(position) && position == owner.last_passed {
            owner.first_passed = None;
        }
        let is_new = self.owners.len() > count;
        if is_new {
            *self.counts.entry(consumer).or_default() += 1;
        }
        is_new
    }

    /// Each of these returns the position from which the others must look again.
    pub fn close(&mut self, group: GroupHash) -> Option<Position> {
        end(self.owners.remove(&group)?, &mut self.counts)
    }

    pub fn release(&mut self, loses: impl Fn(ConsumerId) -> bool) -> Option<Position> {
        self.forget(|_, owner| loses(owner.consumer))
    }

    pub fn prune<'a>(&mut self, in_flight: impl Iterator<Item = &'a Item>) -> Option<Position> {
        if self.owners.len() <= KEPT_GROUPS.max(2 * self.kept_at_last_pruning) {
            return None;
        }
        // Moving any other group cannot make two consumers work on it at once.
        let busy: HashSet<GroupHash> = in_flight.filter_map(|item| self.of(item)).collect();
        let rewind = self.forget(|group, _| !busy.contains(group));
        self.kept_at_last_pruning = self.owners.len();
        rewind
    }

    fn forget(&mut self, is_over: impl Fn(&GroupHash, &Owner) -> bool) -> Option<Position> {
        let forgotten = self.owners.extract_if(|group, owner| is_over(group, owner));
        forgotten.filter_map(|(_, owner)| end(owner, &mut self.counts)).min()
    }
}

fn end(owner: Owner, counts: &mut HashMap<ConsumerId, usize>) -> Option<Position> {
    match counts.get_mut(&owner.consumer) {
        Some(count @ 2..) => *count -= 1,
        _ => drop(counts.remove(&owner.consumer)),
    }
    owner.first_passed
}
