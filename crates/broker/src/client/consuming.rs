//! Subscribing, credit and settlement. Calls about a consumer that has left do nothing.

use std::ops::Range;
use std::sync::Arc;

use ferrymq_selector::Selector;

use super::Client;
use crate::address::{DurableDefinition, Subscription, Table};
use crate::broker::now;
use crate::effects::Effects;
use crate::filter::Filter;
use crate::queue::{Consumer, Queue, QueueHandle};
use crate::{BrokerError, ConsumerId, Credit, DeliveryTag, Outcome, Policy, Route};

const MAX_CONSUMERS: usize = 100_000;

pub enum Source {
    /// A queue, which its consumers share, or a topic.
    Route(Route),
    /// Topics by name or wildcard. A message that matches several comes once.
    Topics(Vec<String>),
    /// The same, kept under this name and the client id until it is deleted.
    Durable { name: String, topics: Vec<String> },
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
}

pub(super) struct Attachment {
    pub queue: Arc<QueueHandle>,
    /// If the queue ends with the consumer.
    subscription: Option<Subscription>,
}

impl Client {
    /// The consumer starts without credit.
    pub fn subscribe(
        &mut self,
        source: Source,
        options: ConsumerOptions,
    ) -> Result<ConsumerId, BrokerError> {
        if self.consumers.len() >= MAX_CONSUMERS {
            return Err(BrokerError::TooMany { things: "consumers", limit: MAX_CONSUMERS });
        }
        let broker = Arc::clone(&self.broker);
        let mut source = source;
        // Held until the consumer is on its queue, which cannot be deleted from then on.
        let mut table = loop {
            let table = broker.table.write();
            match &mut source {
                Source::Route(route) if route.is_stale() => {
                    drop(table);
                    *route = broker.current(route)?.into_owned();
                }
                _ => break table,
            }
        };
        let (id, now) = (ConsumerId(broker.next_id()), now());
        let mut consumer = Consumer::new(id, Arc::clone(&self.mailbox), &options);
        let attachment = self.attach(&mut table, source, options, &mut consumer);
        if let Ok(Attachment { queue, .. }) = &attachment {
            queue.update(now, &mut self.effects, |queue, _| queue.subscribe(consumer, now));
        }
        drop(table);
        self.run_effects();
        self.consumers.insert(id, attachment?);
        Ok(id)
    }

    /// A queue's consumer applies its own selector; a subscription's is applied at each send.
    fn attach(
        &mut self,
        table: &mut Table,
        source: Source,
        options: ConsumerOptions,
        consumer: &mut Consumer,
    ) -> Result<Attachment, BrokerError> {
        let ConsumerOptions { selector, no_local, is_browser, .. } = options;
        let filter = Filter { selector, not_from: self.client_id.clone().filter(|_| no_local) };
        let subscription = match source {
            Source::Route(route) => {
                if !is_browser || route.0.own_queue().is_none() {
                    table.check_owner(&route, self.connection)?;
                }
                if let Some(queue) = route.0.own_queue() {
                    consumer.selector = filter.selector;
                    let queue = if is_browser { queue.snapshot(&self.broker)? } else { queue };
                    return Ok(Attachment { queue, subscription: None });
                }
                self.broker.subscribe_to_route(&route, filter)
            }
            Source::Topics(topics) => self.broker.subscribe_to_topics(table, &topics, filter)?,
            Source::Durable { name, topics } => {
                let client_id = self.idle_durable(table, &name)?;
                let selector = filter.selector.map_or_else(String::new, |it| it.text().to_owned());
                let definition = DurableDefinition { no_local, client_id, name, selector, topics };
                let queue = self.broker.open_durable(table, definition, &mut self.effects)?;
                return Ok(Attachment { queue, subscription: None });
            }
        };
        Ok(Attachment { queue: Arc::clone(&subscription.queue), subscription: Some(subscription) })
    }

    /// Deletes a durable subscription and its messages.
    pub fn delete_durable(&mut self, name: &str) -> Result<(), BrokerError> {
        let mut table = self.broker.table.write();
        let client_id = self.idle_durable(&table, name)?;
        let deleted = self.broker.delete_durable(&mut table, &client_id, name, &mut self.effects);
        drop(table);
        self.run_effects();
        deleted
    }

    /// Returns the client id. Any other connection under it has been replaced, and is leaving.
    fn idle_durable(&self, table: &Table, name: &str) -> Result<String, BrokerError> {
        let client_id = self.client_id.clone().ok_or(BrokerError::NoClientId)?;
        if let Some(queue) = table.durable_queue(&client_id, name)
            && self.consumers.values().any(|attachment| Arc::ptr_eq(&attachment.queue, queue))
        {
            return Err(BrokerError::SubscriptionInUse(name.to_owned()));
        }
        Ok(client_id)
    }

    /// That of the consumer's queue.
    pub fn policy(&self, id: ConsumerId) -> Option<&Policy> {
        self.consumers.get(&id).map(|attachment| &*attachment.queue.policy)
    }

    /// Requeues what is in flight. Deliveries before `seen_until` count as redeliveries.
    pub fn unsubscribe(&mut self, id: ConsumerId, seen_until: DeliveryTag) {
        self.change(id, |queue, effects| queue.unsubscribe(id, seen_until, effects));
        if let Some(subscription) = self.consumers.remove(&id).and_then(|it| it.subscription) {
            self.broker.end_subscription(&subscription, &mut self.effects);
            self.run_effects();
        }
    }

    pub fn grant(&mut self, id: ConsumerId, credit: Credit) {
        self.change(id, |queue, _| queue.grant(id, credit));
    }

    /// Asks for [`Notice::Drained`](crate::Notice::Drained) if the credit outlasts the messages.
    pub fn drain(&mut self, id: ConsumerId) {
        self.change(id, |queue, _| queue.drain(id));
    }

    /// Settles those of `tags` that are in flight. [`Client::barrier`] tells when that is durable.
    pub fn settle(&mut self, id: ConsumerId, tags: Range<DeliveryTag>, outcome: &Outcome) {
        self.change(id, |queue, effects| queue.settle(id, tags, outcome, effects));
    }

    pub(super) fn change(&mut self, id: ConsumerId, change: impl FnOnce(&mut Queue, &mut Effects)) {
        if let Some(attachment) = self.consumers.get(&id) {
            attachment.queue.update(now(), &mut self.effects, change);
            self.run_effects();
        }
    }
}
