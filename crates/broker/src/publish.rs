//! Makes messages visible. Taking positions, appending and pushing are one critical section,
//! so that a queue and the store always agree on the order.

use std::sync::Arc;

use ferrymq_store::{Confirm, EntryKey, Position, Record};
use parking_lot::{Mutex, MutexGuard};

use crate::broker::now;
use crate::effects::Effects;
use crate::queue::{Item, QueueHandle};
use crate::{Broker, BrokerError, HeldMessage};

/// Proof that the sequencer is held.
#[derive(Default)]
pub(crate) struct Sequenced(());

#[derive(Default)]
pub(crate) struct Sequencer(Mutex<Sequenced>);

impl Sequencer {
    pub fn lock(&self) -> MutexGuard<'_, Sequenced> {
        self.0.lock()
    }
}

pub(crate) enum Arrival {
    Item(Item),
    /// An entry that its transaction has already written.
    Staged(EntryKey),
}

/// What a commit or a move adds to one queue, from `base` on.
pub(crate) struct Placement {
    pub queue: Arc<QueueHandle>,
    pub base: Position,
    pub arrivals: Vec<Arrival>,
}

impl Broker {
    /// A plain send, which consumers may get before it is durable. If the store is involved,
    /// it is given what `confirm` returns, and the result is true.
    pub(crate) fn publish(
        &self,
        targets: &[Arc<QueueHandle>],
        body: &Arc<HeldMessage>,
        confirm: impl FnOnce() -> Option<Confirm>,
        effects: &mut Effects,
    ) -> Result<bool, BrokerError> {
        let stores = |queue: &QueueHandle| queue.is_durable && body.message.header.durable;
        let is_stored = targets.iter().any(|queue| stores(queue));
        let now = now();
        let sequenced = self.sequencer.lock();
        if is_stored {
            let mut records = Vec::with_capacity(1 + targets.len());
            records.push(Record::Stored(body.id, &body.message));
            records.extend(targets.iter().filter(|queue| stores(queue)).map(|queue| {
                Record::Enqueued(queue.id(), Item::entry(body, queue.next_position(&sequenced)))
            }));
            self.append(&records, confirm())?;
            effects.has_appended = true;
        }
        for queue in targets {
            let item = Item::new(body, queue.take_positions(1, &sequenced), stores(queue));
            queue.update(now, effects, |queue, _| queue.push(item));
        }
        Ok(is_stored)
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
                        Arrival::Staged(key) => queue.push_stored(key),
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
