//! Whether there is room for a message: in its queues, in memory and on disk.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::Message;
use ferrymq_store::{Fullness, QueueId, Store};
use parking_lot::Mutex;

use crate::address::Bound;
use crate::mailbox::{Mailbox, Waiters};
use crate::queue::{Queue, QueueHandle};
use crate::{Broker, Notice, Policy, Route, WhenFull};

/// For this many ticks after a wait that passes within moments, the next tick comes at once.
const BRISK_TICKS: u32 = 500;
/// How far beyond a limit the last sends of connections that have ended may go.
const OVERDRAFT_BYTES: u64 = 64 << 20;

/// What a send waits for. It prints as the cause and the way out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortage {
    QueueMemory,
    /// The size or the count of messages that its policy allows.
    QueueSize,
    /// The count of messages that all queues which cannot page may hold.
    Messages,
    Memory,
    Store(Fullness),
    Spool(Fullness),
}

impl Shortage {
    pub(crate) fn of_full(queue: &QueueHandle) -> Self {
        match queue.inspect(Queue::is_at_capacity) {
            true => Self::QueueSize,
            false if queue.is_crowded_out(None) => Self::Messages,
            false => Self::QueueMemory,
        }
    }

    pub(crate) fn is_of_disk(self) -> bool {
        matches!(self, Self::Store(_) | Self::Spool(_)) && !self.passes_by_itself()
    }

    /// It is then no reason to warn or to fail.
    pub(crate) fn passes_by_itself(self) -> bool {
        matches!(self, Self::Store(Fullness::Behind) | Self::Spool(Fullness::Behind))
    }
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (store, settings, fullness) = match *self {
            Self::QueueMemory => {
                return f.write_str(
                    "it has its full share of memory; consume messages, or raise queue_limit and \
                     limit under [memory], or its memoryLimit",
                );
            }
            Self::QueueSize => {
                return f.write_str(
                    "it holds as much as its policy allows; consume messages, or raise its \
                     max-size-bytes or max-size-messages (with underscores in TOML)",
                );
            }
            Self::Messages => {
                return f.write_str(
                    "the broker holds as many messages as it may; consume some, or raise \
                     global-max-messages (max_messages under [memory] in TOML)",
                );
            }
            Self::Memory => {
                return f.write_str(
                    "the broker has reached its memory limit; consume messages, or raise limit \
                     under [memory] or <memoryUsage>",
                );
            }
            Self::Store(fullness) => ("store", "[journal] or <storeUsage>", fullness),
            Self::Spool(it) => ("temporary store", "[temporary_store] or <tempUsage>", it),
        };
        match fullness {
            Fullness::AtLimit { limit_bytes } => write!(
                f,
                "the {store} has reached its limit of {limit_bytes} bytes; consume messages, or \
                 raise limit under {settings}",
            ),
            Fullness::DiskFull => {
                write!(f, "the {store}'s disk is full; consume messages, or free some space")
            }
            Fullness::Behind => write!(f, "the {store} is catching up"),
        }
    }
}

/// What a message may still need on disk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Demand {
    Durable,
    Transient,
    /// Its blob is stored already, and may be the very thing that has filled the store.
    Blob {
        is_durable: bool,
    },
}

impl Demand {
    pub fn of(message: &Message) -> Self {
        match (&message.blob, message.header.durable) {
            (Some(_), is_durable) => Self::Blob { is_durable },
            (None, true) => Self::Durable,
            (None, false) => Self::Transient,
        }
    }
}

/// A queue that cannot take a message, and the address that feeds it.
pub(crate) struct Blockage {
    pub route: Route,
    pub queue: Arc<QueueHandle>,
    pub shortage: Shortage,
}

/// A store does not say when it has room again, so each tick looks.
#[derive(Default)]
pub(crate) struct DiskWaiters {
    for_store: StoreWaiters,
    for_spool: StoreWaiters,
    brisk_ticks: AtomicU32,
}

