//! A queue is a state machine: calls in, [`Effects`] out, the time passed in, no I/O.
//!
//! Calls only change state; [`Queue::dispatch`] then delivers what has become possible.
//! Deliveries go straight into mailboxes, which keeps them in order between threads.

mod consumer;
mod dispatch;
mod expiry;
mod groups;
mod handle;
mod item;
mod lane;
mod paging;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use ferrymq_message::{Priority, Timestamp};
use ferrymq_store::{Binding, Position, Record};

use crate::budget::{Budget, Charge, ENTRY_BYTES};
use crate::dead_letter::{Cause, DeadLetter};
use crate::effects::Effects;
use crate::filter::Formats;
use crate::{Broker, Policy};
pub(crate) use consumer::{Consumer, InFlight};
pub use consumer::{ConsumerId, Credit, DeliveryTag, Outcome};
use expiry::Expiry;
pub(crate) use expiry::later_by;
use groups::Groups;
pub(crate) use handle::{QueueHandle, QueueSpec};
pub(crate) use item::Item;
use item::Usage;
use lane::Lane;
use paging::Paging;

/// How long dispatch waits for a count of consumers, if the policy gives no time.
const DEFAULT_START_WAIT_MS: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Outlives its consumers.
    Lasting,
    /// Ends with its one consumer, so nothing in it is delivered twice or dead-lettered.
    Subscription,
    /// The same, for a browser: a copy of another queue's index that changes nothing in the store.
    Snapshot,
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
    /// By the policy's pending limit.
    pub dropped: u64,
}

pub(crate) struct Queue {
    handle: Weak<QueueHandle>,
    binding: Binding,
    lifetime: Lifetime,
    policy: Arc<Policy>,
    formats: Formats,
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
    paging: Paging,
    expiry: Expiry,
    groups: Groups,
    /// In order of ids.
    consumers: Vec<Consumer>,
    /// Each once, the highest first.
    consumer_priorities: Vec<i8>,
    exclusive: Option<ConsumerId>,
    next_turn: usize,
    /// Until then, dispatch waits for more consumers.
    starts_at: Option<Timestamp>,
    /// Where consumers must look again at messages that they have passed over.
    rewind_to: Option<Position>,
    totals: QueueStats,
}

impl Queue {
    fn new(spec: &QueueSpec, handle: Weak<QueueHandle>, broker: &Broker) -> Self {
        Self {
            handle,
            binding: spec.binding.clone(),
            lifetime: spec.lifetime,
            policy: Arc::clone(&spec.policy),
            formats: broker.formats,
            limit_bytes: broker.settings.queue_limit_bytes(),
            budget: Arc::clone(&broker.memory),
            charge: broker.memory.charge(0),
            usage: Usage::default(),
            lanes: Vec::new(),
            holds: VecDeque::new(),
            paging: Paging::default(),
            expiry: Expiry::default(),
            groups: Groups::default(),
            consumers: Vec::new(),
            consumer_priorities: Vec::new(),
            exclusive: None,
            next_turn: 0,
            starts_at: None,
            rewind_to: None,
            totals: QueueStats::default(),
        }
    }

    /// Takes on what `source` holds now, whether waiting or in flight. Bodies are shared.
    /// Returns false if there is no memory for that.
    fn copy_from(&mut self, source: &Self) -> bool {
        let in_flight: usize = source.consumers.iter().map(|it| it.in_flight.len()).sum();
        if !self.budget.can_spare((source.slot_count() + in_flight) as u64 * ENTRY_BYTES) {
            return false;
        }
        self.lanes = source.lanes.clone();
        self.usage = source.usage.clone();
        self.holds = source.holds.clone();
        for (_, item) in source.consumers.iter().flat_map(|consumer| &consumer.in_flight) {
            self.lane(item.entry.key.priority()).insert(item.clone());
        }
        true
    }

    fn slot_count(&self) -> usize {
        self.lanes.iter().map(Lane::slot_count).sum()
    }

    pub fn stats(&self) -> QueueStats {
        QueueStats { depth: self.usage.count(), consumers: self.consumers.len(), ..self.totals }
    }

    pub fn is_full(&self) -> bool {
        let (unstored_bytes, index_bytes) = (self.usage.unstored_bytes(), self.usage.index_bytes());
        let holds_little = unstored_bytes + index_bytes < self.budget.limit_bytes() / 64;
        unstored_bytes >= self.limit_bytes
            || index_bytes >= self.budget.limit_bytes() / 2
            || (!holds_little && self.budget.is_scarce())
    }

    pub fn hold_from(&mut self, position: Position) {
        self.holds.push_back(position);
    }

    pub fn release_hold(&mut self, position: Position) {
        self.holds.retain(|held| *held != position);
    }

