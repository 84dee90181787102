//! Makes messages visible. Taking positions, appending and pushing are one critical section,
//! so that a queue and the store always agree on the order.

use std::sync::Arc;

use ferrymq_store::{Confirm, Position, QueueId, Record};
use parking_lot::{Mutex, MutexGuard};

use crate::address::Bound;
use crate::broker::now;
use crate::duplicates::{DuplicateId, Duplicates};
use crate::effects::Effects;
use crate::queue::{Home, Item, QueueHandle};
use crate::routing::{Plan, Post, Recipient};
use crate::sequences::{Sequence, Sequences};
use crate::{Broker, BrokerError, HeldMessage};

/// Holding this is the proof that the sequencer is locked.
pub(crate) struct Sequenced {
    pub sequences: Sequences,
    pub duplicates: Duplicates,
}

pub(crate) type Sequencer = Mutex<Sequenced>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Published {
    InMemory,
    /// The store has been given the confirm.
    Stored,
    /// Its producer had sent it before, so nothing was done.
    Repeat,
}

type Batch = Vec<Record<'static>>;

/// What is stored in a plain send's own batch.
#[derive(Default)]
pub(crate) struct Along {
    pub records: Batch,
    /// If the message is retained, it is so after a restart too.
    pub is_lasting: bool,
    pub duplicate_id: Option<DuplicateId>,
}

/// What a commit or a move adds to one queue, from `base` on.
pub(crate) struct Placement {
    pub queue: Arc<QueueHandle>,
    pub base: Position,
    pub items: Vec<Item>,
}

impl Bound {
    pub fn item(&self, body: &Arc<HeldMessage>, position: Position, home: Home) -> Item {
        let key = self.queue.key(body.message.header.priority, position);
        Item::new(body, key, self.overlay.clone(), home)
    }
}