/// By the queue whose disk they wait for.
#[derive(Default)]
struct StoreWaiters {
    /// They must also hear if it has become full, since their time to wait starts then.
    while_behind: Mutex<BTreeMap<QueueId, Waiters>>,
    while_full: Mutex<BTreeMap<QueueId, Waiters>>,
}

impl StoreWaiters {
    fn add(&self, fullness: Fullness, queue: QueueId, mailbox: &Arc<Mailbox>) {
        let all = if fullness == Fullness::Behind { &self.while_behind } else { &self.while_full };
        all.lock().entry(queue).or_default().add(mailbox);
    }

    fn announce(&self, store: &dyn Store) {
        let announce_unless = |all: &Mutex<BTreeMap<_, _>>, lasts: fn(Fullness) -> bool| {
            let is_over =
                |queue: &QueueId, _: &mut _| !store.fullness_for(*queue).is_some_and(lasts);
            let relieved = Vec::from_iter(all.lock().extract_if(.., is_over).map(|(_, it)| it));
            relieved.into_iter().for_each(Waiters::announce_room);
        };
        announce_unless(&self.while_behind, |it| it == Fullness::Behind);
        announce_unless(&self.while_full, |_| true);
    }
}

impl DiskWaiters {
    pub fn add(&self, shortage: Shortage, queue: QueueId, mailbox: &Arc<Mailbox>) {
        match shortage {
            Shortage::Store(fullness) => self.for_store.add(fullness, queue, mailbox),
            Shortage::Spool(fullness) => self.for_spool.add(fullness, queue, mailbox),
            Shortage::QueueMemory | Shortage::QueueSize | Shortage::Messages | Shortage::Memory => {
            }
        }
        if shortage.passes_by_itself() {
            self.brisk_ticks.store(BRISK_TICKS, Relaxed);
        }
    }

    /// Those that wait for a store which is full.
    pub fn take_all(&self) -> impl Iterator<Item = Waiters> {
        let take = |it: &StoreWaiters| std::mem::take(&mut *it.while_full.lock()).into_values();
        take(&self.for_store).chain(take(&self.for_spool))
    }

    pub fn take_brisk_tick(&self) -> bool {
        self.brisk_ticks.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }
}

fn is_far_beyond(store: &dyn Store, queue: QueueId, limit_bytes: u64) -> bool {
    store.usage_bytes_for(queue).0 > limit_bytes.saturating_add(OVERDRAFT_BYTES)
}

impl Broker {
    pub(crate) fn when_full(&self, policy: &Policy) -> WhenFull {
        policy.when_full.unwrap_or(self.settings.when_full)
    }

    /// Whether a send fails once a queue has reached a size or a count.
    pub(crate) fn refuses_when_full(&self, policy: &Policy) -> bool {
        (policy.max_size_bytes.or(policy.max_messages).is_some()
            || self.unpaged.is_some() && !policy.spools)
            && !policy.drops_when_full
            && self.when_full(policy) != WhenFull::Wait
    }

    /// For a message of the broker's own, which the store's limit does not hold back.
    pub(crate) fn is_full(&self, route: &Route) -> bool {
        self.blockage(route, Demand::Transient, None)
            .is_some_and(|it| !it.shortage.passes_by_itself())
    }

    /// The first queue without room that a message for `route` could reach. `waiter` hears when
    /// that may have changed.
    pub(crate) fn blockage(
        &self,
        route: &Route,
        demand: Demand,
        waiter: Option<&Arc<Mailbox>>,
    ) -> Option<Blockage> {
        let find = |route: &Route| {
            let check = |bound: &Bound| {
                let shortage = self.shortage_at(route, bound, demand, waiter)?;
                Some(Blockage { route: route.clone(), queue: Arc::clone(&bound.queue), shortage })
            };
            let own = route.0.queues.read().iter().find_map(check);
            match own {
                None if !route.0.is_plain() => {
                    route.0.members().iter().find_map(|queue| check(&Bound::to(queue)))
                }
                own => own,
            }
        };
        let blockage = match route.0.is_plain() {
            true => find(route),
            false => find(route).or_else(|| self.onward_routes(route).iter().find_map(find)),
        }?;
        if let Some(mailbox) = waiter {
            self.disk_waiters.add(blockage.shortage, blockage.queue.id(), mailbox);
            if matches!(blockage.shortage, Shortage::Spool(_))
                && !matches!(demand, Demand::Blob { .. })
            {
                blockage.queue.await_relief(mailbox);
                self.memory.add_waiter(mailbox);
                // Another thread may have brought the relief before the waiting began.
                if !self.is_spooling(&blockage.queue) {
                    mailbox.post_and_wake(Notice::Room);
                }
            }
        }
        Some(blockage)
    }

