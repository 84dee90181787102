//! A queue is a state machine: calls in, [`Effects`] out, the time passed in, no I/O.
//!
//! Calls only change state; [`Queue::dispatch`] then delivers what has become possible.
//! Deliveries go straight into mailboxes, which keeps them in order between threads.

mod consumer;
mod dispatch;
mod handle;
mod item;
mod lane;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use ferrymq_message::Priority;
use ferrymq_store::{Backlog, Binding, EntryKey, Position, Record};

use crate::budget::{Budget, Charge};
use crate::dead_letter::{Cause, DeadLetter};
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use consumer::Consumer;
pub(crate) use consumer::InFlight;
pub use consumer::{ConsumerId, Credit, DeliveryTag, Outcome};
pub(crate) use handle::QueueHandle;
pub(crate) use item::Item;
use item::Usage;
use lane::Lane;

/// The most that one queue keeps in memory of what the store has too.
const MAX_WINDOW_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Outlives its consumers.
    Lasting,
    /// Ends with its one consumer, so nothing in it is delivered twice or dead-lettered.
    Subscription,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QueueStats {
    /// Messages that have not been consumed, those in flight included.
    pub depth: u64,
    pub consumers: usize,
    /// These count from the broker's start.
    pub enqueued: u64,
    pub acknowledged: u64,
    pub expired: u64,
    pub rejected: u64,
}

pub(crate) struct Queue {
    binding: Binding,
    lifetime: Lifetime,
    limit_bytes: u64,
    budget: Arc<Budget>,
    /// For entries; bodies carry their own.
    charge: Charge,
    usage: Usage,
    /// The most urgent first.
    lanes: Vec<Lane>,
    /// Where each commit or move starts that is not durable yet. Nothing from the first of
    /// them on is visible, so that later sends do not overtake it.
    holds: VecDeque<Position>,
    is_reading: bool,
    /// In order of ids.
    consumers: Vec<Consumer>,
    next_turn: usize,
    totals: QueueStats,
}

impl Queue {
    pub fn new(
        binding: Binding,
        lifetime: Lifetime,
        limit_bytes: u64,
        budget: Arc<Budget>,
    ) -> Self {
        Self {
            binding,
            lifetime,
            limit_bytes,
            charge: budget.charge(0),
            budget,
            usage: Usage::default(),
            lanes: Vec::new(),
            holds: VecDeque::new(),
            is_reading: false,
            consumers: Vec::new(),
            next_turn: 0,
            totals: QueueStats::default(),
        }
    }

    pub fn stats(&self) -> QueueStats {
        let depth = self.usage.stored_count + self.usage.unstored_count;
        QueueStats { depth, consumers: self.consumers.len(), ..self.totals }
    }

    pub fn is_full(&self) -> bool {
        let (unstored_bytes, index_bytes) = (self.usage.unstored_bytes(), self.usage.index_bytes());
        let holds_little = unstored_bytes + index_bytes < self.budget.limit_bytes() / 64;
        unstored_bytes >= self.limit_bytes
            || index_bytes >= self.budget.limit_bytes() / 2
            || (!holds_little && self.budget.is_scarce())
    }

    pub fn recover(&mut self, backlog: Backlog) {
        self.usage.stored_count += backlog.count;
        self.lane(backlog.priority).push_paged(backlog.from..backlog.until);
    }

    /// Positions must increase from one push to the next.
    pub fn push(&mut self, item: Item) {
        let is_worth_keeping = || self.has_cache_room() || self.can_deliver_at_once();
        if item.is_stored && (item.body.is_none() || !is_worth_keeping()) {
            return self.push_stored(item.entry.key);
        }
        self.totals.enqueued += 1;
        self.usage.add(&item);
        self.lane(item.entry.key.priority()).push(item);
    }

    /// Adds an entry that only the store has.
    pub fn push_stored(&mut self, key: EntryKey) {
        self.totals.enqueued += 1;
        self.usage.stored_count += 1;
        self.lane(key.priority()).push_paged(key.position()..key.position() + 1);
    }

    pub fn hold_from(&mut self, position: Position) {
        self.holds.push_back(position);
    }

    pub fn release_hold(&mut self, position: Position) {
        self.holds.retain(|held| *held != position);
    }

    pub fn subscribe(&mut self, id: ConsumerId, mailbox: Arc<Mailbox>) {
        let index = self.consumers.partition_point(|consumer| consumer.id < id);
        self.consumers.insert(index, Consumer::new(id, mailbox));
    }

    /// Requeues what is in flight. Deliveries before `seen_until` count as redeliveries.
    pub fn unsubscribe(&mut self, id: ConsumerId, seen_until: DeliveryTag, effects: &mut Effects) {
        let Some(index) = self.index_of(id) else { return };
        if index < self.next_turn {
            self.next_turn -= 1;
        }
        for (tag, item) in self.consumers.remove(index).in_flight.into_iter().rev() {
            self.requeue(item, tag < seen_until, effects);
        }
        if self.consumers.is_empty() && self.usage.cached_bytes > 0 && self.budget.is_tight() {
            self.lanes.iter_mut().for_each(|lane| lane.drop_stored_bodies(&mut self.usage));
        }
    }

