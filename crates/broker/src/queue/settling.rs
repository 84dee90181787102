//! How a message leaves a queue, or comes back to it.

use std::ops::Range;
use std::sync::Arc;

use ferrymq_store::{Entry, EntryKey, Position, Record};

use super::{ConsumerId, DeliveryTag, Home, InFlight, Item, Lifetime, Outcome, Pinned, Queue};
use crate::EventKind;
use crate::dead_letters::{Cause, DeadLetter};
use crate::effects::Effects;

/// For each consumer of a queue.
const MAX_REFUSED: usize = 10_000;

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
                _ if self.is_non_destructive => self.count_consumed(id, &item),
                Outcome::Accepted => {
                    self.count_consumed(id, &item);
                    self.remove_from_disk(&item, effects);
                }
                Outcome::Released { counted } => self.requeue(item, *counted, effects),
                Outcome::Refused { counted } => self.keep_from(id, item, *counted, effects),
                Outcome::Dead { cause } => {
                    self.discard_delivery(item, Cause::Rejected(Arc::clone(cause)), effects);
                }
                Outcome::Expired => self.discard_delivery(item, Cause::Expired, effects),
            }
        }
    }

    /// Lends deliveries to a transaction, which ends each by [`Queue::consume`],
    /// [`Queue::restore`] or [`Queue::take_back`].
    pub fn enlist(&mut self, id: ConsumerId, tags: Range<DeliveryTag>) -> Vec<InFlight> {
        let deliveries = self.take_in_flight(id, tags);
        deliveries.iter().for_each(|(_, item)| self.lend_item(item));
        deliveries
    }

    /// The commit has already removed it from the store, but not from the spool.
    pub fn consume(&mut self, by: ConsumerId, item: &Item, effects: &mut Effects) {
        self.end_item_loan(item);
        self.count_consumed(by, item);
        if item.home == Home::Spool {
            self.remove_from_disk(item, effects);
        }
    }

    /// Puts a new item in flight without delivering it, since the consumer has it already.
    pub fn adopt(&mut self, id: ConsumerId, item: Item) -> Option<DeliveryTag> {
        let index = self.index_of(id)?;
        self.totals.count_arrival(item.entry.size_bytes.into());
        self.totals.dispatched += 1;
        self.usage.add(&item);
        let consumer = &mut self.consumers[index];
        let tag = consumer.sent.messages;
        consumer.sent.messages += 1;
        consumer.in_flight.push_back((tag, item));
        Some(tag)
    }

    fn take_in_flight(&mut self, id: ConsumerId, tags: Range<DeliveryTag>) -> Vec<InFlight> {
        let now = self.changed_at;
        let Some(consumer) = self.consumer(id) else { return Vec::new() };
        let taken = Vec::from_iter(consumer.take(tags));
        if !taken.is_empty() {
            consumer.pulse.beat(true, now);
        }
        taken
    }

    pub(super) fn lend_item(&mut self, item: &Item) {
        self.lent += item.volume();
        self.lend(item.entry.key);
    }

    pub(super) fn end_item_loan(&mut self, item: &Item) {
        self.lent -= item.volume();
        self.end_loan(item.entry.key);
    }

    pub(super) fn lend(&mut self, key: EntryKey) {
        self.lent_count += 1;
        self.paging.lent.insert(key);
    }

    pub(super) fn end_loan(&mut self, key: EntryKey) {
        self.lent_count -= 1;
        self.paging.lent.remove(&key);
    }

    fn count_consumed(&mut self, by: ConsumerId, item: &Item) {
        self.totals.acknowledged += 1;
        self.usage.remove(item);
        if let Some(body) = &item.body {
            self.reporter.message_with(EventKind::Consumed, body, &item.entry.overlay, |event| {
                event.consumer = self.index_of(by).map(|at| Arc::clone(&self.consumers[at].facts));
            });
        }
    }

    /// A body that was kept only for the plugins must not make a dead letter of its delivery.
    fn discard_delivery(&mut self, mut item: Item, cause: Cause, effects: &mut Effects) {
        if self.shows_acknowledgements && !self.takes_back {
            self.usage.take_body(&mut item);
        }
        self.discard(item, cause, effects);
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
        self.lend_item(&item);
        item
    }

    /// Puts a delivery back in flight, or in the queue if its consumer has left.
    pub fn restore(&mut self, id: ConsumerId, delivery: InFlight, effects: &mut Effects) {
        self.end_item_loan(&delivery.1);
        match self.consumer(id) {
            Some(consumer) => consumer.restore(delivery),
            None => self.requeue(delivery.1, true, effects),
        }
    }

    pub fn take_back(&mut self, item: Item, effects: &mut Effects) {
        self.end_item_loan(&item);
        self.requeue(item, true, effects);
    }

    /// A subscription that is not shared has no other consumer to keep it for.
    fn keep_from(&mut self, id: ConsumerId, item: Item, counted: bool, effects: &mut Effects) {
        let is_full = self.consumer(id).is_some_and(|it| it.refused.len() >= MAX_REFUSED);
        let first = is_full.then(|| self.first_position().min(item.position()));
        let has_others = self.lifetime == Lifetime::Lasting;
        let Some(consumer) = self.consumer(id) else { return self.requeue(item, counted, effects) };
        if let Some(first) = first {
            consumer.refused = consumer.refused.split_off(&first);
        }
        let cause = if !has_others {
            "its only subscriber has refused it".into()
        } else if consumer.refused.len() >= MAX_REFUSED {
            format!("its consumer has refused it, after {MAX_REFUSED} others that still wait")
        } else {
            consumer.refused.insert(item.position());
            return self.requeue(item, counted, effects);
        };
        self.discard_delivery(item, Cause::Rejected(cause.into()), effects);
    }

    /// Nothing before it can be delivered again.
    fn first_position(&self) -> Position {
        let waiting = self.lanes.iter().filter_map(|lane| lane.first_position());
        let in_flight = self.consumers.iter().flat_map(|it| &it.in_flight);
        let lent = self.paging.lent.iter().map(|key| key.position());
        let positions = waiting.chain(in_flight.map(|(_, item)| item.position())).chain(lent);
        positions.min().unwrap_or(Position::MAX)
    }

    pub(super) fn requeue(&mut self, mut item: Item, counted: bool, effects: &mut Effects) {
        if (self.lifetime != Lifetime::Lasting && !self.takes_back) || self.is_non_destructive {
            return self.usage.remove(&item);
        }
        if counted {
            let delivery_count = item.entry.delivery_count.saturating_add(1);
            item.entry.delivery_count = delivery_count;
            if self.policy.max_delivery_attempts.is_some_and(|most| delivery_count >= most) {
                let cause = format!("it was delivered {delivery_count} time(s), and not consumed");
                return self.discard(item, Cause::Rejected(cause.into()), effects);
            }
            let delay_ms = self.redelivery_delay_ms(delivery_count - 1);
            if let Some(delay_ms) = delay_ms.filter(|_| !self.has_room_to_delay()) {
                // It comes back as a job, which counts the delivery.
                item.entry.delivery_count -= 1;
                return self.discard(item, Cause::Delayed { delay_ms }, effects);
            }
            let (queue, key) = (self.binding.queue, item.entry.key);
            self.write(item.home, Record::Redelivered { queue, key, delivery_count }, effects);
            if let Some(delay_ms) = delay_ms {
                return self.delay(item, delay_ms, effects);
            }
        }
        self.reinsert(item);
    }

    pub(super) fn reinsert(&mut self, item: Item) {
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
            Cause::Delayed { .. } => {}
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

    pub(super) fn write(&self, home: Home, record: Record<'static>, effects: &mut Effects) {
        if self.lifetime != Lifetime::Snapshot {
            effects.write(home, record, &self.paging.unwritten);
        }
    }
}
