//! A queue as threads share it: its lock, its next position and its waiting producers.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

use ferrymq_message::{Priority, Timestamp};
use ferrymq_store::{Backlog, Binding, Entry, EntryKey, Position, QueueId, TransactionId};
use parking_lot::Mutex;

use super::{ConsumerId, Item, Lifetime, Pressure, Queue, QueueStats};
use crate::broker::now;
use crate::budget::{Budget, Charge};
use crate::effects::Effects;
use crate::filter::Filter;
use crate::mailbox::{Mailbox, Waiters};
use crate::publish::Sequenced;
use crate::reload::Live;
use crate::{Broker, BrokerError, HeldMessage, Lifespan, Policy, QueueDefinition};

/// What a queue is. Only its policy, filter and definition can change.
#[derive(Clone)]
pub(crate) struct QueueSpec {
    pub binding: Binding,
    pub lifetime: Lifetime,
    pub is_temporary: bool,
    /// A subscription by a wildcard or a list. Its binding names only the first.
    pub has_several_sources: bool,
    pub is_shared_subscription: bool,
    /// Whether the store knows this queue and keeps its durable messages.
    pub is_durable: bool,
    pub policy: Arc<Policy>,
    pub filter: Filter,
    /// Of a durable subscription: `CLIENT_ID:NAME`.
    pub subscriber: Option<Arc<str>>,
    /// If it was created by name.
    pub definition: Option<Arc<QueueDefinition>>,
}

impl QueueSpec {
    pub fn ends_with_consumers(&self) -> bool {
        self.definition.as_ref().is_some_and(|it| it.lifespan == Lifespan::Consumers)
    }

    /// Whether the broker's limit on messages applies to it.
    fn is_unpaged(&self) -> bool {
        !self.policy.spools && self.lifetime != Lifetime::Snapshot
    }

    pub(super) fn unpaged_share(&self, broker: &Broker) -> Option<Charge> {
        broker.unpaged.as_ref().filter(|_| self.is_unpaged()).map(|budget| budget.charge(0))
    }

    /// Whether it may turn away a message that its address has routed to it.
    pub fn is_choosy(&self) -> bool {
        let kind = &self.policy.kind;
        self.filter.selector.is_some()
            || !kind.is_enabled
            || kind.purges_without_consumers
            || self.policy.drops_when_full
    }
}

pub(crate) struct QueueHandle {
    spec: Live<QueueSpec>,
    next_position: AtomicU64,
    is_deleted: AtomicBool,
    pins: AtomicU64,
    /// Each of its snapshots holds a reference.
    browsers: Arc<()>,
    /// A [`Pressure`], so that producers can skip the lock while there is room.
    pressure: AtomicU8,
    has_spooled: AtomicBool,
    unpaged: Option<Arc<Budget>>,
    state: Mutex<(Queue, Waiters)>,
}

impl Deref for QueueHandle {
    type Target = QueueSpec;

    fn deref(&self) -> &QueueSpec {
        &self.spec
    }
}

impl QueueHandle {
    pub fn new(spec: QueueSpec, next_position: Position, broker: &Broker) -> Arc<Self> {
        Self::counted_in(Arc::default(), spec, next_position, broker)
    }

    fn counted_in(
        browsers: Arc<()>,
        spec: QueueSpec,
        next_position: Position,
        broker: &Broker,
    ) -> Arc<Self> {
        Arc::new_cyclic(|handle| Self {
            state: Mutex::new((Queue::new(&spec, handle.clone(), broker), Waiters::default())),
            spec: Live::new(spec),
            unpaged: broker.unpaged.clone(),
            next_position: AtomicU64::new(next_position),
            is_deleted: AtomicBool::new(false),
            pins: AtomicU64::new(0),
            browsers,
            pressure: AtomicU8::new(Pressure::Low as u8),
            has_spooled: AtomicBool::new(false),
        })
    }

    pub fn restore(&self, backlogs: Vec<Backlog>) {
        let queue = &mut self.state.lock().0;
        queue.was_attended = true;
        backlogs.into_iter().for_each(|backlog| queue.recover(backlog));
        self.pressure.store(queue.pressure() as u8, Relaxed);
    }

    pub fn restore_size(&self, size_bytes: u64) {
        let queue = &mut self.state.lock().0;
        (queue.usage.size_bytes, queue.usage.stored_bytes) = (size_bytes, size_bytes);
        self.pressure.store(queue.pressure() as u8, Relaxed);
    }

