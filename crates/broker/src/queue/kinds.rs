//! What ring, non-destructive and self-emptying queues do that others do not.

use std::sync::Arc;

use ferrymq_message::{Overlay, Timestamp, Value};
use ferrymq_store::{EntryKey, Position};

use super::lane::Slot;
use super::{ConsumerId, Home, Item, Lifetime, Queue, later_by};
use crate::effects::Effects;

impl Queue {
    /// Drops what a newer message has replaced or pushed out. Returns where it waits for the
    /// store, if it does, and nothing is delivered meanwhile.
    pub(super) fn prune(&mut self, effects: &mut Effects) -> Option<EntryKey> {
        let wanted = self.drop_superseded(effects).or_else(|| self.trim_ring(effects));
        self.is_pruning = wanted.is_some();
        wanted
    }

    fn trim_ring(&mut self, effects: &mut Effects) -> Option<EntryKey> {
        let size = self.policy.kind.ring_size.filter(|_| self.lifetime == Lifetime::Lasting)?;
        for _ in size.max(1)..self.usage.count().saturating_sub(self.away_count()) {
            let firsts = self.lanes.iter().enumerate();
            let firsts = firsts.filter_map(|(lane, it)| Some((it.first_position()?, lane)));
            let (position, lane) = firsts.min().filter(|(at, _)| *at < self.hidden_from())?;
            if let Some((_, Slot::Paged { .. })) = self.lanes[lane].next_from(position) {
                return Some(EntryKey::new(self.lanes[lane].priority, position));
            }
            self.drop_waiting(lane, position, effects);
            self.totals.dropped += 1;
        }
        None
    }

    pub(super) fn drop_waiting(&mut self, lane: usize, position: Position, effects: &mut Effects) {
        let item = self.lanes[lane].take(position);
        self.forget_last_value(&item);
        self.usage.remove(&item);
        self.remove_from_disk(&item, effects);
    }

    /// What consumers and transactions have.
    pub(super) fn away_count(&self) -> u64 {
        self.consumers.iter().map(|it| it.in_flight.len() as u64).sum::<u64>()
            + self.lent_count as u64
    }

    /// A non-destructive queue delivers a copy that no store knows, so that settling it changes
    /// nothing.
    pub(super) fn take_for_delivery(&mut self, consumer: usize, lane: usize, at: Position) -> Item {
        if self.is_non_destructive
            && let Some((_, Slot::Item(item))) = self.lanes[lane].next_from(at)
        {
            let copy = Item { home: Home::Memory, ..item.clone() };
            self.consumers[consumer].cursors[usize::from(copy.entry.key.priority().level())] =
                at + 1;
            self.usage.add(&copy);
            return copy;
        }
        let item = self.lanes[lane].take(at);
        self.forget_last_value(&item);
        item
    }

    /// The consumer of a non-destructive queue gets again what it gives back, and all after it.
    pub fn offer_again(&mut self, id: ConsumerId, item: &Item) {
        if self.is_non_destructive
            && let Some(consumer) = self.consumer(id)
        {
            consumer.rewind(item.position());
        }
    }

    pub(super) fn rebalance_groups(&mut self) {
        if self.policy.kind.rebalances_groups {
            let released = self.groups.release(|_| true);
            self.rewind(released);
            self.is_rebalancing = self.policy.kind.pauses_to_rebalance;
        }
    }

    /// For the first message of a group that its consumer gets.
    pub(super) fn mark_first(&self, item: &Item) -> Option<Arc<Overlay>> {
        let (key, own) = (self.policy.kind.group_first_key.as_ref()?, &self.binding.destination);
        let overlay = item.entry.overlay.as_deref().cloned();
        let mut overlay = overlay.unwrap_or_else(|| Overlay::new(own.clone(), own.clone()));
        overlay.set_property(key, Value::Bool(true));
        Some(Arc::new(overlay))
    }

    pub(super) fn purge_if_unattended(&mut self) {
        if self.policy.kind.purges_without_consumers && self.lifetime == Lifetime::Lasting {
            self.purge(Box::new(|| {}));
        }
    }

    /// Whether its policy would let it be deleted now.
    pub fn is_dispensable(&self, now: Timestamp) -> bool {
        let automation = &self.policy.automation;
        let is_used = self.was_attended || self.totals.expired > 0;
        self.unattended_since.is_some_and(|it| later_by(it, automation.queue_delay_ms) <= now)
            && (is_used || automation.deletes_unused_queues)
            && self.lent_count == 0
            && !self.is_paused
            && automation.queue_message_count.is_none_or(|most| self.usage.count() <= most)
    }
}
