//! Routes a transaction's sends, and makes all its work visible at once.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_store::{Position, QueueId, Record};
use parking_lot::MutexGuard;

use super::{Enlisted, Staged, Transaction};
use crate::address::Bound;
use crate::broker::now;
use crate::effects::Effects;
use crate::publish::{Placement, Sequenced, record_arrival};
use crate::queue::{Home, Item};
use crate::reload::Generation;
use crate::routing::{Plan, Recipient, Visit};
use crate::{Broker, BrokerError, EventKind, Rollback};

/// An item that is new on disk: the indexes of its post and its placement, and its position.
type Arrival = (usize, usize, Position);

/// Each number is an index of the transaction's posts.
#[derive(Default)]
pub(super) struct Routed {
    /// None is empty. In order, so that the same work always makes the same batch.
    pub by_queue: BTreeMap<QueueId, Vec<(usize, Bound)>>,
    visits: Vec<(usize, Visit)>,
    pub generation: Generation,
}

impl Routed {
    fn is_current(&self, sequenced: &Sequenced) -> bool {
        self.visits.iter().all(|(_, visit)| visit.is_current(sequenced))
            && !self.by_queue.values().any(|sends| sends[0].1.queue.is_deleted(sequenced))
    }
}

impl Transaction {
    /// Returns whether the store is involved. If so, `then` runs once the commit is durable.
    /// After an error other than a halt, it has been rolled back.
    pub fn commit(
        mut self,
        broker: &Arc<Broker>,
        then: impl FnOnce() + Send + 'static,
        effects: &mut Effects,
    ) -> Result<bool, BrokerError> {
        let mut starter = (!self.jobs.is_empty()).then(|| broker.scheduler.starter());
        let (routed, mut sequenced) = match self.route(broker, Plan::default()) {
            Ok(routed) => routed,
            Err(error) => {
                self.roll_back(broker, Rollback::LeaveWithConsumer, effects);
                return Err(error);
            }
        };
        let (now, is_known_to_store) = (now(), self.is_known_to_store());
        for (index, visit) in &routed.visits {
            broker.note_arrival(visit, &self.posts[*index].1, false, &mut self.records);
        }
        if broker.events.wants(EventKind::Routed) {
            self.report_routes(broker, &routed);
        }
        let (staged, mut records) =
            (std::mem::take(&mut self.staged), std::mem::take(&mut self.records));
        for (id, is_durable) in &self.duplicate_ids {
            let has_row = *is_durable && broker.settings.stores_duplicate_ids;
            sequenced.duplicates.remember(id, has_row, &mut records);
        }
        self.record_end_of_prepare(&mut records);
        let placements = self.place(broker, routed, staged, &sequenced, &mut records)?;
        if is_known_to_store {
            let bases = placements.iter().map(|at| (at.queue.id(), at.base));
            records.push(Record::Committed(self.id, bases.collect()));
        }
        records.extend(self.consumed().map(|(queue, item)| Record::Removed(queue, item.entry.key)));
        if let Some(starter) = &mut starter {
            starter.start(&self.jobs, now, &mut records);
        }
        broker.publish_atomically(sequenced, placements, &records, then, effects)?;
        let is_stored = !records.is_empty();
        drop((records, starter));
        self.bookings.release(now, effects);

        for Enlisted { queue, deliveries } in self.enlisted.values() {
            queue.update(now, effects, |queue, effects| {
                queue.note_end_of(self.id);
                deliveries.iter().for_each(|(by, (_, item))| queue.consume(*by, item, effects));
            });
        }
        Ok(is_stored)
    }

    fn report_routes(&self, broker: &Broker, routed: &Routed) {
        let mut queues = vec![Vec::new(); self.posts.len()];
        for (index, bound) in routed.by_queue.values().flatten() {
            queues[*index].push(&bound.queue);
        }
        self.posts.iter().zip(queues).for_each(|((_, post), it)| broker.report_route(post, it));
    }