    /// Under the table's lock. Returns false if a part of the policy has to wait until it is empty.
    pub fn renew(&self, wanted: QueueSpec, broker: &Broker, effects: &mut Effects) -> bool {
        // No message is between its key and its push.
        let _sequenced = broker.sequencer.lock();
        let (queue, waiters) = &mut *self.state.lock();
        if !waiters.is_empty() {
            effects.waiters.push(std::mem::take(waiters));
        }
        let policy = match wanted.policy == self.policy {
            true => Arc::clone(&self.policy),
            false => queue.bearable(&wanted.policy, self.pins.load(SeqCst) > 0),
        };
        let is_whole = policy == wanted.policy;
        let is_new = policy != self.policy || wanted.definition != self.definition;
        if is_new {
            self.spec.set(QueueSpec { policy, ..wanted });
        }
        if is_new || queue.limit_bytes != broker.queue_limit_bytes(&self.policy) {
            let now = now();
            queue.take_on(self, broker, now);
            queue.dispatch(now, effects);
            self.pressure.store(queue.pressure() as u8, Relaxed);
        }
        is_whole
    }

    pub fn may_have_caught_up(&self) -> bool {
        self.inspect(|queue| queue.usage.count() == 0)
    }

    /// Only during recovery.
    pub fn withhold(&self, entry: Entry, by: TransactionId) -> Item {
        let queue = &mut self.state.lock().0;
        queue.note_loan(by, ConsumerId::NOBODY, 1);
        queue.withhold(entry)
    }

    /// Likewise. Returns false if no message waits there.
    pub(super) fn restore_delay(&self, key: EntryKey, due_at: Timestamp) -> bool {
        self.state.lock().0.restore_delay(key, due_at)
    }

    /// It only takes room, so there is nothing to dispatch.
    pub fn book(&self, size_bytes: u64) {
        let queue = &mut self.state.lock().0;
        queue.booked.add(size_bytes);
        queue.count_unpaged();
        self.pressure.store(queue.pressure() as u8, Relaxed);
    }

    /// A queue for a browser. It reads pages under this one's id.
    pub fn snapshot(&self, broker: &Broker) -> Result<Arc<Self>, BrokerError> {
        self.snapshot_among(Arc::clone(&self.browsers), broker)
            .ok_or_else(|| BrokerError::NoRoomToBrowse(self.binding.destination.clone()))
    }

    /// One that does not count as a consumer, unless there is no memory for it.
    pub fn unseen_snapshot(&self, broker: &Broker) -> Option<Arc<Self>> {
        self.snapshot_among(Arc::default(), broker)
    }

    fn snapshot_among(&self, browsers: Arc<()>, broker: &Broker) -> Option<Arc<Self>> {
        let spec =
            QueueSpec { lifetime: Lifetime::Snapshot, is_durable: false, ..QueueSpec::clone(self) };
        let snapshot = Self::counted_in(browsers, spec, 0, broker);
        // Nobody else knows the copy yet, so holding both locks is safe.
        let has_room = snapshot.state.lock().0.copy_from(&self.state.lock().0);
        has_room.then_some(snapshot)
    }

    /// Unless its policy says otherwise, a queue files every message under one priority.
    pub fn key(&self, priority: Priority, position: Position) -> EntryKey {
        EntryKey::new(
            if self.policy.is_prioritized { priority } else { Priority::DEFAULT },
            position,
        )
    }

    pub fn is_open(&self) -> bool {
        let kind = &self.policy.kind;
        kind.is_enabled
            && (!kind.purges_without_consumers || self.inspect(Queue::consumer_count) > 0)
    }

    pub fn check_room_for_consumer(&self) -> Result<(), BrokerError> {
        match self.policy.kind.max_consumers {
            Some(limit) if self.inspect(Queue::consumer_count) >= limit as usize => {
                Err(BrokerError::TooManyConsumers { name: self.binding.name.to_string(), limit })
            }
            _ => Ok(()),
        }
    }

    pub fn stores(&self, body: &HeldMessage) -> bool {
        self.is_durable && body.message.header.durable
    }

    /// Nothing may be appended for a queue after its end.
    pub fn is_deleted(&self, _: &Sequenced) -> bool {
        self.is_deleted.load(Relaxed)
    }

    /// A no may be out of date at once.
    pub fn was_deleted(&self) -> bool {
        self.is_deleted.load(Relaxed)
    }

    pub fn mark_deleted(&self, _: &Sequenced) {
        self.is_deleted.store(true, Relaxed);
    }

