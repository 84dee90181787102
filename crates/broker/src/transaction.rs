//! A local transaction: sends and acknowledgements that take effect in one atomic batch.
//!
//! A small one stays in memory until it commits. A large one writes its durable sends ahead as
//! staged entries, so that its commit is one small record.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::{Message, MessageId, Priority, Timestamp};
use ferrymq_store::{QueueId, Record, TransactionId};
use foldhash::HashMap;

use crate::address::{self, Bound};
use crate::broker::now;
use crate::budget::{Charge, ENTRY_BYTES, MESSAGE_OVERHEAD_BYTES};
use crate::effects::Effects;
use crate::publish::{Arrival, Placement, Sequenced};
use crate::queue::{InFlight, Lifetime, QueueHandle};
use crate::{Broker, BrokerError, ConsumerId, HeldMessage, Rollback, Route};

/// A transaction that holds more than this stages its further sends.
const STAGE_ABOVE_BYTES: u64 = 1 << 20;

enum Send {
    /// Routed at the commit, so that it reaches the subscribers of that moment.
    Held(Route, Arc<HeldMessage>),
    Staged {
        queue: Arc<QueueHandle>,
        priority: Priority,
        expires_at: Option<Timestamp>,
    },
}

type Routed = HashMap<QueueId, Vec<(usize, Bound)>>;

/// All that was accepted from one queue, so that a rollback returns it before any is redelivered.
struct Enlisted {
    queue: Arc<QueueHandle>,
    deliveries: Vec<(ConsumerId, InFlight)>,
}

pub(crate) struct Transaction {
    pub id: TransactionId,
    /// A send's index here is its offset from the position that the commit takes in its queue.
    sends: Vec<Send>,
    enlisted: BTreeMap<QueueId, Enlisted>,
    uncommitted: Charge,
    /// What staged entries cost in the store's index.
    staged: Charge,
}

impl Transaction {
    pub fn new(broker: &Broker) -> Self {
        Self {
            id: TransactionId(broker.next_id()),
            sends: Vec::new(),
            enlisted: BTreeMap::new(),
            uncommitted: broker.uncommitted.charge(0),
            staged: broker.memory.charge(0),
        }
    }

    pub fn send(
        &mut self,
        broker: &Broker,
        route: &Route,
        message: Message,
    ) -> Result<(), BrokerError> {
        let held_bytes = message.size_bytes() as u64 + MESSAGE_OVERHEAD_BYTES;
        let staging_queue = self.staging_queue(broker, route, &message, held_bytes);
        self.reserve(broker, if staging_queue.is_some() { ENTRY_BYTES } else { held_bytes })?;

        let body = HeldMessage::new(MessageId(broker.next_id()), message, &broker.memory);
        let Some(queue) = staging_queue else {
            self.sends.push(Send::Held(route.clone(), body));
            return Ok(());
        };
        let (header, offset) = (body.message.header, self.sends.len() as u64);
        let entry = Bound { queue: Arc::clone(&queue), overlay: None }.item(&body, offset).entry;
        let staged = Record::Staged(self.id, queue.id(), entry);
        broker.append(&[Record::Stored(body.id, &body.message), staged], None)?;
        self.staged.resize(self.staged.bytes() + ENTRY_BYTES);
        self.sends.push(Send::Staged {
            queue,
            priority: header.priority,
            expires_at: header.expires_at,
        });
        Ok(())
    }

    fn staging_queue(
        &self,
        broker: &Broker,
        route: &Route,
        message: &Message,
        held_bytes: u64,
    ) -> Option<Arc<QueueHandle>> {
        let threshold_bytes = STAGE_ABOVE_BYTES.min(broker.memory.limit_bytes() / 16);
        let is_large = self.uncommitted.bytes() + held_bytes > threshold_bytes;
        if !message.header.durable || !(is_large || broker.uncommitted.is_tight()) {
            return None;
        }
        route.0.own_queue().filter(|queue| queue.is_durable)
    }

    /// Refuses instead of waiting, since transactions that wait for each other's memory never end.
    fn reserve(&mut self, broker: &Broker, bytes: u64) -> Result<(), BrokerError> {
        let shared_limit_bytes = broker.uncommitted.limit_bytes();
        let limits = [
            ("the transaction", self.uncommitted.bytes(), shared_limit_bytes / 2),
            ("the broker's open transactions", broker.uncommitted.used_bytes(), shared_limit_bytes),
        ];
        for (holder, used_bytes, limit_bytes) in limits {
            if used_bytes + bytes > limit_bytes {
                return Err(BrokerError::TransactionTooLarge { holder, limit_bytes });
            }
        }
        self.uncommitted.resize(self.uncommitted.bytes() + bytes);
        Ok(())
    }

    pub fn enlist(
        &mut self,
        queue: &Arc<QueueHandle>,
        consumer: ConsumerId,
        deliveries: Vec<InFlight>,
    ) {
        let empty = || Enlisted { queue: Arc::clone(queue), deliveries: Vec::new() };
        let enlisted = self.enlisted.entry(queue.id()).or_insert_with(empty);
        enlisted.deliveries.extend(deliveries.into_iter().map(|delivery| (consumer, delivery)));
    }

