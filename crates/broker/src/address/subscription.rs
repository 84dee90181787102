//! A queue that topics feed: by name, by wildcard, or several of either.

use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType};

use super::{Table, check_name};
use crate::effects::Effects;
use crate::filter::Filter;
use crate::queue::{Lifetime, QueueHandle, QueueSpec};
use crate::{Broker, BrokerError, Route, pattern};

const MAX_TOPICS: usize = 1024;

pub(crate) struct Subscription {
    pub queue: Arc<QueueHandle>,
    /// The topics that it names without a wildcard.
    routes: Vec<Route>,
    has_wildcards: bool,
}

impl Table {
    pub(super) fn check_topics(&mut self, topics: &[String]) -> Result<(), BrokerError> {
        if topics.len() > MAX_TOPICS {
            return Err(BrokerError::TooManyTopics { count: topics.len(), limit: MAX_TOPICS });
        }
        check_name(topics.first().map_or("", String::as_str))?;
        let topics = topics.iter().map(|name| Destination::multicast(name));
        let new: Vec<_> = topics.filter(|topic| !self.lasting.contains_key(topic)).collect();
        new.iter().try_for_each(|topic| self.check_room(topic))
    }

    pub(super) fn unbind(&mut self, subscription: &Subscription) {
        let queue = &subscription.queue;
        subscription.routes.iter().for_each(|route| route.0.unbind(queue));
        if subscription.has_wildcards {
            self.wildcards.retain(|(_, bound)| !Arc::ptr_eq(bound, queue));
            self.lasting.values().for_each(|address| address.unbind(queue));
        }
    }
}

impl Broker {
    pub(crate) fn subscribe_to_topics(
        &self,
        table: &mut Table,
        topics: &[String],
        filter: Filter,
    ) -> Result<Subscription, BrokerError> {
        table.check_topics(topics)?;
        let spec =
            self.new_spec(&Destination::multicast(&topics[0]), Lifetime::Subscription, false);
        let queue = QueueHandle::new(QueueSpec { filter, ..spec }, 0, self);
        Ok(self.bind_to_topics(table, topics, &queue))
    }

    pub(crate) fn subscribe_to_route(&self, route: &Route, filter: Filter) -> Subscription {
        let spec = self.new_spec(route.destination(), Lifetime::Subscription, route.0.is_temporary);
        let policy = Arc::clone(&route.0.policy);
        let queue = QueueHandle::new(QueueSpec { filter, policy, ..spec }, 0, self);
        route.0.bind(&queue, None);
        Subscription { queue, routes: vec![route.clone()], has_wildcards: false }
    }

    pub(crate) fn end_subscription(&self, subscription: &Subscription, effects: &mut Effects) {
        self.table.write().unbind(subscription);
        subscription.queue.release_waiters(effects);
    }

    /// A topic that is named or matched twice still feeds the queue once.
    pub(super) fn bind_to_topics(
        &self,
        table: &mut Table,
        topics: &[String],
        queue: &Arc<QueueHandle>,
    ) -> Subscription {
        let (patterns, mut names): (Vec<_>, Vec<_>) =
            topics.iter().partition(|it| pattern::is_pattern(it));
        let is_matched = |name: &str| patterns.iter().any(|it| pattern::matches(it, name));
        names.retain(|name| !is_matched(name));
        names.sort();
        names.dedup();
        let routes = names.into_iter().map(|name| self.topic(table, &Destination::multicast(name)));
        let routes: Vec<Route> = routes.collect();
        routes.iter().for_each(|route| route.0.bind(queue, None));

        if !patterns.is_empty() {
            for (destination, address) in &table.lasting {
                if destination.routing == RoutingType::Multicast && is_matched(&destination.address)
                {
                    address.bind(queue, None);
                }
            }
        }
        table.wildcards.extend(patterns.iter().map(|it| (String::clone(it), Arc::clone(queue))));
        Subscription { queue: Arc::clone(queue), routes, has_wildcards: !patterns.is_empty() }
    }
}