/// Adds to `records` those of a message's new entries that belong at `home`, after its body.
pub(crate) fn record_arrival<'a, 'i>(
    body: &'a HeldMessage,
    items: impl Iterator<Item = (QueueId, &'i Item)>,
    home: Home,
    records: &mut Vec<Record<'a>>,
) {
    let mut items = items.filter(|(_, item)| item.home == home).peekable();
    records.extend(items.peek().map(|_| Record::Stored(body.id, &body.message)));
    records.extend(items.map(|(queue, item)| Record::Enqueued(queue, item.entry.clone())));
}

impl Broker {
    /// A plain send, which consumers may get before it is durable.
    pub(crate) fn publish(
        &self,
        post: &Post,
        sequence: Option<&Sequence>,
        confirm: impl FnOnce() -> Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<Published, BrokerError> {
        self.publish_along(post, sequence, Along::default(), confirm, effects)
    }

    pub(crate) fn publish_along(
        &self,
        post: &Post,
        sequence: Option<&Sequence>,
        along: Along,
        confirm: impl FnOnce() -> Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<Published, BrokerError> {
        let publish = |mut sequenced: MutexGuard<'_, Sequenced>,
                       targets: &[&Bound],
                       note_arrivals: &dyn Fn(bool, &mut Batch)| {
            let is_stored = targets.iter().any(|bound| bound.queue.stores(&post.body));
            let Along { mut records, is_lasting, duplicate_id } = along;
            if duplicate_id.as_ref().is_some_and(|id| sequenced.duplicates.has(id))
                || sequence
                    .is_some_and(|it| !sequenced.sequences.admit(it, is_stored, &mut records))
            {
                // The first copy may not be durable yet.
                effects.has_appended = true;
                return Ok(Published::Repeat);
            }
            if let Some(id) = &duplicate_id {
                let has_row = is_stored && self.settings.stores_duplicate_ids;
                sequenced.duplicates.remember(id, has_row, &mut records);
            }
            let before = records.len();
            note_arrivals(is_lasting, &mut records);
            let is_stored =
                is_stored || records.len() > before || (is_lasting && !records.is_empty());
            let confirm = is_stored.then(confirm).flatten();
            self.report_route(post, targets.iter().map(|bound| &bound.queue));
            self.push(&sequenced, targets, &post.body, records, confirm, effects)?;
            Ok(if is_stored { Published::Stored } else { Published::InMemory })
        };

        if let Recipient::Route(route) = &post.to {
            // Held throughout, so that none of the queues is deleted before it has the message.
            let (generation, queues) = (self.generation(), route.0.queues.read());
            if route.0.is_plain() && !route.is_stale() && !post.is_retained {
                let (message, sender) = (&post.body.message, post.sender.as_deref());
                let admitting = queues.iter().filter(|it| it.admits(self.formats, message, sender));
                let targets: Vec<_> = admitting.collect();
                if targets.is_empty() && self.is_still(generation) {
                    self.note_unrouted(route);
                }
                let count = |_, _: &mut Batch| {
                    if route.0.is_topic() {
                        route.0.count_arrival(message);
                    }
                };
                let sequenced = self.sequencer.lock();
                if self.is_still(generation) {
                    return publish(sequenced, &targets, &count);
                }
            }
        }
        let mut plan = Plan::default();
        loop {
            let generation = self.settled_generation();
            self.plan(post, None, &mut plan)?;
            let sequenced = self.sequencer.lock();
            if self.is_still(generation) && plan.is_current(&sequenced) {
                let note = |is_lasting, batch: &mut Batch| {
                    for visit in &plan.visits {
                        self.note_arrival(visit, post, is_lasting, batch);
                    }
                };
                return publish(sequenced, &Vec::from_iter(&plan.targets), &note);
            }
        }
    }

    /// `records` go into the same batch.
    pub(crate) fn push<'a>(
        &self,
        sequenced: &Sequenced,
        targets: &[&Bound],
        body: &'a Arc<HeldMessage>,
        mut records: Vec<Record<'a>>,
        confirm: Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let item = |bound: &&Bound| {
            let home = self.home_for(&bound.queue, body, sequenced);
            bound.item(body, bound.queue.take_positions(1, sequenced), home)
        };
        let items: Vec<Item> = targets.iter().map(item).collect();
        let (placed, mut spooled) =
            (|| targets.iter().map(|it| it.queue.id()).zip(&items), Vec::new());
        record_arrival(body, placed(), Home::Store, &mut records);
        record_arrival(body, placed(), Home::Spool, &mut spooled);
        if !spooled.is_empty() {
            self.append_to_spool(&spooled, None)?;
        }
        if !records.is_empty() {
            self.append(&records, confirm)?;
            effects.has_appended = true;
        }
        let now = now();
        body.note_queued(now);
        for (bound, item) in targets.iter().zip(items) {
            bound.queue.update(now, effects, |queue, _| queue.push(item));
        }
        Ok(())
    }

    /// A commit or a move, which is visible only once `records` are durable. After that, `then`
    /// runs. With no records it is visible at once, and `then` never runs.
    pub(crate) fn publish_atomically(
        self: &Arc<Self>,
        sequenced: MutexGuard<'_, Sequenced>,
        placements: Vec<Placement>,
        records: &[Record<'_>],
        then: impl FnOnce() + Send + 'static,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let now = now();
        if !records.is_empty() {
            // The holds come first, since the confirm may run at any time after the append.
            let holds: Vec<_> = placements.iter().map(|at| (at.queue.clone(), at.base)).collect();
            for (queue, base) in &holds {
                queue.update(now, effects, |queue, _| queue.hold_from(*base));
            }
            let broker = Arc::downgrade(self);
            let confirm = self.once_durable(move || {
                if let Some(broker) = broker.upgrade() {
                    broker.release_holds(&holds);
                    then();
                }
            });
            self.append(records, Some(confirm))?;
            effects.has_appended = true;
            effects.needs_flush = true;
        }
        for Placement { queue, items, .. } in placements {
            items.iter().flat_map(|it| &it.body).for_each(|body| body.note_queued(now));
            queue.update(now, effects, |queue, _| {
                items.into_iter().for_each(|item| queue.push(item))
            });
        }
        drop(sequenced);
        Ok(())
    }

    fn release_holds(self: &Arc<Self>, holds: &[(Arc<QueueHandle>, Position)]) {
        // Waits until the publisher has pushed, so that whoever is told next can see the result.
        drop(self.sequencer.lock());
        let (now, mut effects) = (now(), Effects::default());
        for (queue, base) in holds {
            queue.update(now, &mut effects, |queue, _| queue.release_hold(*base));
        }
        self.run_and_flush(effects);
    }
}
