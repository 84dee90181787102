//! Attaches a consumer to its queues.

use std::sync::Arc;

use ferrymq_message::{Destination, Target};
use ferrymq_selector::Selector;

use super::Client;
use super::addressing::no_such_queue;
use super::consuming::Attachment;
use super::limiting::check_room;
use crate::address::{DurableDefinition, Newcomer, Subscription, Table};
use crate::broker::now;
use crate::filter::Filter;
use crate::queue::{Consumer, Pool, Queue, QueueHandle};
use crate::{BrokerError, ConsumerFacts, ConsumerId, Event, EventKind, Label, Route};

const MAX_SOURCES: usize = 256;

#[derive(Clone)]
pub enum Source {
    /// A queue, which its consumers share, or a topic.
    Route(Route),
    /// An anycast or multicast queue that exists, by its broker-wide name or as `address::name`.
    Queue(String),
    /// Queues by name or wildcard, those that come later included.
    Queues(Vec<String>),
    /// Topics likewise. A message that matches several comes once.
    Topics(Vec<String>),
    /// The same, kept under this name and the client id until it is deleted.
    Durable { name: String, topics: Vec<String> },
    /// The same under a broker-wide name, where consumers on any connections compete. They must
    /// agree on the topics and the selector. Unless it is durable, it ends with the last of them.
    Shared { name: String, topics: Vec<String>, is_durable: bool },
}

