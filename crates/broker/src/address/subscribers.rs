//! One destination and those who take its messages, as JMS sees them. Nothing here looks at any
//! other destination.

use std::sync::Arc;

use ferrymq_message::Target;

use super::{Address, DestinationStats};
use crate::queue::{ConsumerStats, Queue, QueueHandle};
use crate::{Broker, ConsumerFacts, Policy};

pub struct DestinationFigures {
    pub census: DestinationStats,
    pub policy: Arc<Policy>,
    /// Of its queue, or of each of its subscriptions.
    pub memory_limit_bytes: u64,
    /// Of its messages that are in the store.
    pub stored_bytes: u64,
}

/// A consumer, or a durable subscription with all the consumers that it has.
#[derive(Default)]
pub struct Subscriber {
    pub consumer: Option<Arc<ConsumerFacts>>,
    pub durable: Option<DurableName>,
    pub selector: Option<String>,
    pub no_local: bool,
    pub prefetch: u32,
    /// What waits for it alone.
    pub pending: u64,
    pub in_flight: u64,
    /// These count from its start, or the broker's.
    pub enqueued: u64,
    pub dispatched: u64,
    pub dequeued: u64,
    pub is_slow: bool,
}

pub struct DurableName {
    /// It is empty for a shared one.
    pub client_id: String,
    pub name: String,
    /// Its queue, as `address::name`.
    pub queue: String,
}

impl From<ConsumerStats> for Subscriber {
    fn from(stats: ConsumerStats) -> Self {
        let ConsumerStats { facts, prefetch, assigned, dispatched, in_flight, is_slow, .. } = stats;
        Self {
            selector: facts.options.selector.as_ref().map(|it| it.text().to_owned()),
            no_local: facts.options.no_local,
            consumer: Some(facts),
            durable: None,
            prefetch,
            pending: assigned.saturating_sub(dispatched),
            in_flight,
            enqueued: assigned,
            dispatched,
            dequeued: dispatched.saturating_sub(in_flight),
            is_slow,
        }
    }
}

impl Broker {
    /// A wildcard in its name is a character like any other.
    fn exact_address(&self, target: &Target) -> Option<Arc<Address>> {
        let table = self.table.read();
        match target.is_temporary {
            true => table.temporary.address(&target.destination).cloned(),
            false => table.lasting.get(&target.destination).cloned(),
        }
    }

    pub fn has_destination(&self, target: &Target) -> bool {
        self.exact_address(target).is_some()
    }

    pub fn destination_figures(&self, target: &Target) -> Option<DestinationFigures> {
        let address = self.exact_address(target)?;
        let (census, policy) = (address.census(), Arc::clone(address.policy()));
        let stored = census.queues.iter().map(|it| it.inspect(Queue::volumes).0.durable_bytes);
        let (stored_bytes, memory_limit_bytes) = (stored.sum(), self.queue_limit_bytes(&policy));
        Some(DestinationFigures { census, policy, memory_limit_bytes, stored_bytes })
    }

    /// One of several destinations, or of a wildcard, is among those of each.
    pub fn subscribers(&self, target: &Target) -> Vec<Subscriber> {
        let queues = self.exact_address(target).map(|it| it.census().queues).unwrap_or_default();
        let of_queue = |queue: &Arc<QueueHandle>| {
            let mut consumers = queue.inspect(Queue::consumer_stats).into_iter().map(Into::into);
            match self.durable_name(queue) {
                Some(name) => vec![durable(queue, name, consumers.next().unwrap_or_default())],
                None => consumers.collect(),
            }
        };
        queues.iter().flat_map(of_queue).collect()
    }

    fn durable_name(&self, queue: &QueueHandle) -> Option<DurableName> {
        let listed = self.table.read().listed_queue(queue.id())?.clone();
        Some(DurableName {
            client_id: listed.client_id?.to_string(),
            name: queue.binding.name.to_string(),
            queue: format!("{}::{}", listed.address, listed.name),
        })
    }

    /// The queue of a durable subscription, as `address::name`.
    pub fn durable_queue_name(&self, client_id: &str, name: &str) -> Option<String> {
        let queue = Arc::clone(self.table.read().durable_queue(client_id, name)?);
        self.durable_name(&queue).map(|it| it.queue)
    }
}

fn durable(queue: &QueueHandle, name: DurableName, first: Subscriber) -> Subscriber {
    let stats = queue.stats();
    Subscriber {
        durable: Some(name),
        selector: queue.filter.selector.as_ref().map(|it| it.text().to_owned()),
        no_local: queue.filter.not_from.is_some(),
        pending: stats.depth.saturating_sub(stats.in_flight),
        in_flight: stats.in_flight,
        enqueued: stats.enqueued,
        dispatched: stats.dispatched,
        dequeued: stats.dequeued(),
        ..first
    }
}
