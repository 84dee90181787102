//! The first phase of a two-phase commit, and its recovery.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::Target;
use ferrymq_store::{Prepared, QueueId, Record, RecoveredTransaction};
use foldhash::HashMap;

use super::Transaction;
use crate::queue::{Home, Item, QueueHandle};
use crate::routing::{Plan, Recipient};
use crate::schedule::NewJob;
use crate::{Broker, BrokerError, ConsumerId, Right};

impl Transaction {
    pub(super) fn is_empty(&self) -> bool {
        self.send_count == 0
            && self.jobs.is_empty()
            && self.enlisted.is_empty()
            && self.doom.is_none()
    }

    /// The rights that its work would take.
    pub(super) fn needs(&self) -> impl Iterator<Item = (Right, Target)> {
        let of_queue = |queue: &QueueHandle| Target {
            destination: queue.binding.destination.clone(),
            is_temporary: queue.is_temporary,
        };
        let posted = self.posts.iter().map(move |(_, post)| match &post.to {
            Recipient::Route(route) => route.target().clone(),
            Recipient::Queue { queue, .. } => of_queue(queue),
        });
        let staged = self.staged.values().map(move |it| of_queue(&it.queue));
        let sent = posted.chain(staged).chain(self.jobs.iter().map(|it| it.target().clone()));
        let consumed = self.enlisted.values().map(move |it| (Right::Consume, of_queue(&it.queue)));
        sent.map(|target| (Right::Send, target)).chain(consumed)
    }

    /// Stages each durable send for the queues that it would reach now. The commit adds those
    /// that have come since.
    pub(super) fn prepare(&mut self, broker: &Broker, name: Bytes) -> Result<(), BrokerError> {
        let (routed, sequenced) = self.route(broker, Plan::for_staging())?;
        self.prepared_in = Some(routed.generation);
        let (mut records, mut staged) = (Vec::new(), Vec::new());
        let mut is_written = vec![false; self.posts.len()];
        for (index, bound) in routed.by_queue.into_values().flatten() {
            let (offset, post) = &self.posts[index];
            if bound.queue.stores(&post.body) {
                if !std::mem::replace(&mut is_written[index], true) {
                    records.push(Record::Stored(post.body.id, &post.body.message));
                }
                let item = bound.item(&post.body, *offset, Home::Store);
                records.push(Record::Staged(self.id, bound.queue.id(), item.entry.clone()));
                staged.push((bound.queue, item));
            }
        }
        self.jobs.iter().for_each(|job| job.record_prepare(self.id, &mut records));
        records.extend(self.durable_ids().map(|id| id.prepared_row(self.id)));
        let consumed = self.consumed().map(|(queue, item)| (queue, item.entry.key)).collect();
        records.push(Record::Prepared(Prepared { transaction: self.id, name, consumed }));
        broker.append(&records, None)?;
        drop(records);

        staged.into_iter().for_each(|(queue, item)| self.add_staged(&queue, item));
        drop(sequenced);
        self.jobs.iter_mut().for_each(NewJob::forget_body);
        self.mark_prepared();
        Ok(())
    }

    /// What it had sent to queues that have since been deleted is gone with them.
    pub(super) fn recover(
        broker: &Broker,
        recovered: RecoveredTransaction,
        jobs: Vec<NewJob>,
        queues: &HashMap<QueueId, Arc<QueueHandle>>,
    ) -> Self {
        let mut transaction = Self { jobs, ..Self::with_id(recovered.transaction, broker) };
        for (queue, entry) in recovered.staged {
            if let Some(queue) = queues.get(&queue) {
                transaction.send_count = transaction.send_count.max(entry.key.position() + 1);
                if broker.refuses_when_full(&queue.policy) {
                    transaction.bookings.book(queue, entry.size_bytes.into());
                }
                transaction.add_staged(queue, Item { entry, home: Home::Store, body: None });
            }
        }
        for (queue, entry) in recovered.consumed {
            if let Some(queue) = queues.get(&queue) {
                let item = queue.withhold(entry, transaction.id);
                transaction.enlist(queue, ConsumerId::NOBODY, [(0, item)]);
            }
        }
        transaction.mark_prepared();
        transaction
    }

    fn mark_prepared(&mut self) {
        self.staged.values_mut().for_each(|staged| staged.items.sort_by_key(Item::position));
        self.is_prepared = true;
    }
}
