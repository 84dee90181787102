//! Who could take the first of the waiting messages. It goes by how far each consumer has passed
//! over them, so it tries no selector and reads no disk.

use ferrymq_message::Timestamp;
use ferrymq_store::Position;

use super::lane::{Lane, Slot};
use super::{Consumer, Queue};

const MAX_SLOTS: usize = 1000;
/// Slots times consumers. The first slot is always looked at.
const MAX_STEPS: usize = 16_384;

/// Each count is of the slots that were looked at, where a range on disk is one.
#[derive(Default)]
pub(super) struct Prospects {
    /// They were all that wait, and each was one message.
    pub is_exact: bool,
    /// A consumer that is at work will come to them.
    pub flowing: u64,
    pub unselected: u64,
    /// When the first of those came, if that is known.
    pub unselected_at: Option<Timestamp>,
    pub refused: u64,
    /// For each consumer that has stalled: those that wait for it, or for another such.
    pub awaiting: Vec<u64>,
    /// The part of that which no other may take, because the group is that consumer's.
    pub grouped: Vec<u64>,
}

fn cursor(consumer: &Consumer, lane: &Lane) -> Position {
    consumer.cursors[usize::from(lane.priority.level())]
}

impl Queue {
    /// `has_stalled` is in the order of the consumers.
    pub(super) fn prospects(&self, has_stalled: &[bool]) -> Prospects {
        let count = self.consumers.len();
        let (awaiting, grouped) = (vec![0; count], vec![0; count]);
        let mut prospects = Prospects { is_exact: true, awaiting, grouped, ..Default::default() };
        let claimant = self.claimant(has_stalled);
        let is_held_up = |index: usize| {
            has_stalled[index]
                || claimant.is_some_and(|claimant| {
                    self.policy.has_strict_order_dispatch
                        || self.consumers[claimant].priority > self.consumers[index].priority
                })
        };
        let hidden_from = self.hidden_from();
        let mut slots = self.lanes.iter().flat_map(|lane| {
            let visible = lane.slots().take_while(move |(start, _)| *start < hidden_from);
            visible.map(move |(start, slot)| (lane, start, slot))
        });
        let most = (MAX_STEPS / count.max(1)).clamp(1, MAX_SLOTS);
        for (lane, position, slot) in slots.by_ref().take(most) {
            let item = match slot {
                Slot::Item(item) => Some(item),
                Slot::Paged { .. } => None,
            };
            prospects.is_exact &= item.is_some();
            let group = item.and_then(|it| self.groups.of(it)).filter(|_| self.is_shared());
            let owner = self.exclusive.or(group.and_then(|it| self.groups.owner_of(it)));
            let eligible = || {
                let all = self.consumers.iter().enumerate();
                all.filter(move |(_, it)| owner.is_none_or(|owner| owner == it.id))
            };
            let has_refused = |it: &Consumer| it.refused.contains(&position);
            let has_passed = |it: &Consumer| cursor(it, lane) >= slot.end() || has_refused(it);
            let takers = || eligible().filter(|(_, it)| !has_passed(it)).map(|(index, _)| index);
            if takers().any(|index| !is_held_up(index)) {
                prospects.flowing += 1;
            } else if takers().next().is_some() {
                // On disk a group cannot be seen, but it is why one without a selector passes.
                let is_grouped = owner.is_some()
                    || item.is_none()
                        && eligible().any(|(_, it)| it.selector.is_none() && has_passed(it));
                for index in takers().filter(|it| has_stalled[*it] && claimant != Some(*it)) {
                    prospects.awaiting[index] += 1;
                    let has_groups = self.groups.count_of(self.consumers[index].id) > 0;
                    prospects.grouped[index] += u64::from(is_grouped && has_groups);
                }
                claimant.into_iter().for_each(|index| prospects.awaiting[index] += 1);
            } else if eligible().any(|(_, it)| has_refused(it)) {
                prospects.refused += 1;
            } else if eligible().any(|(_, it)| it.selector.is_some()) {
                if prospects.unselected == 0 {
                    let body = item.and_then(|it| it.body.as_ref());
                    prospects.unselected_at = body.and_then(|it| self.arrival_of(&it.message));
                }
                prospects.unselected += 1;
            }
        }
        prospects.is_exact &= slots.next().is_none();
        prospects
    }

    pub(super) fn have_all_passed_everything(&self) -> bool {
        let mut eligible =
            self.consumers.iter().filter(|it| self.exclusive.is_none_or(|only| only == it.id));
        eligible.all(|it| self.lanes.iter().all(|lane| lane.next_from(cursor(it, lane)).is_none()))
    }

    /// A stalled consumer that wants messages and has no room for their bytes. Dispatch keeps them
    /// for it, if it has the better claim.
    fn claimant(&self, has_stalled: &[bool]) -> Option<usize> {
        let lowest = *self.consumer_priorities.last().filter(|_| self.exclusive.is_none())?;
        let is_strict = self.policy.has_strict_order_dispatch;
        self.consumers.iter().zip(has_stalled).position(|(it, has_stalled)| {
            let has_claim = is_strict || it.priority > lowest;
            *has_stalled && has_claim && it.wants_messages() && !it.has_credit()
        })
    }
}