    pub fn subscribe(&mut self, mut consumer: Consumer, now: Timestamp) {
        let Policy { consumers_before_dispatch: count, time_before_dispatch_ms, .. } = *self.policy;
        if self.consumers.is_empty()
            && self.is_shared()
            && (count > 0 || time_before_dispatch_ms > 0)
        {
            let wait_ms = Some(time_before_dispatch_ms).filter(|wait_ms| *wait_ms > 0);
            self.starts_at = Some(later_by(now, wait_ms.unwrap_or(DEFAULT_START_WAIT_MS)));
        }
        consumer.is_exclusive |= self.policy.are_all_consumers_exclusive;
        if !self.policy.uses_consumer_priority {
            consumer.priority = 0;
        }
        let index = self.consumers.partition_point(|other| other.id < consumer.id);
        self.consumers.insert(index, consumer);
        self.rank_consumers();
    }

    /// Requeues what is in flight. Deliveries before `seen_until` count as redeliveries.
    pub fn unsubscribe(&mut self, id: ConsumerId, seen_until: DeliveryTag, effects: &mut Effects) {
        let Some(index) = self.index_of(id) else { return };
        if index < self.next_turn {
            self.next_turn -= 1;
        }
        for (tag, item) in self.consumers.remove(index).in_flight {
            self.requeue(item, tag < seen_until, effects);
        }
        let released = self.groups.release(|owner| owner == id);
        self.rewind(released);
        self.rank_consumers();
        if self.consumers.is_empty() {
            self.page_out_if_tight();
        }
    }

    pub fn grant(&mut self, id: ConsumerId, credit: Credit) {
        if let Some(consumer) = self.consumer(id) {
            consumer.credit = credit;
        }
        // A consumer counts from its first credit, or the others would take everything before it.
        let ready = self.consumers.iter().filter(|it| it.credit != Credit::default());
        let count = self.policy.consumers_before_dispatch as usize;
        self.starts_at.take_if(|_| count > 0 && ready.count() >= count);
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
        for (_, item) in self.enlist(id, tags) {
            match outcome {
                Outcome::Accepted => {
                    self.consume(&item);
                    self.remove_from_store(&item, effects);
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
        if self.lifetime != Lifetime::Lasting {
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
        self.rewind(Some(item.position()));
        self.expiry.note(item.entry.expires_at);
        self.lane(item.entry.key.priority()).insert(item);
    }

    fn discard(&mut self, item: Item, cause: Cause, effects: &mut Effects) {
        match cause {
            Cause::Expired => self.totals.expired += 1,
            Cause::Rejected(_) => self.totals.rejected += 1,
        }
        self.usage.remove(&item);
        let policy = &self.policy.dead_letters;
        let target = policy.queue_for(&self.binding.destination, item.is_durable(), &cause);
        match target.filter(|_| self.lifetime == Lifetime::Lasting) {
            Some(target) => {
                let source = self.handle.clone();
                effects.dead_letters.push(DeadLetter { source, target, item, cause });
            }
            None => self.remove_from_store(&item, effects),
        }
    }

    fn remove_from_store(&self, item: &Item, effects: &mut Effects) {
        if item.is_stored && self.lifetime == Lifetime::Lasting {
            effects.records.push(Record::Removed(self.binding.queue, item.entry.key));
        }
    }

    fn rank_consumers(&mut self) {
        self.consumer_priorities.clear();
        self.consumer_priorities.extend(self.consumers.iter().map(|consumer| consumer.priority));
        self.consumer_priorities.sort_by_key(|priority| Reverse(*priority));
        self.consumer_priorities.dedup();
        let exclusive = self.consumers.iter().filter(|consumer| consumer.is_exclusive);
        self.exclusive = exclusive.min_by_key(|it| Reverse(it.priority)).map(|it| it.id);
        if let Some(exclusive) = self.exclusive {
            let released = self.groups.release(|owner| owner != exclusive);
            self.rewind(released);
        }
    }

    fn rewind(&mut self, position: Option<Position>) {
        self.rewind_to = self.rewind_to.into_iter().chain(position).min();
    }

    fn hidden_from(&self) -> Position {
        self.holds.front().copied().unwrap_or(Position::MAX)
    }

    fn lane(&mut self, priority: Priority) -> &mut Lane {
        let index = self.lane_index(priority);
        &mut self.lanes[index]
    }

    fn lane_index(&mut self, priority: Priority) -> usize {
        let index = self.lanes.partition_point(|lane| lane.priority > priority);
        if self.lanes.get(index).is_none_or(|lane| lane.priority != priority) {
            self.lanes.insert(index, Lane::new(priority));
        }
        index
    }

    fn index_of(&self, id: ConsumerId) -> Option<usize> {
        self.consumers.binary_search_by_key(&id, |consumer| consumer.id).ok()
    }

    fn consumer(&mut self, id: ConsumerId) -> Option<&mut Consumer> {
        self.index_of(id).map(|index| &mut self.consumers[index])
    }
}
