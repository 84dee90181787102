//! Credit and settlement. Calls about a consumer that has left do nothing.

use std::ops::Range;
use std::sync::Arc;

use super::Client;
use crate::address::Subscription;
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::{Pool, Queue, QueueHandle};
use crate::{ConsumerId, Credit, DeliveryTag, Outcome};

pub(super) enum Attachment {
    One {
        queue: Arc<QueueHandle>,
        /// If the queue ends with the consumer.
        subscription: Option<Subscription>,
    },
    Several(Arc<Pool>),
}

impl Attachment {
    pub fn is_on(&self, other: &Arc<QueueHandle>) -> bool {
        matches!(self, Self::One { queue, .. } if Arc::ptr_eq(queue, other))
    }

    /// Each queue that may have some of `tags` in flight.
    pub fn for_each_holding(
        &self,
        tags: &Range<DeliveryTag>,
        mut visit: impl FnMut(&Arc<QueueHandle>),
    ) {
        match self {
            Self::One { queue, .. } => visit(queue),
            Self::Several(pool) => pool.holding(tags).iter().for_each(visit),
        }
    }
}

impl Client {
    /// Requeues what is in flight. Deliveries before `seen_until` count as redeliveries.
    pub fn unsubscribe(&mut self, id: ConsumerId, seen_until: DeliveryTag) {
        self.converter.forget(id);
        self.forget_consumer_rights(id);
        let (broker, effects) = (&self.broker, &mut self.effects);
        let (queues, subscription) = match self.consumers.remove(&id) {
            Some(Attachment::One { queue, subscription }) => (vec![queue], subscription),
            Some(Attachment::Several(pool)) => {
                broker.table.write().stop_watching_queues(&pool);
                (pool.dissolve(), None)
            }
            None => return,
        };
        for queue in queues {
            queue.update(now(), effects, |queue, effects| {
                queue.unsubscribe(id, seen_until, effects)
            });
            if queue.is_shared_subscription || queue.ends_with_consumers() {
                broker.leave_shared(&queue, effects);
            }
        }
        if let Some(subscription) = subscription {
            broker.end_subscription(&subscription, effects);
        }
        broker.roster.consumers.remove(id.0, &broker.events);
        self.run_effects();
        self.tell_consumer_closed(id);
    }

    pub fn grant(&mut self, id: ConsumerId, credit: Credit) {
        self.change(id, |queue| queue.grant(id, credit), |pool| pool.grant(credit));
    }

    /// Replaces [`ConsumerOptions::prefetch`](crate::ConsumerOptions::prefetch).
    pub fn set_prefetch(&mut self, id: ConsumerId, prefetch: u32) {
        self.change(id, |queue| queue.set_prefetch(id, prefetch), |_| {});
    }

    /// Asks for [`Notice::Drained`](crate::Notice::Drained) if the credit outlasts the messages.
    pub fn drain(&mut self, id: ConsumerId) {
        self.change(id, |queue| queue.drain(id), Pool::drain);
    }

    /// Settles those of `tags` that are in flight. [`Client::barrier`] tells when that is durable.
    pub fn settle(&mut self, id: ConsumerId, tags: Range<DeliveryTag>, outcome: &Outcome) {
        let Some(attachment) = self.consumers.get(&id) else { return };
        let settle = |queue: &mut Queue, effects: &mut Effects| {
            queue.settle(id, tags.clone(), outcome, effects)
        };
        attachment.for_each_holding(&tags, |queue| queue.update(now(), &mut self.effects, settle));
        self.run_effects();
    }

    /// Goes on with a search that has yielded.
    pub(super) fn resume(&mut self, id: ConsumerId) {
        self.change(id, |_| {}, |_| {});
    }

    fn change(
        &mut self,
        id: ConsumerId,
        of_queue: impl FnOnce(&mut Queue),
        of_pool: impl FnOnce(&Pool),
    ) {
        match self.consumers.get(&id) {
            Some(Attachment::One { queue, .. }) => {
                queue.update(now(), &mut self.effects, |it, _| of_queue(it))
            }
            Some(Attachment::Several(pool)) => {
                of_pool(pool);
                pool.serve(now(), &mut self.effects);
            }
            None => return,
        }
        self.run_effects();
    }
}
