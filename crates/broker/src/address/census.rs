//! What the table's destinations hold, and who uses them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrymq_message::{Destination, Target};
use ferrymq_store::{QueueSize, Reply};

use super::Address;
use crate::queue::{Lifetime, QueueHandle};
use crate::{Broker, QueueStats, pattern};

pub struct DestinationStats {
    pub target: Target,
    /// A topic's are those of its subscriptions together, each of which counts as a consumer.
    /// Its depth is that of the durable ones.
    pub stats: QueueStats,
    pub producers: u64,
    /// Its own queue, or its subscriptions.
    pub(crate) queues: Vec<Arc<QueueHandle>>,
}

impl Address {
    pub(super) fn census(&self) -> DestinationStats {
        let bindings = self.queues.read().clone();
        let own = bindings.into_iter().filter(|it| it.is_subscription() || !self.is_topic());
        let queues: Vec<_> = own.map(|bound| bound.queue).collect();
        let mut stats = *self.totals.lock();
        for queue in &queues {
            match self.is_topic() {
                true => {
                    let (own, is_kept) = (queue.stats(), queue.lifetime == Lifetime::Lasting);
                    let depth = if is_kept { own.depth } else { 0 };
                    stats.add_subscription(&QueueStats { depth, consumers: 1, ..own });
                }
                false => stats = queue.stats(),
            }
        }
        let (target, producers) = (self.target().clone(), self.producers.load(Relaxed));
        DestinationStats { target, stats, producers, queues }
    }
}

impl Broker {
    /// Each queue, by the destination that it is bound to.
    pub fn queue_stats(&self) -> Vec<(Destination, QueueStats)> {
        let queues = self.table.read().queues();
        queues.iter().map(|queue| (queue.binding.destination.clone(), queue.stats())).collect()
    }

    pub fn destinations(&self) -> Vec<Target> {
        self.table.read().addresses().map(|address| address.target().clone()).collect()
    }

    /// Of the destinations that `matching` names, by name or by wildcard; or of all.
    pub fn destination_stats(&self, matching: Option<&Target>) -> Vec<DestinationStats> {
        let mut addresses = self.addresses(matching);
        addresses.sort_by(|one, other| one.target().destination.cmp(&other.target().destination));
        addresses.iter().map(|address| address.census()).collect()
    }

    /// Of all destinations, with what the store holds for each. For a topic, a message counts for
    /// each subscription that holds it. It may sync on this thread.
    pub fn stored_stats(&self, reply: Reply<Vec<(DestinationStats, QueueSize)>>) {
        let destinations = self.destination_stats(None);
        self.store.queue_sizes(Box::new(move |sizes| {
            reply(sizes.map(|sizes| {
                let with_size = |destination: DestinationStats| {
                    let own =
                        destination.queues.iter().filter_map(|it| sizes.get(&it.binding.queue));
                    let size = own.fold(QueueSize::default(), |sum, it| QueueSize {
                        count: sum.count + it.count,
                        size_bytes: sum.size_bytes + it.size_bytes,
                    });
                    (destination, size)
                };
                destinations.into_iter().map(with_size).collect()
            }));
        }));
        self.store.flush();
    }

    /// The sum of what [`Broker::destination_stats`] would count, without a look at each subscription.
    pub fn consumer_count(&self, matching: &Target) -> u64 {
        let count = |address: &Arc<Address>| match address.own_queue() {
            Some(queue) => queue.stats().consumers,
            None => address.queues.read().iter().filter(|it| it.is_subscription()).count(),
        };
        self.addresses(Some(matching)).iter().map(count).sum::<usize>() as u64
    }

    pub fn producer_count(&self, matching: &Target) -> u64 {
        self.addresses(Some(matching)).iter().map(|it| it.producers.load(Relaxed)).sum()
    }

    fn addresses(&self, matching: Option<&Target>) -> Vec<Arc<Address>> {
        let table = self.table.read();
        match matching {
            None => table.addresses().cloned().collect(),
            Some(Target { destination, is_temporary: true }) => {
                table.temporary.address(destination).into_iter().cloned().collect()
            }
            Some(Target { destination, .. }) if pattern::is_pattern(&destination.address) => {
                let matching =
                    table.lasting.iter().filter(|(it, _)| pattern::covers(destination, it));
                matching.map(|(_, address)| Arc::clone(address)).collect()
            }
            Some(target) => table.lasting.get(&target.destination).into_iter().cloned().collect(),
        }
    }

    /// Of every destination since the start, and how many producers name one.
    pub fn totals(&self) -> (QueueStats, u64) {
        let (mut totals, mut producers) = (self.table.read().retired, 0);
        for destination in self.destination_stats(None) {
            totals.add(&destination.stats);
            producers += destination.producers;
        }
        (totals, producers)
    }
}
