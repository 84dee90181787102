//! Removes, moves, copies or retries a round of messages, in one atomic batch.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrymq_message::{Destination, Message, Overlay, Timestamp, Value};
use ferrymq_store::{QueueId, Record};
use foldhash::HashMap;

use super::Progress;
use super::pass::{Pass, Reach};
use crate::address::{Bound, Listed};
use crate::broker::now;
use crate::dead_letters::{Marked, ORIGINAL_QUEUE, Origin, mark_origin};
use crate::effects::Effects;
use crate::publish::{Placement, record_arrival};
use crate::queue::{Booked, Home, Item, Queue, later_by};
use crate::{Broker, BrokerError, Client, ConsumerId, HeldMessage, Shortage};

/// How long the consumers of a full target have for making room.
const PATIENCE_MS: u64 = 30_000;

/// What is to become of a message.
#[derive(Debug, Clone)]
pub enum Disposal {
    Remove,
    MoveTo(String),
    CopyTo(String),
    /// Moves a dead letter back to the queue that it came from.
    Retry,
}

/// Why a message stays where it is.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Skip {
    #[error("a message does not say where it came from; move it to a queue instead")]
    NoOrigin,

    #[error(
        "a message came from the topic '{}', and from no durable subscription of it; move it to \
         a queue instead",
        .0.escape_debug()
    )]
    FromTopic(String),

    #[error(
        "a message came from the queue '{}', which no longer exists; create that, or move the \
         message to another",
        .0.escape_debug()
    )]
    OriginGone(String),

    #[error(
        "the queue '{}' would drop a message; check its filter, that it is enabled, and that it \
         does not purge for lack of consumers",
        .0.escape_debug()
    )]
    NotTaken(String),
}

/// What one queue gets in a batch. It is booked there, so that a limit on size holds exactly.
struct Arrivals {
    target: Listed,
    bodies: Vec<Arc<HeldMessage>>,
    booked: Booked,
}

/// It covers the first messages of a hand.
#[derive(Default)]
struct Batch {
    /// For each of them, whether it is disposed of.
    verdicts: Vec<bool>,
    arrivals: BTreeMap<QueueId, Arrivals>,
    origins: HashMap<Origin, Result<Listed, Skip>>,
    /// It has no room for the next.
    full: Option<(Listed, Shortage)>,
}

pub(super) struct Relocation {
    source: Listed,
    disposal: Disposal,
    target: Option<Listed>,
    /// Whether it waits for a full target's consumers.
    is_patient: bool,
    held_back_since: Option<Timestamp>,
}

fn place_of(listed: &Listed) -> Destination {
    let routing = listed.queue.binding.destination.routing;
    Destination { address: Arc::clone(&listed.address), routing }
}

impl Relocation {
    pub fn new(
        broker: &Broker,
        source: Listed,
        disposal: Disposal,
        is_patient: bool,
    ) -> Result<Self, BrokerError> {
        let target = match &disposal {
            Disposal::MoveTo(name) | Disposal::CopyTo(name) => Some(broker.listed(name)?),
            Disposal::Remove | Disposal::Retry => None,
        };
        Ok(Self { source, disposal, target, is_patient, held_back_since: None })
    }

    pub fn reach(&self) -> Reach {
        if matches!(self.disposal, Disposal::CopyTo(_)) {
            Reach::LookAtWaiting
        } else {
            Reach::Take
        }
    }

    /// Deals with as much of the hand as there is room for. Returns how many messages it has
    /// changed, which is yet to be synced.
    pub fn advance(
        &mut self,
        client: &mut Client,
        pass: &mut Pass,
        progress: &mut Progress,
    ) -> Result<u64, BrokerError> {
        let (broker, mut effects) = (client.shared_broker(), Effects::default());
        let batch = self.plan(client, pass, progress);
        let committed = self.commit(&broker, pass, &batch, &mut effects);
        for Arrivals { target, booked, .. } in batch.arrivals.into_values() {
            target.queue.update(now(), &mut effects, |queue, _| queue.release_booking(booked));
        }
        if committed.is_ok() {
            let takes = pass.takes;
            let dealt_with = pass.hand.drain(..batch.verdicts.len()).zip(&batch.verdicts);
            self.source.queue.update(now(), &mut effects, |queue, effects| {
                for (item, is_disposed) in dealt_with.filter(|_| takes) {
                    match is_disposed {
                        true => queue.consume(ConsumerId::NOBODY, &item, effects),
                        false => queue.put_back(item),
                    }
                }
            });
        }
        broker.run_and_flush(effects);
        committed?;
        let changed = batch.verdicts.iter().filter(|is_disposed| **is_disposed).count() as u64;
        let skipped = batch.verdicts.len() as u64 - changed;
        progress.skipped += skipped;
        pass.allow_more(skipped);
        progress.held_back = None;
        match batch.full.filter(|_| changed == 0) {
            Some((target, shortage)) => progress.held_back = self.await_room(&target, shortage)?,
            None => self.held_back_since = None,
        }
        Ok(changed)
    }

    /// Returns what an operator should know of the wait, or fails if waiting is of no use.
    fn await_room(
        &mut self,
        target: &Listed,
        shortage: Shortage,
    ) -> Result<Option<BrokerError>, BrokerError> {
        if shortage.passes_by_itself() {
            return Ok(None);
        }
        let is_consumed = |queue: &Queue| queue.consumer_count() > 0 && !queue.is_paused;
        let ends_at = later_by(*self.held_back_since.get_or_insert_with(now), PATIENCE_MS);
        let cause = BrokerError::NoRoom { destination: place_of(target), shortage };
        match self.is_patient && target.queue.inspect(is_consumed) && now() < ends_at {
            true => Ok(Some(cause)),
            false => Err(cause),
        }
    }

