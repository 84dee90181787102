//! Counts of the broker, its addresses and its consumers. Totals are since the start.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Destination, RoutingType};

use crate::queue::Queue;
use crate::{AddressInfo, Broker, ConsumerFacts, QueueDefinition, QueueStats};

pub struct BrokerFigures {
    pub connections: usize,
    pub total_connections: u64,
    /// Of the queues that there are now, together.
    pub queues: QueueStats,
    pub memory_used_bytes: u64,
    pub memory_limit_bytes: u64,
    pub store_used_bytes: u64,
    pub store_limit_bytes: Option<u64>,
}

pub struct AddressFigures {
    pub info: AddressInfo,
    /// Of its queues together.
    pub queues: QueueStats,
    /// The messages that some queue has taken.
    pub routed: u64,
}

pub struct ConsumerFigures {
    pub facts: Arc<ConsumerFacts>,
    pub queue: Arc<QueueDefinition>,
    pub delivered: u64,
    pub in_flight: u64,
}

impl Broker {
    pub fn figures(&self) -> BrokerFigures {
        let (store_used_bytes, store_limit_bytes) = self.store.usage_bytes();
        let mut queues = QueueStats::default();
        self.queue_stats().iter().for_each(|(_, stats)| queues.add(stats));
        BrokerFigures {
            connections: self.connections().len(),
            total_connections: self.roster.total_connections.load(Relaxed),
            queues,
            memory_used_bytes: self.memory.used_bytes(),
            memory_limit_bytes: self.memory.limit_bytes(),
            store_used_bytes,
            store_limit_bytes,
        }
    }

    pub fn address_figures(&self, name: &str) -> Option<AddressFigures> {
        let (info, mut queues, mut routed) = (self.address_info(name)?, QueueStats::default(), 0);
        for queue in info.queues.iter().filter_map(|it| self.queue_info(&format!("{name}::{it}"))) {
            queues.add(&queue.stats);
            if queue.definition.routing == RoutingType::Anycast {
                routed += queue.stats.enqueued;
            }
        }
        // A topic counts its arrivals itself, each once.
        if let Some(topic) = self.existing_route(&Destination::multicast(name)) {
            routed += topic.0.totals.lock().enqueued.saturating_sub(topic.0.unrouted.load(Relaxed));
        }
        Some(AddressFigures { info, queues, routed })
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
