//! Lists of everything in the table. The table is locked only while the names are gathered.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Listed, Table};
use crate::queue::{Lifetime, Queue, QueueHandle};
use crate::{Broker, ConsumerFacts, Lifespan, QueueFigures, QueueStats};

pub struct SubscriptionFigures {
    /// That of its queue. One that ends with its only consumer has none.
    pub key: Option<String>,
    pub name: Option<String>,
    pub client_id: Option<String>,
    pub topic: String,
    pub filter: Option<String>,
    pub is_durable: bool,
    pub stats: QueueStats,
}

/// A consumer's share of one queue, or a browser.
pub struct Consumption {
    pub facts: Arc<ConsumerFacts>,
    /// The key of the queue, if that has one.
    pub queue: Option<String>,
    pub address: String,
    pub prefetch: u32,
    pub delivered: u64,
    pub in_flight: u64,
}

pub struct AddressSummary {
    pub name: String,
    pub is_anycast: bool,
    pub is_multicast: bool,
    /// Every subscription counts.
    pub queues: u64,
    pub messages: u64,
    pub consumers: u64,
    pub routed: u64,
    pub unrouted: u64,
}

/// With its key and its listing, if it has a name.
type Keyed = (Arc<QueueHandle>, Option<(String, Listed)>);

impl Table {
    /// A name by which [`Table::find_queue`] finds it, and which survives as a part of a URL.
    pub(super) fn key_of(&self, Listed { name, address, queue, .. }: &Listed) -> String {
        let is_its = self.find_queue(name).is_some_and(|it| it.queue.id() == queue.id());
        match is_its && !matches!(&**name, "." | "..") {
            true => name.to_string(),
            false => format!("{address}::{name}"),
        }
    }

    pub(super) fn listing_of(&self, queue: &Arc<QueueHandle>) -> Option<Listed> {
        let own = || self.find_queue(&queue.binding.destination.address);
        self.listed_queue(queue.id()).cloned().or_else(own).filter(|it| it.queue.id() == queue.id())
    }
}

impl Broker {
    /// Of each queue that has a name, with its key.
    pub fn all_queue_figures(&self) -> impl Iterator<Item = (String, QueueFigures)> {
        let queues = self.table.read().named_queues(|_| true);
        queues.into_iter().map(|listed| {
            let key = self.table.read().key_of(&listed);
            (key, self.figures_of(&listed))
        })
    }

    pub fn queue_key(&self, name: &str) -> Option<String> {
        let table = self.table.read();
        table.find_queue(name).map(|it| table.key_of(&it))
    }

    pub fn subscription_figures(&self) -> Vec<SubscriptionFigures> {
        let queues = self.keyed_queues(|it| it.binding.destination.is_topic());
        let describe = |(queue, listing): Keyed| {
            let (key, listed) = listing.unzip();
            let owner =
                listed.as_ref().and_then(|it| it.client_id.clone()).filter(|it| !it.is_empty());
            let subscriber = || {
                let consumers = queue.inspect(Queue::consumer_stats);
                consumers.first()?.facts.connection.client_id.clone().filter(|_| key.is_none())
            };
            SubscriptionFigures {
                name: listed.as_ref().map(|it| {
                    if owner.is_some() { &queue.binding.name } else { &it.name }.to_string()
                }),
                client_id: owner.or_else(subscriber).map(|it| it.to_string()),
                key,
                topic: queue.binding.destination.address.to_string(),
                filter: queue.filter.selector.as_ref().map(|it| it.text().to_owned()),
                is_durable: listed.is_some_and(|it| it.lifespan() == Lifespan::Durable),
                stats: queue.stats(),
            }
        };
        queues.into_iter().map(describe).collect()
    }

    /// Each consumer comes once for each of its queues, or once if it has none.
    pub fn consumptions(&self) -> Vec<Consumption> {
        let mut found = Vec::new();
        let mut others = HashMap::from_iter(self.consumers().into_iter().map(|it| (it.id, it)));
        for (queue, listing) in self.keyed_queues(|it| it.inspect(Queue::consumer_count) > 0) {
            let address =
                listing.as_ref().map_or(&queue.binding.destination.address, |it| &it.1.address);
            found.extend(queue.inspect(Queue::consumer_stats).into_iter().map(|it| Consumption {
                facts: it.facts,
                queue: listing.as_ref().map(|it| it.0.clone()),
                address: address.to_string(),
                prefetch: it.prefetch,
                delivered: it.dispatched,
                in_flight: it.in_flight,
            }));
        }
        found.iter().for_each(|it| drop(others.remove(&it.facts.id)));
        found.extend(others.into_values().map(|facts| {
            let source = facts.sources.first().map(|it| &it.destination);
            let queue =
                source.filter(|it| !it.is_topic()).and_then(|it| self.queue_key(&it.address));
            let address = source.map_or_else(String::new, |it| it.address.to_string());
            let prefetch = facts.options.prefetch;
            Consumption { facts, queue, address, prefetch, delivered: 0, in_flight: 0 }
        }));
        found
    }

    pub fn address_summary(&self, name: &str) -> Option<AddressSummary> {
        let figures = self.address_figures(name)?;
        let definition = figures.info.definition;
        let mut summary = AddressSummary {
            is_anycast: definition.is_anycast,
            is_multicast: definition.is_multicast,
            queues: figures.info.queues.len() as u64,
            messages: figures.queues.depth,
            consumers: figures.queues.consumers as u64,
            routed: figures.routed,
            unrouted: figures.info.unrouted,
            name: definition.name,
        };
        let topic = self.existing_route(&ferrymq_message::Destination::multicast(name));
        for bound in topic.iter().flat_map(|it| it.0.queues.read().clone()) {
            if bound.queue.lifetime == Lifetime::Subscription {
                let stats = bound.queue.stats();
                summary.queues += 1;
                summary.messages += stats.depth;
                summary.consumers += stats.consumers as u64;
            }
        }
        Some(summary)
    }

    fn keyed_queues(&self, is_wanted: impl Fn(&QueueHandle) -> bool) -> Vec<Keyed> {
        let mut queues = self.table.read().queues();
        queues.retain(|it| is_wanted(it));
        let listing = |queue: &Arc<QueueHandle>| {
            let table = self.table.read();
            table.listing_of(queue).map(|it| (table.key_of(&it), it))
        };
        queues.into_iter().map(|queue| (Arc::clone(&queue), listing(&queue))).collect()
    }
}
