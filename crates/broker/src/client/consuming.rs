//! Subscribing, credit and settlement. Calls about a consumer that has left do nothing.

use std::ops::Range;
use std::sync::Arc;

use super::Client;
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::Queue;
use crate::{BrokerError, ConsumerId, Credit, DeliveryTag, Outcome, Route};

const MAX_CONSUMERS: usize = 100_000;

impl Client {
    /// The consumer starts without credit.
    pub fn subscribe(&mut self, route: &Route) -> Result<ConsumerId, BrokerError> {
        if self.consumers.len() >= MAX_CONSUMERS {
            return Err(BrokerError::TooMany { things: "consumers", limit: MAX_CONSUMERS });
        }
        let (id, mailbox) = (ConsumerId(self.broker.next_id()), Arc::clone(&self.mailbox));
        self.consumers.insert(id, (route.clone(), self.broker.queue_for_consumer(route)));
        self.change(id, |queue, _| queue.subscribe(id, mailbox));
        Ok(id)
    }

    /// Requeues what is in flight. Deliveries before `seen_until` count as redeliveries.
    pub fn unsubscribe(&mut self, id: ConsumerId, seen_until: DeliveryTag) {
        self.change(id, |queue, effects| queue.unsubscribe(id, seen_until, effects));
        if let Some((route, queue)) = self.consumers.remove(&id) {
            self.broker.consumer_left(&route, &queue, &mut self.effects);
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

    fn change(&mut self, id: ConsumerId, change: impl FnOnce(&mut Queue, &mut Effects)) {
        if let Some((_, queue)) = self.consumers.get(&id) {
            queue.update(now(), &mut self.effects, change);
            self.run_effects();
        }
    }
}