    /// Returns whether the store is involved. If so, `then` runs once the commit is durable.
    pub fn commit(
        self,
        broker: &Arc<Broker>,
        sender: Option<&str>,
        then: impl FnOnce() + std::marker::Send + 'static,
        effects: &mut Effects,
    ) -> Result<bool, BrokerError> {
        // Routing comes first, because bindings are locked before the sequencer.
        let prepared = self.route(broker, sender).and_then(|routed| {
            let sequenced = broker.sequencer.lock();
            self.check_staging(&sequenced).map(|()| (routed, sequenced))
        });
        let (routed, sequenced) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => {
                self.roll_back(Rollback::LeaveWithConsumer, effects);
                return Err(error);
            }
        };
        let (placements, mut records) = self.place(routed, &sequenced);
        for Enlisted { queue, deliveries } in self.enlisted.values() {
            if queue.lifetime != Lifetime::Lasting {
                continue;
            }
            let stored = deliveries.iter().map(|(_, (_, item))| item).filter(|item| item.is_stored);
            records.extend(stored.map(|item| Record::Removed(queue.id(), item.entry.key)));
        }
        broker.publish_atomically(sequenced, placements, &records, then, effects)?;

        let now = now();
        for Enlisted { queue, deliveries } in self.enlisted.values() {
            queue.update(now, effects, |queue, _| {
                deliveries.iter().for_each(|(_, (_, item))| queue.consume(item));
            });
        }
        Ok(!records.is_empty())
    }

    /// Its other sends would go to a new queue of that name, and the commit would be split.
    fn check_staging(&self, sequenced: &Sequenced) -> Result<(), BrokerError> {
        self.sends.iter().try_for_each(|send| match send {
            Send::Staged { queue, .. } if queue.is_deleted(sequenced) => {
                Err(BrokerError::DeletedMeanwhile(queue.binding.destination.clone()))
            }
            _ => Ok(()),
        })
    }

    /// Each queue that gets something, with the offsets of its sends.
    fn route(&self, broker: &Broker, sender: Option<&str>) -> Result<Routed, BrokerError> {
        let mut routed = Routed::default();
        for (offset, send) in self.sends.iter().enumerate() {
            let mut add =
                |bound: Bound| routed.entry(bound.queue.id()).or_default().push((offset, bound));
            let (route, body) = match send {
                Send::Held(route, body) => (route, body),
                Send::Staged { queue, .. } => {
                    add(Bound { queue: Arc::clone(queue), overlay: None });
                    continue;
                }
            };
            let route = match broker.current(route) {
                // Whoever asked for this reply has gone, and it is too late to refuse the send.
                Err(BrokerError::NoSuchTemporary(_)) => continue,
                current => current?,
            };
            let queues = route.0.queues.read();
            address::targets(&queues, broker.formats, &body.message, sender).cloned().for_each(add);
        }
        Ok(routed)
    }

    fn place(&self, routed: Routed, sequenced: &Sequenced) -> (Vec<Placement>, Vec<Record<'_>>) {
        let (mut placements, mut records) = (Vec::new(), Vec::new());
        let mut is_written = vec![false; self.sends.len()];
        for sends in routed.into_values() {
            let queue = Arc::clone(&sends[0].1.queue);
            if queue.is_deleted(sequenced) {
                continue;
            }
            let base = queue.take_positions(self.sends.len() as u64, sequenced);
            let arrivals = sends.into_iter().map(|(offset, bound)| {
                let position = base + offset as u64;
                let body = match &self.sends[offset] {
                    Send::Held(_, body) => body,
                    Send::Staged { priority, expires_at, .. } => {
                        return Arrival::Staged(queue.key(*priority, position), *expires_at);
                    }
                };
                let item = bound.item(body, position);
                if item.is_stored {
                    if !std::mem::replace(&mut is_written[offset], true) {
                        records.push(Record::Stored(body.id, &body.message));
                    }
                    records.push(Record::Enqueued(queue.id(), item.entry.clone()));
                }
                Arrival::Item(item)
            });
            let arrivals = arrivals.collect();
            placements.push(Placement { queue, base, arrivals });
        }
        if self.has_staged() {
            let bases = placements.iter().map(|at| (at.queue.id(), at.base));
            records.push(Record::Committed(self.id, bases.collect()));
        }
        (placements, records)
    }

    pub fn roll_back(self, mode: Rollback, effects: &mut Effects) {
        if self.has_staged() {
            effects.records.push(Record::RolledBack(self.id));
        }
        let now = now();
        for Enlisted { queue, deliveries } in self.enlisted.into_values() {
            queue.update(now, effects, |queue, effects| {
                for (consumer, delivery) in deliveries.into_iter().rev() {
                    match mode {
                        Rollback::LeaveWithConsumer => queue.restore(consumer, delivery, effects),
                        Rollback::Requeue => queue.requeue(delivery.1, true, effects),
                    }
                }
            });
        }
    }

    fn has_staged(&self) -> bool {
        self.staged.bytes() > 0
    }
}