    pub fn grant(&mut self, id: ConsumerId, credit: Credit) {
        if let Some(consumer) = self.consumer(id) {
            consumer.credit = credit;
        }
    }

    /// Asks for [`Notice::Drained`](crate::Notice::Drained) if the credit outlasts the messages.
    pub fn drain(&mut self, id: ConsumerId) {
        if let Some(consumer) = self.consumer(id) {
            consumer.is_draining = consumer.wants_messages();
        }
    }

    pub fn settle(
        &mut self,
        id: ConsumerId,
        tags: Range<DeliveryTag>,
        outcome: &Outcome,
        effects: &mut Effects,
    ) {
        let Some(index) = self.index_of(id) else { return };
        if *outcome == Outcome::Accepted {
            // The common case allocates nothing.
            for (_, item) in self.consumers[index].take(tags) {
                self.totals.acknowledged += 1;
                self.usage.remove(&item);
                effects.remove(self.binding.queue, &item);
            }
            return;
        }
        let taken: Vec<InFlight> = self.consumers[index].take(tags).collect();
        for (_, item) in taken {
            match outcome {
                Outcome::Accepted => self.consume(&item),
                Outcome::Released { counted } => self.requeue(item, *counted, effects),
                Outcome::Dead { cause } => {
                    self.discard(item, Cause::Rejected(Arc::clone(cause)), effects);
                }
                Outcome::Expired => self.discard(item, Cause::Expired, effects),
            }
        }
    }

    /// Lends deliveries to a transaction, which ends each by [`Queue::consume`],
    /// [`Queue::restore`] or [`Queue::requeue`].
    pub fn enlist(&mut self, id: ConsumerId, tags: Range<DeliveryTag>) -> Vec<InFlight> {
        self.consumer(id).map_or_else(Vec::new, |consumer| consumer.take(tags).collect())
    }

    pub fn consume(&mut self, item: &Item) {
        self.totals.acknowledged += 1;
        self.usage.remove(item);
    }

    /// Puts a delivery back in flight, or in the queue if its consumer has left.
    pub fn restore(&mut self, id: ConsumerId, delivery: InFlight, effects: &mut Effects) {
        match self.consumer(id) {
            Some(consumer) => consumer.restore(delivery),
            None => self.requeue(delivery.1, true, effects),
        }
    }

    pub fn requeue(&mut self, mut item: Item, counted: bool, effects: &mut Effects) {
        if self.lifetime == Lifetime::Subscription {
            return self.usage.remove(&item);
        }
        if counted {
            let delivery_count = item.entry.delivery_count.saturating_add(1);
            item.entry.delivery_count = delivery_count;
            if item.is_stored {
                let (queue, key) = (self.binding.queue, item.entry.key);
                effects.records.push(Record::Redelivered { queue, key, delivery_count });
            }
        }
        self.lane(item.entry.key.priority()).restore(item);
    }

    /// Takes the answer to the read that [`Queue::dispatch`] asked for.
    pub fn fill(&mut self, from: EntryKey, next: Position, page: Vec<Item>) {
        self.is_reading = false;
        if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.priority == from.priority()) {
            lane.fill(from.position()..next, page, &mut self.usage);
        }
    }

    fn discard(&mut self, item: Item, cause: Cause, effects: &mut Effects) {
        match cause {
            Cause::Expired => self.totals.expired += 1,
            Cause::Rejected(_) => self.totals.rejected += 1,
        }
        self.usage.remove(&item);
        if self.lifetime == Lifetime::Lasting && item.is_durable() {
            effects.dead_letters.push(DeadLetter { source: self.binding.clone(), item, cause });
        }
    }

    fn has_cache_room(&self) -> bool {
        self.usage.cached_bytes < self.window_bytes() && !self.budget.is_tight()
    }

    fn window_bytes(&self) -> u64 {
        self.limit_bytes.min(MAX_WINDOW_BYTES)
    }

    fn can_deliver_at_once(&self) -> bool {
        self.holds.is_empty()
            && self.lanes.iter().all(|lane| lane.first_position().is_none())
            && self.consumers.iter().any(Consumer::has_credit)
    }

    fn lane(&mut self, priority: Priority) -> &mut Lane {
        let index = self.lanes.partition_point(|lane| lane.priority > priority);
        if self.lanes.get(index).is_none_or(|lane| lane.priority != priority) {
            self.lanes.insert(index, Lane::new(priority));
        }
        &mut self.lanes[index]
    }

    fn index_of(&self, id: ConsumerId) -> Option<usize> {
        self.consumers.binary_search_by_key(&id, |consumer| consumer.id).ok()
    }

    fn consumer(&mut self, id: ConsumerId) -> Option<&mut Consumer> {
        self.index_of(id).map(|index| &mut self.consumers[index])
    }
}
