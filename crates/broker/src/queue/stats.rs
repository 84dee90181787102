//! What a queue counts.

use std::sync::Arc;

use ferrymq_message::{Field, Timestamp};

use super::{Lifetime, Queue};
use crate::reading::Place;
use crate::{ConsumerFacts, HeldMessage};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QueueStats {
    /// Messages that have not been consumed, those in flight included.
    pub depth: u64,
    pub in_flight: u64,
    pub in_memory: u64,
    pub memory_bytes: u64,
    /// In the temporary store.
    pub spooled: u64,
    /// Browsers included.
    pub consumers: usize,
    /// These count from the broker's start.
    pub enqueued: u64,
    pub enqueued_bytes: u64,
    pub dispatched: u64,
    pub acknowledged: u64,
    pub expired: u64,
    pub rejected: u64,
    /// By a pending limit, a ring's size or a newer last value.
    pub dropped: u64,
    pub purged: u64,
    pub waits: Waits,
}

/// How long messages were in the broker before they were dispatched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Waits {
    pub count: u64,
    pub total_ms: u64,
    pub shortest_ms: Option<u64>,
    pub longest_ms: Option<u64>,
}

impl Waits {
    pub fn average_ms(&self) -> f64 {
        self.total_ms as f64 / self.count.max(1) as f64
    }

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total_ms = self.total_ms.saturating_add(other.total_ms);
        self.shortest_ms = self.shortest_ms.into_iter().chain(other.shortest_ms).min();
        self.longest_ms = self.longest_ms.max(other.longest_ms);
    }
}

impl QueueStats {
    /// Of those that have arrived.
    pub fn average_bytes(&self) -> u64 {
        self.enqueued_bytes / self.enqueued.max(1)
    }

    /// What has left, as Classic counts it.
    pub fn dequeued(&self) -> u64 {
        self.acknowledged + self.expired + self.rejected + self.purged
    }

    pub(crate) fn count_arrival(&mut self, size_bytes: u64) {
        self.enqueued += 1;
        self.enqueued_bytes += size_bytes;
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.add_subscription(other);
        self.enqueued += other.enqueued;
        self.enqueued_bytes += other.enqueued_bytes;
    }

    /// A topic counts its arrivals itself, each once.
    pub(crate) fn add_subscription(&mut self, other: &Self) {
        self.depth += other.depth;
        self.in_flight += other.in_flight;
        self.in_memory += other.in_memory;
        self.memory_bytes += other.memory_bytes;
        self.spooled += other.spooled;
        self.consumers += other.consumers;
        self.dispatched += other.dispatched;
        self.acknowledged += other.acknowledged;
        self.expired += other.expired;
        self.rejected += other.rejected;
        self.dropped += other.dropped;
        self.purged += other.purged;
        self.waits.add(other.waits);
    }

    /// With the running counts started again from those of `baseline`.
    pub(crate) fn since(self, baseline: &Self) -> Self {
        let since = |count: fn(&Self) -> u64| count(&self).saturating_sub(count(baseline));
        let (count, total_ms) = (since(|it| it.waits.count), since(|it| it.waits.total_ms));
        Self {
            enqueued: since(|it| it.enqueued),
            enqueued_bytes: since(|it| it.enqueued_bytes),
            dispatched: since(|it| it.dispatched),
            acknowledged: since(|it| it.acknowledged),
            expired: since(|it| it.expired),
            rejected: since(|it| it.rejected),
            dropped: since(|it| it.dropped),
            purged: since(|it| it.purged),
            waits: Waits { count, total_ms, ..self.waits },
            ..self
        }
    }

    /// What remains of them when their queue has gone.
    pub(crate) fn ended(self) -> Self {
        Self {
            depth: 0,
            in_flight: 0,
            in_memory: 0,
            memory_bytes: 0,
            spooled: 0,
            consumers: 0,
            ..self
        }
    }
}

/// A consumer's share of one queue.
pub(crate) struct ConsumerStats {
    pub facts: Arc<ConsumerFacts>,
    pub prefetch: u32,
    /// What has been dispatched to it, or waits for it alone.
    pub assigned: u64,
    pub dispatched: u64,
    pub in_flight: u64,
    pub is_slow: bool,
}

impl ConsumerStats {
    pub fn add(&mut self, other: &Self) {
        self.assigned += other.assigned;
        self.dispatched += other.dispatched;
        self.in_flight += other.in_flight;
        self.is_slow |= other.is_slow;
    }
}

pub(crate) enum Oldest {
    InMemory(Arc<HeldMessage>),
    OnDisk(Place),
}

impl Queue {
    pub fn stats(&self) -> QueueStats {
        let copies = if self.is_non_destructive { self.away_count() } else { 0 };
        QueueStats {
            depth: self.usage.count() - copies,
            in_flight: self.consumers.iter().map(|it| it.in_flight.len() as u64).sum(),
            in_memory: self.usage.body_count,
            memory_bytes: self.usage.unstored_bytes() + self.usage.cached_bytes,
            spooled: self.usage.spooled_count,
            consumers: self.consumers.len(),
            ..self.totals
        }
    }

    pub fn consumer_stats(&self) -> Vec<ConsumerStats> {
        let is_alone = !self.is_shared();
        let stats = self.consumers.iter().map(|consumer| {
            let in_flight = consumer.in_flight.len() as u64;
            let waiting = if is_alone { self.usage.count().saturating_sub(in_flight) } else { 0 };
            ConsumerStats {
                facts: Arc::clone(&consumer.facts),
                prefetch: consumer.prefetch,
                assigned: consumer.delivered + waiting,
                dispatched: consumer.delivered,
                in_flight,
                is_slow: self.is_behind(consumer),
            }
        });
        stats.collect()
    }

    /// Of those that wait or are in flight.
    pub fn oldest(&self) -> Option<Oldest> {
        match self.first_present()? {
            (_, Some(body)) => Some(Oldest::InMemory(Arc::clone(body))),
            (from, None) => (self.lifetime == Lifetime::Lasting).then(|| {
                let homes = self.homes();
                Oldest::OnDisk(Place { queue: self.binding.queue, homes, from, is_exact: false })
            }),
        }
    }

    pub(super) fn time_wait(&mut self, held: &HeldMessage, now: Timestamp) {
        // Only one that has come back from the disk has to be looked into.
        let arrived_at = held.queued_at().or_else(|| {
            let arrived_ms = self.formats.field(&held.message, Field::BrokerInTime).to_integer()?;
            Timestamp::from_unix_ms(arrived_ms.try_into().ok()?)
        });
        if let Some(arrived_at) = arrived_at {
            let total_ms = now.unix_ms().saturating_sub(arrived_at.unix_ms());
            let (shortest_ms, longest_ms) = (Some(total_ms), Some(total_ms));
            self.totals.waits.add(Waits { count: 1, total_ms, shortest_ms, longest_ms });
        }
    }
}
