//! Lets a protocol that knows only queues, topics and subscriptions reach the queues that are
//! defined by name.

use ferrymq_message::{Destination, RoutingType};

use super::{Client, ConsumerOptions, Source};
use crate::address::{DurableDefinition, Listed, Table};
use crate::queue::Queue;
use crate::{Broker, BrokerError, Route};

impl Broker {
    /// Whether the configuration speaks of addresses. A name is then read as Artemis reads it.
    pub fn follows_addresses(&self) -> bool {
        self.settings.follows_addresses
    }

    /// For a name that comes with no routing type. One that has both is a queue to a consumer.
    pub fn implied_routing(&self, name: &str) -> RoutingType {
        if !self.follows_addresses() {
            return RoutingType::Anycast;
        }
        let table = self.table.read();
        match (table.find_queue(name), table.find_address(name)) {
            (Some(listed), _) if name.contains("::") => listed.queue.binding.destination.routing,
            (_, Some(address)) if !address.is_anycast => RoutingType::Multicast,
            (Some(_), _) | (_, Some(_)) => RoutingType::Anycast,
            (None, None) if self.settings().resolver.is_none() => RoutingType::Anycast,
            (None, None) => {
                self.policy_for(&Destination::anycast(name).into()).default_address_routing
            }
        }
    }

    /// The first anycast queue of an address that has none of its own name.
    pub fn stand_in_queue(&self, address: &str) -> Option<String> {
        let queues = self.table.read().queues_of(address);
        let mut anycast = queues.iter().filter(|it| !it.is_multicast());
        let has_own = anycast.clone().any(|it| it.name == it.address);
        let first = anycast.next().filter(|_| self.follows_addresses() && !has_own)?;
        Some(format!("{address}::{}", first.name))
    }
}

impl Client {
    /// For a destination that does not exist under its own name.
    pub(super) fn route_by_queue_name(
        &mut self,
        destination: &Destination,
    ) -> Result<Option<Route>, BrokerError> {
        let (name, follows) = (&*destination.address, self.broker.follows_addresses());
        if name.contains("::") && follows {
            return self.address_route(name, Some(destination.routing)).map(Some);
        } else if destination.is_topic() && !name.contains("::") {
            return Ok(None);
        }
        let table = self.broker.table.read();
        let is_meant =
            |it: &Listed| it.queue.definition.is_some() && (follows || !it.is_multicast());
        let listed = table.find_queue(name).filter(|it| is_meant(it) && !it.queue.is_temporary);
        Ok(listed.and_then(|it| self.broker.route_to_listed(&table, &it)))
    }

    /// The named queue that `source` stands for, if there is one.
    pub(super) fn queue_behind(
        &self,
        source: &Source,
        options: &mut ConsumerOptions,
    ) -> Result<Option<String>, BrokerError> {
        let table = self.broker.table.read();
        let listed = match source {
            Source::Route(route) if route.0.skips_rotation && route.0.is_topic() => {
                let id = route.0.queues.read().first().map(|bound| bound.queue.id());
                id.and_then(|id| table.listed_queue(id)).cloned()
            }
            Source::Shared { name, .. } if name.contains("::") => table
                .find_queue(name)
                .filter(|it| it.is_multicast() && *it.queue.binding.name != **name),
            Source::Durable { name, topics } => {
                let selector = options.selector.as_ref().map(|it| it.text());
                let same_terms = |it: &Listed| {
                    *topics == [&*it.address]
                        && !options.no_local
                        && it.queue.filter.selector.as_ref().map(|it| it.text()) == selector
                };
                let listed = self.defined_subscription(&table, name).filter(same_terms);
                if let Some(listed) = &listed {
                    if listed.queue.inspect(Queue::consumer_count) > 0 {
                        return Err(BrokerError::SubscriptionInUse(name.clone()));
                    }
                    options.selector = None;
                }
                listed
            }
            _ => None,
        };
        Ok(listed.map(|it| format!("{}::{}", it.address, it.name)))
    }

    /// The queue that a client of Artemis, or the configuration, has defined in place of this
    /// client id's durable subscription.
    pub(super) fn defined_subscription(&self, table: &Table, name: &str) -> Option<Listed> {
        let client_id = self.client_id().filter(|it| table.durable_queue(it, name).is_none())?;
        let listed = table.find_queue(&DurableDefinition::joined_name(client_id, name));
        listed.filter(|it| it.is_multicast() && it.queue.definition.is_some())
    }
}
