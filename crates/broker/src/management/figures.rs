//! Counts of the broker, its addresses and its consumers. Totals are since the start.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Destination, RoutingType};

use crate::address::Listed;
use crate::queue::Queue;
use crate::{AddressInfo, Broker, ConsumerFacts, QueueDefinition, QueueInfo, QueueStats, Volume};

pub struct BrokerFigures {
    pub connections: usize,
    pub total_connections: u64,
    pub sessions: usize,
    pub total_sessions: u64,
    /// Of the queues that there are now, together.
    pub queues: QueueStats,
    pub memory_used_bytes: u64,
    pub memory_limit_bytes: u64,
    /// From 0 to 1: how much of the store's disk is in use, by anything.
    pub disk_share: f64,
    pub logins: crate::Verdicts,
    /// A connection's repeated sends to one destination are judged once.
    pub rights: crate::Verdicts,
}

pub struct QueueFigures {
    pub info: QueueInfo,
    /// With the next two.
    pub all: Volume,
    /// With a consumer, or acknowledged in an open transaction.
    pub delivering: Volume,
    pub scheduled: Volume,
}

pub struct AddressFigures {
    pub info: AddressInfo,
    /// Of its queues together.
    pub queues: QueueStats,
    /// The messages that some queue has taken.
    pub routed: u64,
    /// In its queues, or scheduled for them.
    pub messages: u64,
    /// Its fullest queue's share of its limit on size. Without one, its share of the broker's memory.
    pub limit_percent: u64,
}

pub struct ConsumerFigures {
    pub facts: Arc<ConsumerFacts>,
    pub queue: Arc<QueueDefinition>,
    pub delivered: u64,
    pub in_flight: u64,
}

fn percent(part: u64, whole: u64) -> u64 {
    part.saturating_mul(100) / whole.max(1)
}

impl Broker {
    pub fn figures(&self) -> BrokerFigures {
        let sessions = self.roster.sessions.lock().values().map(|it| it.len()).sum();
        let mut queues = QueueStats::default();
        self.queue_stats().iter().for_each(|(_, stats)| queues.add(stats));
        BrokerFigures {
            connections: self.connections().len(),
            total_connections: self.roster.total_connections.load(Relaxed),
            sessions,
            logins: self.security.audit.logins.read(),
            rights: self.security.audit.rights.read(),
            total_sessions: self.roster.total_sessions.load(Relaxed),
            queues,
            memory_used_bytes: self.memory.used_bytes(),
            memory_limit_bytes: self.memory.limit_bytes(),
            disk_share: self.store_figures().disk_share.unwrap_or(0.0),
        }
    }

    /// Of every queue since the start, so its totals do not fall when one is deleted.
    pub fn traffic(&self) -> QueueStats {
        // A queue departs under the table's lock, so that is taken first, and each counts once.
        let table = self.table.read();
        let (mut sum, mut queues) = (*self.roster.departed.lock(), table.queues());
        queues.extend(self.roster.unfed.lock().values().cloned());
        drop(table);
        queues.iter().for_each(|queue| sum.add(&queue.stats()));
        sum
    }

    pub fn queue_figures(&self, name: &str) -> Option<QueueFigures> {
        self.listed(name).ok().map(|it| self.figures_of(&it))
    }

    pub(crate) fn figures_of(&self, listed: &Listed) -> QueueFigures {
        let (mut all, delivering) = listed.queue.inspect(Queue::volumes);
        let scheduled = self.scheduled_for(&listed.queue);
        all += scheduled;
        QueueFigures { info: self.describe(listed), all, delivering, scheduled }
    }

    pub fn address_figures(&self, name: &str) -> Option<AddressFigures> {
        self.visit_address(name, drop)
    }

    /// The same, and `visit` is given each of its queues. Two with one name come together.
    pub fn visit_address(
        &self,
        name: &str,
        mut visit: impl FnMut(QueueFigures),
    ) -> Option<AddressFigures> {
        let (info, mut queues, mut routed) = (self.address_info(name)?, QueueStats::default(), 0);
        let (mut messages, mut fullest) = (0, None);
        let mut listed = self.table.read().queues_of(&info.definition.name);
        listed.sort_by_key(|it| (Arc::clone(&it.name), it.is_multicast()));
        for figures in listed.iter().map(|it| self.figures_of(it)) {
            let QueueFigures { info: queue, all, scheduled, .. } = &figures;
            let size_bytes = all.size_bytes - scheduled.size_bytes;
            fullest = fullest.max(queue.policy.max_size_bytes.map(|it| percent(size_bytes, it)));
            messages += all.count;
            queues.add(&queue.stats);
            if queue.definition.routing == RoutingType::Anycast {
                routed += queue.stats.enqueued;
            }
            visit(figures);
        }
        // A topic counts its arrivals itself, each once.
        if let Some(topic) = self.existing_route(&Destination::multicast(name)) {
            routed += topic.0.totals.lock().enqueued.saturating_sub(topic.0.unrouted.load(Relaxed));
        }
        let limit_percent =
            fullest.unwrap_or_else(|| percent(queues.memory_bytes, self.memory.limit_bytes()));
        Some(AddressFigures { info, queues, routed, messages, limit_percent })
    }

    /// Of the queues that have names. A consumer of several comes once for each.
    pub fn consumer_figures(&self) -> Vec<ConsumerFigures> {
        let mut figures = Vec::new();
        for name in self.queue_names() {
            let listed = self.table.read().find_queue(&name);
            let Some((listed, info)) = listed.zip(self.queue_info(&name)) else { continue };
            let queue = Arc::new(info.definition);
            figures.extend(listed.queue.inspect(Queue::consumer_stats).into_iter().map(|it| {
                let (delivered, in_flight) = (it.dispatched, it.in_flight);
                ConsumerFigures { facts: it.facts, queue: Arc::clone(&queue), delivered, in_flight }
            }));
        }
        figures
    }
}