    fn shortage_at(
        &self,
        route: &Route,
        bound: &Bound,
        demand: Demand,
        waiter: Option<&Arc<Mailbox>>,
    ) -> Option<Shortage> {
        let queue = &bound.queue;
        if bound.is_skipped() {
            if route.0.warned_at.take_turn() {
                let (topic, queue) = (route.destination(), &queue.binding.destination);
                let shortage = Shortage::of_full(&bound.queue);
                tracing::warn!("{queue} misses the messages of {topic}, because {shortage}");
            }
            None
        } else if !queue.has_room(waiter) {
            Some(Shortage::of_full(queue))
        } else if let Demand::Blob { is_durable } = demand {
            // Blobs that a restart would drop are in the store, but have the spool's limit.
            let spool = self.spool.as_ref().filter(|_| !(is_durable && queue.is_durable))?;
            let limit_bytes = spool.store.usage_bytes().1?;
            (queue.inspect(Queue::unstored_blob_bytes) >= limit_bytes)
                .then_some(Shortage::Spool(Fullness::AtLimit { limit_bytes }))
        } else if demand == Demand::Durable && queue.is_durable {
            self.store.fullness_for(queue.id()).map(Shortage::Store)
        } else {
            let spool = self.spool.as_ref().filter(|_| self.is_spooling(queue))?;
            spool.store.fullness().map(Shortage::Spool)
        }
    }

    /// For a message that an operator puts straight into a queue. A move frees as much as it
    /// takes, and so may overdraw a store.
    pub(crate) fn shortage_for_errand(
        &self,
        queue: &QueueHandle,
        message: &Message,
        is_move: bool,
        waiter: &Arc<Mailbox>,
    ) -> Option<Shortage> {
        if !queue.has_room(Some(waiter)) {
            return Some(Shortage::of_full(queue));
        }
        let is_stored = message.header.durable && queue.is_durable;
        let store: &dyn Store = match is_stored {
            true => &*self.store,
            false => &*self.spool.as_ref().filter(|_| self.is_spooling(queue))?.store,
        };
        let fullness = store.fullness_for(queue.id()).filter(|it| match it {
            Fullness::AtLimit { limit_bytes } if is_move => {
                is_far_beyond(store, queue.id(), *limit_bytes)
            }
            _ => true,
        })?;
        let shortage =
            if is_stored { Shortage::Store(fullness) } else { Shortage::Spool(fullness) };
        self.disk_waiters.add(shortage, queue.id(), waiter);
        Some(shortage)
    }

    pub(crate) fn announce_disk_room(&self) {
        self.disk_waiters.for_store.announce(&*self.store);
        self.spool.iter().for_each(|spool| self.disk_waiters.for_spool.announce(&*spool.store));
    }

    /// Whether the disk that a message would go to cannot even take one beyond its limit.
    pub(crate) fn is_overdrawn(&self, route: &Route, message: &Message) -> bool {
        let Some(blockage) = self.blockage(route, Demand::of(message), None) else { return false };
        let (store, fullness) = match (blockage.shortage, &self.spool) {
            (Shortage::Store(fullness), _) => (&*self.store, fullness),
            (Shortage::Spool(fullness), Some(spool)) => (&*spool.store, fullness),
            _ => return false,
        };
        match fullness {
            Fullness::AtLimit { limit_bytes } => {
                is_far_beyond(store, blockage.queue.id(), limit_bytes)
            }
            Fullness::DiskFull => true,
            Fullness::Behind => false,
        }
    }
}