    /// Routing comes before the lock, because bindings are locked before the sequencer.
    pub(super) fn route<'a>(
        &self,
        broker: &'a Broker,
        mut plan: Plan,
    ) -> Result<(Routed, MutexGuard<'a, Sequenced>), BrokerError> {
        if let Some(cause) = &self.doom {
            return Err(BrokerError::RolledBack(cause.clone()));
        }
        loop {
            let generation = broker.settled_generation();
            let mut routed = Routed { generation, ..Routed::default() };
            for (index, (offset, post)) in self.posts.iter().enumerate() {
                let is_staged_in = |queue| {
                    let staged = self.staged.get(&queue);
                    staged.is_some_and(|it| {
                        it.items.binary_search_by_key(offset, Item::position).is_ok()
                    })
                };
                match broker.plan(post, self.is_prepared.then_some(&is_staged_in), &mut plan) {
                    // Whoever asked for this reply has gone, and it is too late to refuse the send.
                    Err(BrokerError::NoSuchTemporary(_)) => continue,
                    planned => planned?,
                }
                // Where a prepare has stored a message is where it goes, whatever the rules now say.
                if self.prepared_in.is_some_and(|it| it != generation)
                    && self.staged.keys().copied().any(is_staged_in)
                {
                    plan.targets.retain(|bound| !bound.queue.stores(&post.body));
                }
                for bound in plan.targets.drain(..) {
                    routed.by_queue.entry(bound.queue.id()).or_default().push((index, bound));
                }
                routed.visits.extend(plan.visits.drain(..).map(|visit| (index, visit)));
            }
            let sequenced = broker.sequencer.lock();
            if broker.is_still(generation) && routed.is_current(&sequenced) {
                if !self.is_prepared {
                    sequenced.duplicates.check(&self.duplicate_ids)?;
                }
                return self.check_staging(&sequenced).map(|()| (routed, sequenced));
            }
        }
    }

    /// Its other sends would go to a new queue of that name, and the commit would be split.
    fn check_staging(&self, sequenced: &Sequenced) -> Result<(), BrokerError> {
        let deleted = self.staged.values().find(|staged| staged.queue.is_deleted(sequenced));
        match deleted.filter(|_| !self.is_prepared) {
            Some(Staged { queue, .. }) => Err(BrokerError::RolledBack(format!(
                "{} was deleted meanwhile; run the transaction again",
                queue.binding.destination,
            ))),
            None => Ok(()),
        }
    }

    fn place<'a>(
        &'a self,
        broker: &Broker,
        routed: Routed,
        mut staged: BTreeMap<QueueId, Staged>,
        sequenced: &Sequenced,
        records: &mut Vec<Record<'a>>,
    ) -> Result<Vec<Placement>, BrokerError> {
        let (mut placements, mut arrivals) = (Vec::new(), Vec::new());
        for (id, sends) in routed.by_queue {
            let queue = Arc::clone(&sends[0].1.queue);
            let mut items = staged.remove(&id).map(|staged| staged.items).unwrap_or_default();
            let (base, staged_count) =
                (queue.take_positions(self.send_count, sequenced), items.len());
            items.iter_mut().for_each(|item| item.shift(base));
            items.reserve_exact(sends.len());
            for (index, bound) in sends {
                let (offset, post) = &self.posts[index];
                if items[..staged_count]
                    .binary_search_by_key(&(base + offset), Item::position)
                    .is_ok()
                {
                    continue;
                }
                let home = broker.home_for(&queue, &post.body, sequenced);
                let mut item = bound.item(&post.body, base + offset, home);
                if let Recipient::Queue { delivery_count, .. } = post.to {
                    item.entry.delivery_count = delivery_count;
                }
                if item.is_on_disk() {
                    arrivals.push((index, placements.len(), base + offset));
                }
                items.push(item);
            }
            if staged_count > 0 {
                items.sort_by_key(Item::position);
            }
            placements.push(Placement { queue, base, items });
        }
        for Staged { queue, mut items } in staged.into_values() {
            if !queue.is_deleted(sequenced) {
                let base = queue.take_positions(self.send_count, sequenced);
                items.iter_mut().for_each(|item| item.shift(base));
                placements.push(Placement { queue: Arc::clone(&queue), base, items });
            }
        }
        self.record_arrivals(broker, arrivals, &placements, records).map(|()| placements)
    }

    /// A message's entries follow each other, which the store writes in a few bytes each.
    fn record_arrivals<'a>(
        &'a self,
        broker: &Broker,
        mut arrivals: Vec<Arrival>,
        placements: &[Placement],
        records: &mut Vec<Record<'a>>,
    ) -> Result<(), BrokerError> {
        arrivals.sort_unstable();
        records.reserve(self.posts.len() + arrivals.len());
        let find = |&(_, placement, position): &Arrival| {
            let Placement { queue, items, .. } = &placements[placement];
            (queue.id(), &items[items.partition_point(|item| item.position() < position)])
        };
        let mut spooled = Vec::new();
        for copies in arrivals.chunk_by(|one, other| one.0 == other.0) {
            let body = &self.posts[copies[0].0].1.body;
            let placed = || copies.iter().map(find);
            record_arrival(body, placed(), Home::Store, records);
            record_arrival(body, placed(), Home::Spool, &mut spooled);
        }
        if spooled.is_empty() { Ok(()) } else { broker.append_to_spool(&spooled, None) }
    }
}
