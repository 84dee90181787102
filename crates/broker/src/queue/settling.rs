//! How a message leaves a queue, or comes back to it.

use std::ops::Range;
use std::sync::Arc;

use ferrymq_store::{Entry, EntryKey, Record};

use super::{ConsumerId, DeliveryTag, Home, InFlight, Item, Lifetime, Outcome, Pinned, Queue};
use crate::EventKind;
use crate::dead_letters::{Cause, DeadLetter};
use crate::effects::Effects;

impl Queue {
    pub fn settle(
        &mut self,
        id: ConsumerId,
        tags: Range<DeliveryTag>,
        outcome: &Outcome,
        effects: &mut Effects,
    ) {
        for (_, item) in self.take_in_flight(id, tags) {
            match outcome {
                Outcome::Released { .. } if self.is_non_destructive => {
                    self.offer_again(id, &item);
                    self.usage.remove(&item);
                }
                _ if self.is_non_destructive => self.count_consumed(&item),
                Outcome::Accepted => {
                    self.count_consumed(&item);
                    self.remove_from_disk(&item, effects);
                }
                Outcome::Released { counted } => self.requeue(item, *counted, effects),
                Outcome::Dead { cause } => {
                    self.discard(item, Cause::Rejected(Arc::clone(cause)), effects);
                }
                Outcome::Expired => self.discard(item, Cause::Expired, effects),
            }
        }
    }

    /// Lends deliveries to a transaction, which ends each by [`Queue::consume`],
    /// [`Queue::restore`] or [`Queue::take_back`].
    pub fn enlist(&mut self, id: ConsumerId, tags: Range<DeliveryTag>) -> Vec<InFlight> {
        let deliveries = self.take_in_flight(id, tags);
        deliveries.iter().for_each(|(_, item)| self.lend(item));
        deliveries
    }

    /// The commit has already removed it from the store, but not from the spool.
    pub fn consume(&mut self, item: &Item, effects: &mut Effects) {
        self.end_loan(item);
        self.count_consumed(item);
        if item.home == Home::Spool {
            self.remove_from_disk(item, effects);
        }
    }

    fn take_in_flight(&mut self, id: ConsumerId, tags: Range<DeliveryTag>) -> Vec<InFlight> {
        self.consumer(id).map_or_else(Vec::new, |consumer| consumer.take(tags).collect())
    }

    fn lend(&mut self, item: &Item) {
        self.lent_count += 1;
        self.paging.lent.insert(item.entry.key);
    }

    fn end_loan(&mut self, item: &Item) {
        self.lent_count -= 1;
        self.paging.lent.remove(&item.entry.key);
    }

    fn count_consumed(&mut self, item: &Item) {
        self.totals.acknowledged += 1;
        self.usage.remove(item);
        self.report(EventKind::Consumed, item);
    }

    pub fn report(&self, kind: EventKind, item: &Item) {
        if let Some(body) = &item.body {
            self.reporter.message(kind, body, &item.entry.overlay);
        }
    }

    /// Lends a recovered entry to the prepared transaction that had consumed it.
    pub fn withhold(&mut self, entry: Entry) -> Item {
        self.lane(entry.key.priority()).carve_out(entry.key.position());
        let item = Item { entry, home: Home::Store, body: None };
        self.lend(&item);
        item
    }

    /// Puts a delivery back in flight, or in the queue if its consumer has left.
    pub fn restore(&mut self, id: ConsumerId, delivery: InFlight, effects: &mut Effects) {
        self.end_loan(&delivery.1);
        match self.consumer(id) {
            Some(consumer) => consumer.restore(delivery),
            None => self.requeue(delivery.1, true, effects),
        }
    }

    pub fn take_back(&mut self, item: Item, effects: &mut Effects) {
        self.end_loan(&item);
        self.requeue(item, true, effects);
    }

    pub(super) fn requeue(&mut self, mut item: Item, counted: bool, effects: &mut Effects) {
        if self.lifetime != Lifetime::Lasting || self.is_non_destructive {
            return self.usage.remove(&item);
        }
        if counted {
            let delivery_count = item.entry.delivery_count.saturating_add(1);
            item.entry.delivery_count = delivery_count;
            let (queue, key) = (self.binding.queue, item.entry.key);
            self.write(item.home, Record::Redelivered { queue, key, delivery_count }, effects);
        }
        self.rewind(Some(item.position()));
        self.expiry.note(item.entry.expires_at);
        if let Some(index) = &mut self.last_values {
            index.note(&item, self.formats);
        }
        self.lane(item.entry.key.priority()).insert(item);
    }

    pub(super) fn discard(&mut self, item: Item, cause: Cause, effects: &mut Effects) {
        match cause {
            Cause::Expired => self.totals.expired += 1,
            Cause::Rejected(_) => self.totals.rejected += 1,
            Cause::Evicted => self.totals.dropped += 1,
        }
        self.usage.remove(&item);
        self.forget_last_value(&item);
        let is_dead_letter = match self.lifetime {
            Lifetime::Lasting => true,
            // It has no body once it has reached its subscriber.
            Lifetime::Subscription => item.body.as_ref().is_some_and(|body| body.give_up()),
            Lifetime::Snapshot => false,
        };
        if is_dead_letter && let Some(source) = self.handle.upgrade() {
            let (source, site) = (Pinned::new(source), self.reporter.site.clone());
            let unwritten = self.paging.unwritten.clone();
            effects.dead_letters.push(DeadLetter { source, site, item, cause, unwritten });
        } else {
            self.remove_from_disk(&item, effects);
        }
    }

    pub(super) fn remove_from_disk(&self, item: &Item, effects: &mut Effects) {
        self.remove_entry(item.home, item.entry.key, effects);
    }

    pub(super) fn remove_entry(&self, home: Home, key: EntryKey, effects: &mut Effects) {
        self.write(home, Record::Removed(self.binding.queue, key), effects);
    }

    fn write(&self, home: Home, record: Record<'static>, effects: &mut Effects) {
        if self.lifetime != Lifetime::Snapshot {
            effects.write(home, record, &self.paging.unwritten);
        }
    }
}