impl Source {
    pub fn targets(&self) -> Vec<Target> {
        match self {
            Self::Route(route) => vec![route.target().clone()],
            Self::Queue(name) => vec![Destination::anycast(name).into()],
            Self::Queues(names) => names.iter().map(|it| Destination::anycast(it).into()).collect(),
            Self::Topics(topics) | Self::Durable { topics, .. } | Self::Shared { topics, .. } => {
                topics.iter().map(|it| Destination::multicast(it).into()).collect()
            }
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct ConsumerOptions {
    pub selector: Option<Arc<Selector>>,
    /// For a topic: leaves out what was sent under this client id.
    pub no_local: bool,
    /// For a queue: gets a copy of what it holds now, and consumes nothing.
    pub is_browser: bool,
    pub is_exclusive: bool,
    /// A consumer gets only what those of higher priority have no credit for.
    pub priority: i8,
    /// For a new subscription: starts with what its topics have kept.
    pub is_retroactive: bool,
    /// For a topic or a browser: it may release deliveries, whose bodies are therefore kept.
    pub may_release: bool,
    /// How many messages it means to have in flight. It is only for measuring its backlog by.
    pub prefetch: u32,
    /// It can lower that of a topic's policy.
    pub pending_limit: Option<u32>,
    /// Its session's number within the connection.
    pub session: i64,
    pub label: Label,
}

/// What a lasting subscription was made with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubscriptionTerms {
    pub topics: Vec<String>,
    pub selector: Option<String>,
    pub no_local: bool,
}

impl Client {
    /// The consumer starts without credit.
    pub fn subscribe(
        &mut self,
        mut source: Source,
        mut options: ConsumerOptions,
    ) -> Result<ConsumerId, BrokerError> {
        if let Some(name) = self.queue_behind(&source, &mut options)? {
            source = Source::Queue(name);
        }
        let sources = source.targets();
        check_room(self.consumers.len(), self.limits().consumers, "consumers")?;
        if sources.len() > MAX_SOURCES {
            return Err(BrokerError::TooManySources { count: sources.len(), limit: MAX_SOURCES });
        }
        self.refresh_guard();
        let id = ConsumerId(self.broker.next_id());
        self.ask_for_consumer(id, &source, &options)?;
        self.add_consumer(id, source, sources, options)
            .inspect_err(|_| self.tell_consumer_closed(id))
    }

    fn add_consumer(
        &mut self,
        id: ConsumerId,
        mut source: Source,
        mut sources: Vec<Target>,
        options: ConsumerOptions,
    ) -> Result<ConsumerId, BrokerError> {
        let (broker, connection) = (Arc::clone(&self.broker), Arc::clone(&self.facts));
        // Held until the consumer is on its queues, which cannot be deleted from then on.
        let mut table = broker.lock_table_for(&connection);
        let needs = match self.permit_consumer(&table, &source, &options) {
            Ok(needs) => needs,
            Err(cause) => {
                drop(table);
                return self.witness(Err(cause));
            }
        };
        self.witness(Ok(()))?;
        if let Source::Route(route) = &mut source
            && route.is_stale()
        {
            *route = match route.target().is_temporary {
                true => table.temporary_route(route.destination())?,
                false => broker.create(&mut table, route.destination())?,
            };
        }
        if let Source::Queue(name) = &source {
            let queue = table.find_queue(name).ok_or_else(|| no_such_queue(name))?.queue;
            let destination = queue.binding.destination.clone();
            sources = vec![Target { destination, is_temporary: queue.is_temporary }];
        } else if !matches!(source, Source::Route(_) | Source::Queues(_)) {
            let topics = sources.iter().map(|it| &it.destination);
            let mut named = topics.filter(|it| !broker.is_wildcard(&it.address));
            named.try_for_each(|topic| broker.check_auto_creation(&table, topic))?;
        }
        let facts = Arc::new(ConsumerFacts { id, connection, sources, options });
        let attached = self.attach(&mut table, source, &facts);
        drop(table);
        let attached = attached.map(|attachment| {
            self.consumers.insert(id, attachment);
            self.note_consumer_rights(id, needs);
            broker.roster.consumers.add(id.0, &facts, &broker.events);
            id
        });
        self.run_effects();
        attached
    }

    /// A queue's consumer applies its own selector; a subscription's is applied at each send.
    fn attach(
        &mut self,
        table: &mut Table,
        source: Source,
        facts: &Arc<ConsumerFacts>,
    ) -> Result<Attachment, BrokerError> {
        let ConsumerOptions { no_local, is_browser, is_retroactive, .. } = facts.options;
        let (broker, selector) = (Arc::clone(&self.broker), facts.options.selector.clone());
        let filter =
            Filter { selector, not_from: self.facts.client_id.clone().filter(|_| no_local) };
        let client_id = match &source {
            Source::Durable { name, .. } => self.idle_durable(table, name)?,
            _ => String::new(),
        };
        let newcomer = Newcomer { is_retroactive, effects: &mut self.effects };
        let subscription = match source {
            Source::Route(route) => {
                let (queue, is_temporary) = (route.0.own_queue(), route.target().is_temporary);
                if is_temporary && !(is_browser && queue.is_some()) {
                    table.check_owner(route.destination(), self.facts.number)?;
                }
                match queue {
                    Some(queue) if is_browser => {
                        return Ok(self.join(queue.snapshot(&broker)?, None, facts));
                    }
                    Some(queue) => {
                        queue.check_room_for_consumer()?;
                        if !is_temporary {
                            broker.claim_own_queue(
                                table,
                                route.destination(),
                                &mut self.effects,
                            )?;
                        }
                        let attachment = self.join(queue, None, facts);
                        broker.catch_up(
                            &route,
                            Newcomer { is_retroactive, effects: &mut self.effects },
                        );
                        return Ok(attachment);
                    }
                    None if is_temporary => {
                        broker.subscribe_to_temporary(table, route, filter, newcomer)?
                    }
                    None => {
                        let topics = [route.destination().address.to_string()];
                        broker.subscribe_to_topics(table, &topics, filter, newcomer)?
                    }
                }
            }
            Source::Queue(name) => return self.join_named(table, &name, facts),
            Source::Queues(names) => return self.join_several(table, &names, facts),
            Source::Topics(topics) => {
                broker.subscribe_to_topics(table, &topics, filter, newcomer)?
            }
            Source::Durable { name, topics } => {
                let selector = filter.selector.map_or_else(String::new, |it| it.text().to_owned());
                let definition = DurableDefinition { no_local, client_id, name, selector, topics };
                let queue = broker.open_durable(table, definition, newcomer)?;
                return Ok(self.join(queue, None, facts));
            }
            Source::Shared { name, topics, is_durable } => {
                let selector = filter.selector.map_or_else(String::new, |it| it.text().to_owned());
                let definition =
                    DurableDefinition { no_local: false, client_id, name, selector, topics };
                let queue = broker.open_shared(table, definition, is_durable, newcomer)?;
                queue.check_room_for_consumer()?;
                return Ok(self.join(queue, None, facts));
            }
        };
        Ok(self.join(Arc::clone(&subscription.queue), Some(subscription), facts))
    }

    fn join(
        &mut self,
        queue: Arc<QueueHandle>,
        subscription: Option<Subscription>,
        facts: &Arc<ConsumerFacts>,
    ) -> Attachment {
        let (consumer, now) = (Consumer::new(facts, &self.mailbox), now());
        queue.update(now, &mut self.effects, |queue, _| queue.subscribe(consumer, now));
        Attachment::One { queue, subscription }
    }

    fn join_named(
        &mut self,
        table: &Table,
        name: &str,
        facts: &Arc<ConsumerFacts>,
    ) -> Result<Attachment, BrokerError> {
        let mut queue = table.find_queue(name).ok_or_else(|| no_such_queue(name))?.queue;
        if facts.options.is_browser {
            queue = queue.snapshot(&self.broker)?;
        } else {
            queue.check_room_for_consumer()?;
            if queue.is_temporary {
                table.check_owner(&queue.binding.destination, self.facts.number)?;
            }
        }
        let consumer = Consumer::selecting(facts.options.selector.clone(), facts, &self.mailbox);
        queue.update(now(), &mut self.effects, |queue, _| queue.subscribe(consumer, now()));
        Ok(Attachment::One { queue, subscription: None })
    }

    fn join_several(
        &mut self,
        table: &mut Table,
        names: &[String],
        facts: &Arc<ConsumerFacts>,
    ) -> Result<Attachment, BrokerError> {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut queues = self.broker.find_queues(table, &names)?;
        let (pool, now) = (Pool::new(facts, &self.mailbox), now());
        if facts.options.is_browser {
            queues = queues.iter().map(|it| it.snapshot(&self.broker)).collect::<Result<_, _>>()?;
        } else {
            queues.iter().try_for_each(|queue| queue.check_room_for_consumer())?;
            for destination in names.iter().map(|name| Destination::anycast(name)) {
                self.broker.claim_own_queue(table, &destination, &mut self.effects)?;
            }
            table.watch_queues(&self.broker, &names, &pool);
        }
        queues.iter().for_each(|queue| pool.join(queue, now, &mut self.effects));
        Ok(Attachment::Several(pool))
    }

    /// Those of this client id's [`Source::Durable`].
    pub fn durable_terms(&self, name: &str) -> Option<SubscriptionTerms> {
        let client_id = self.client_id().filter(|it| !it.is_empty())?;
        self.broker.table.read().durable_terms(client_id, name)
    }

    /// Those of a durable [`Source::Shared`].
    pub fn shared_terms(&self, name: &str) -> Option<SubscriptionTerms> {
        self.broker.table.read().durable_terms("", name)
    }

    /// Deletes a durable subscription and its messages.
    pub fn delete_durable(&mut self, name: &str) -> Result<(), BrokerError> {
        let facts = Arc::clone(&self.facts);
        self.permit(|it| it.deleting_durable((facts.client_id.as_deref().unwrap_or(""), name)))?;
        let mut table = self.broker.lock_table_for(&facts);
        if let Some(listed) = self.defined_subscription(&table, name) {
            drop(table);
            return self.delete_queue(&listed.name);
        }
        let client_id = self.idle_durable(&table, name)?;
        let deleted = self.broker.delete_durable(&mut table, &client_id, name, &mut self.effects);
        drop(table);
        self.report_deleted(name, deleted)
    }

    /// Deletes a durable [`Source::Shared`] and its messages, unless it has a consumer.
    pub fn delete_shared(&mut self, name: &str) -> Result<(), BrokerError> {
        self.permit(|it| it.deleting_durable(("", name)))?;
        let mut table = self.broker.lock_table_for(&self.facts);
        let deleted = self.broker.delete_shared(&mut table, name, &mut self.effects);
        drop(table);
        self.report_deleted(name, deleted)
    }

    fn report_deleted(
        &mut self,
        name: &str,
        deleted: Result<Vec<String>, BrokerError>,
    ) -> Result<(), BrokerError> {
        let deleted = deleted.map(|topics| {
            let (connection, name) = (Arc::clone(&self.facts), name.to_owned());
            self.broker.events.emit(EventKind::Consumer, || Event::Unsubscribed {
                connection,
                name,
                topics,
            });
        });
        self.run_effects();
        deleted
    }

    /// Returns the client id. Unless that is shared, any other connection under it is leaving.
    fn idle_durable(&self, table: &Table, name: &str) -> Result<String, BrokerError> {
        // The empty one is that of the shared subscriptions.
        let client_id = self.client_id().filter(|it| !it.is_empty());
        let client_id = client_id.ok_or(BrokerError::NoClientId)?;
        if let Some(queue) = table.durable_queue(client_id, name)
            && match self.shares_client_id {
                true => queue.inspect(Queue::consumer_count) > 0,
                false => self.consumers.values().any(|attachment| attachment.is_on(queue)),
            }
        {
            return Err(BrokerError::SubscriptionInUse(name.to_owned()));
        }
        Ok(client_id.to_owned())
    }
}
