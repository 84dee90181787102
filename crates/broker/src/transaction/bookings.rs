//! The room that a transaction's sends take, from the start, in queues that refuse when full.
//!
//! A queue that makes its producers wait is not booked, since a transaction that is larger than it
//! would wait for itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::QueueId;

use crate::Broker;
use crate::effects::Effects;
use crate::queue::{Booked, QueueHandle};
use crate::routing::{Plan, Post, Recipient};

#[derive(Default)]
pub(super) struct Bookings(BTreeMap<QueueId, (Arc<QueueHandle>, Booked)>);

impl Bookings {
    pub fn book_for(&mut self, broker: &Broker, post: &Post) {
        let may_be_refused = match &post.to {
            Recipient::Route(route) => {
                broker.refuses_when_full(route.0.policy()) || !route.0.forwarding.is_empty()
            }
            Recipient::Queue { queue, .. } => broker.refuses_when_full(&queue.policy),
        };
        if !may_be_refused {
            return;
        }
        let mut plan = Plan::preview();
        // The commit meets the same error.
        let _ = broker.plan(post, None, &mut plan);
        for bound in plan.targets.iter().filter(|it| broker.refuses_when_full(&it.queue.policy)) {
            self.book(&bound.queue, post.body.message.whole_size_bytes());
        }
    }

    pub fn book(&mut self, queue: &Arc<QueueHandle>, size_bytes: u64) {
        let none = || (Arc::clone(queue), Booked::default());
        self.0.entry(queue.id()).or_insert_with(none).1.add(size_bytes);
        queue.book(size_bytes);
    }

    pub fn release(&self, now: Timestamp, effects: &mut Effects) {
        for (queue, booked) in self.0.values() {
            queue.update(now, effects, |queue, _| queue.release_booking(*booked));
        }
    }
}