    pub fn id(&self) -> QueueId {
        self.binding.queue
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&Queue) -> T) -> T {
        look(&self.state.lock().0)
    }

    pub fn stats(&self) -> QueueStats {
        let stats = self.inspect(Queue::stats);
        QueueStats { consumers: stats.consumers + Arc::strong_count(&self.browsers) - 1, ..stats }
    }

    /// Since when it has had no consumer, and no message in it or on the way in or out.
    pub fn vacant_since(&self) -> Option<Timestamp> {
        self.inspect(|queue| {
            let is_empty = queue.usage.count() == 0 && self.pins.load(SeqCst) == 0;
            (is_empty && queue.consumers.is_empty() && !queue.is_paused).then_some(queue.changed_at)
        })
    }

    pub fn is_dispensable(&self, now: Timestamp) -> bool {
        self.inspect(|queue| queue.is_dispensable(now) && self.pins.load(SeqCst) == 0)
    }

    pub fn take_positions(&self, count: u64, _: &Sequenced) -> Position {
        let first = self.next_position.load(Relaxed);
        self.next_position.store(first + count, Relaxed);
        first
    }

    /// As of its last change.
    pub fn pressure(&self) -> Pressure {
        Pressure::ALL[usize::from(self.pressure.load(Relaxed))]
    }

    pub fn mark_spooled(&self, _: &Sequenced) {
        self.has_spooled.store(true, Relaxed);
    }

    pub fn has_spooled(&self, _: &Sequenced) -> bool {
        self.has_spooled.load(Relaxed)
    }

    /// `waiter` hears when it has no more need to spool.
    pub fn await_relief(&self, waiter: &Arc<Mailbox>) {
        self.state.lock().1.add(waiter);
    }

    /// Whether the broker's limit on messages keeps it from taking another.
    pub fn is_crowded_out(&self, waiter: Option<&Arc<Mailbox>>) -> bool {
        self.unpaged.as_ref().filter(|_| self.is_unpaged()).is_some_and(|budget| match waiter {
            Some(mailbox) => !budget.has_room(mailbox),
            None => budget.used_bytes() >= budget.limit_bytes(),
        })
    }

    /// If there is no room, `waiter` hears when there is.
    pub fn has_room(&self, waiter: Option<&Arc<Mailbox>>) -> bool {
        if self.is_crowded_out(waiter) {
            return false;
        } else if self.pressure() != Pressure::Full {
            return true;
        }
        let (queue, waiters) = &mut *self.state.lock();
        // Other threads move the budget meanwhile, so a no must come after the waiting has begun.
        queue.pressure() != Pressure::Full
            || waiter.is_some_and(|mailbox| {
                waiters.add(mailbox);
                queue.budget.add_waiter(mailbox);
                queue.pressure() != Pressure::Full
            })
    }

    /// Makes one change and dispatches. The caller runs the effects.
    pub fn update<T>(
        &self,
        now: Timestamp,
        effects: &mut Effects,
        change: impl FnOnce(&mut Queue, &mut Effects) -> T,
    ) -> T {
        let (queue, waiters) = &mut *self.state.lock();
        queue.changed_at = now;
        let result = change(queue, effects);
        queue.dispatch(now, effects);
        let (before, pressure) = (self.pressure(), queue.pressure());
        self.pressure.store(pressure as u8, Relaxed);
        let is_relieved = matches!(
            (before, pressure),
            (_, Pressure::Low | Pressure::Backlog) | (Pressure::Full, Pressure::Spooling)
        );
        if is_relieved && !waiters.is_empty() {
            effects.waiters.push(std::mem::take(waiters));
        }
        result
    }

    /// Lets those go on that waited for a queue which is no longer bound.
    pub fn release_waiters(&self, effects: &mut Effects) {
        let (queue, waiters) = &mut *self.state.lock();
        queue.end_purge(effects);
        queue.end_delays(None, effects);
        queue.unpaged = None;
        effects.waiters.push(std::mem::take(waiters));
    }
}

/// A queue that must not be removed as unused, since the store has entries for it that it does
/// not count.
pub(crate) struct Pinned(Arc<QueueHandle>);

impl Pinned {
    pub fn new(queue: Arc<QueueHandle>) -> Self {
        queue.pins.fetch_add(1, SeqCst);
        Self(queue)
    }
}

impl Deref for Pinned {
    type Target = Arc<QueueHandle>;

    fn deref(&self) -> &Arc<QueueHandle> {
        &self.0
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.0.pins.fetch_sub(1, SeqCst);
    }
}
