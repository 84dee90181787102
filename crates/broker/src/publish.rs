//! Makes messages visible. Taking positions, appending and pushing are one critical section,
//! so that a queue and the store always agree on the order.

use std::sync::Arc;

use ferrymq_message::Timestamp;
use ferrymq_store::{Confirm, EntryKey, Position, Record};
use parking_lot::{Mutex, MutexGuard};

use crate::address::Bound;
use crate::broker::now;
use crate::effects::Effects;
use crate::queue::{Item, QueueHandle};
use crate::sequences::{Sequence, Sequences};
use crate::{Broker, BrokerError, HeldMessage};

/// Holding this is the proof that the sequencer is locked.
pub(crate) struct Sequenced {
    pub sequences: Sequences,
}

pub(crate) struct Sequencer(Mutex<Sequenced>);

impl Sequencer {
    pub fn new(sequences: Sequences) -> Self {
        Self(Mutex::new(Sequenced { sequences }))
    }

    pub fn lock(&self) -> MutexGuard<'_, Sequenced> {
        self.0.lock()
    }
}

pub(crate) enum Arrival {
    Item(Item),
    /// An entry that its transaction has already written.
    Staged(EntryKey, Option<Timestamp>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Published {
    InMemory,
    /// The store has been given the confirm.
    Stored,
    /// Its producer had sent it before, so nothing was done.
    Repeat,
}

/// What a commit or a move adds to one queue, from `base` on.
pub(crate) struct Placement {
    pub queue: Arc<QueueHandle>,
    pub base: Position,
    pub arrivals: Vec<Arrival>,
}

impl Bound {
    pub fn item(&self, body: &Arc<HeldMessage>, position: Position) -> Item {
        let (header, queue) = (&body.message.header, &self.queue);
        let key = queue.key(header.priority, position);
        Item::new(body, key, self.overlay.clone(), queue.is_durable && header.durable)
    }
}

impl Broker {
    /// A plain send, which consumers may get before it is durable.
    pub(crate) fn publish(
        &self,
        targets: &[&Bound],
        body: &Arc<HeldMessage>,
        sequence: Option<&Sequence>,
        confirm: impl FnOnce() -> Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<Published, BrokerError> {
        let is_stored = body.message.header.durable && targets.iter().any(|it| it.queue.is_durable);
        let (now, mut records) = (now(), Vec::new());
        let mut sequenced = self.sequencer.lock();
        if sequence.is_some_and(|it| !sequenced.sequences.admit(it, is_stored, &mut records)) {
            // The first copy may not be durable yet.
            effects.has_appended = true;
            return Ok(Published::Repeat);
        }
        let item = |bound: &&Bound| bound.item(body, bound.queue.take_positions(1, &sequenced));
        let items: Vec<Item> = targets.iter().map(item).collect();
        if is_stored {
            records.push(Record::Stored(body.id, &body.message));
            let stored = targets.iter().zip(&items).filter(|(_, item)| item.is_stored);
            records.extend(
                stored.map(|(it, item)| Record::Enqueued(it.queue.id(), item.entry.clone())),
            );
        }
        if !records.is_empty() {
            self.append(&records, is_stored.then(confirm).flatten())?;
            effects.has_appended = true;
        }
        for (bound, item) in targets.iter().zip(items) {
            bound.queue.update(now, effects, |queue, _| queue.push(item));
        }
        Ok(if is_stored { Published::Stored } else { Published::InMemory })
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
        for Placement { queue, arrivals, .. } in placements {
            queue.update(now, effects, |queue, _| {
                for arrival in arrivals {
                    match arrival {
                        Arrival::Item(item) => queue.push(item),
                        Arrival::Staged(key, expires_at) => queue.push_stored(key, expires_at),
                    }
                }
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