    fn plan(&self, client: &mut Client, pass: &Pass, progress: &mut Progress) -> Batch {
        let (broker, mut batch) = (client.shared_broker(), Batch::default());
        for Item { entry, body, .. } in &pass.hand {
            let message = &body.as_ref().expect("only items with a body are found").message;
            let marked = Marked { formats: broker.formats, entry, message };
            let onward = match (&self.disposal, &self.target) {
                (Disposal::Retry, _) => batch.origin_of(marked, client).map(|target| {
                    let restored = marked.restored(place_of(&target));
                    (target, restored)
                }),
                (_, Some(target)) => Ok((target.clone(), self.moved(&broker, marked, target))),
                (_, None) => {
                    batch.verdicts.push(true);
                    continue;
                }
            };
            if let Ok((target, message)) = &onward
                && let Some(shortage) =
                    broker.shortage_for_errand(&target.queue, message, pass.takes, client.mailbox())
            {
                batch.full = Some((target.clone(), shortage));
                break;
            }
            let added = onward.and_then(|(target, message)| batch.add(&broker, target, message));
            batch.verdicts.push(added.is_ok());
            progress.skip_cause = progress.skip_cause.take().or(added.err());
        }
        batch
    }

    fn moved(&self, broker: &Broker, marked: Marked<'_>, target: &Listed) -> Message {
        let mut overlay = Overlay::new(place_of(target), place_of(&self.source));
        mark_origin(&mut overlay, &place_of(&self.source));
        overlay.set_property(ORIGINAL_QUEUE, Value::Text(self.source.name.to_string()));
        let mut message = marked.message.clone();
        message.header.expires_at = marked.entry.expires_at;
        if let Some(earlier) = &marked.entry.overlay {
            broker.bake(&mut message, Some(earlier), Vec::new());
        }
        broker.bake(&mut message, Some(&overlay), Vec::new());
        message
    }

    /// No queue is deleted while the sequencer is locked, so the check holds for the batch.
    fn commit(
        &self,
        broker: &Arc<Broker>,
        pass: &Pass,
        batch: &Batch,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let (mut records, mut spooled, mut placements) = (Vec::new(), Vec::new(), Vec::new());
        let sequenced = broker.sequencer.lock();
        let mut all = batch.arrivals.values().map(|it| &it.target).chain([&self.source]);
        if let Some(deleted) = all.find(|it| it.queue.is_deleted(&sequenced)) {
            return Err(BrokerError::NoSuchQueue(deleted.name.to_string()));
        }
        for Arrivals { target: Listed { queue, .. }, bodies, .. } in batch.arrivals.values() {
            let base = queue.take_positions(bodies.len() as u64, &sequenced);
            let (bound, mut items) = (Bound::to(queue), Vec::new());
            for (position, body) in (base..).zip(bodies) {
                let arrival = bound.item(body, position, broker.home_for(queue, body, &sequenced));
                let placed = || [(queue.id(), &arrival)].into_iter();
                record_arrival(body, placed(), Home::Store, &mut records);
                record_arrival(body, placed(), Home::Spool, &mut spooled);
                items.push(arrival);
            }
            placements.push(Placement { queue: Arc::clone(queue), base, items });
        }
        if !spooled.is_empty() {
            broker.append_to_spool(&spooled, None)?;
        }
        for (item, is_disposed) in pass.hand.iter().zip(&batch.verdicts) {
            if pass.takes && *is_disposed && item.is_stored() {
                records.push(Record::Removed(self.source.queue.id(), item.entry.key));
            }
        }
        broker.publish_atomically(sequenced, placements, &records, || {}, effects)
    }
}

impl Batch {
    fn add(&mut self, broker: &Broker, target: Listed, message: Message) -> Result<(), Skip> {
        if !Bound::to(&target.queue).admits(broker.formats, &message, None) {
            return Err(Skip::NotTaken(target.name.to_string()));
        }
        let (id, size_bytes) = (target.queue.id(), message.whole_size_bytes());
        target.queue.book(size_bytes);
        let none_yet = Arrivals { target, bodies: Vec::new(), booked: Booked::default() };
        let arrivals = self.arrivals.entry(id).or_insert(none_yet);
        arrivals.booked.add(size_bytes);
        arrivals.bodies.push(broker.hold(message));
        Ok(())
    }

    fn origin_of(&mut self, marked: Marked<'_>, client: &mut Client) -> Result<Listed, Skip> {
        let origin = marked.origin().ok_or(Skip::NoOrigin)?;
        let find = |origin: &Origin| {
            let name = origin.name();
            if let Origin::Destination(destination) = origin {
                if destination.is_topic() {
                    return Err(Skip::FromTopic(name.to_owned()));
                } else if client.broker().listed(name).is_err()
                    && marked.former_target().is_none_or(|it| !it.is_temporary)
                {
                    // As a send would, if its policy allows.
                    let _ = client.route(destination);
                }
            }
            client.broker().listed(name).map_err(|_| Skip::OriginGone(name.to_owned()))
        };
        self.origins.entry(origin).or_insert_with_key(find).clone()
    }
}
