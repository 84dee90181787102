//! Removes, moves, copies or retries one message, in one batch.

use std::sync::Arc;
use std::task::Poll;

use ferrymq_message::{Destination, Message, MessageId, Overlay, Value};
use ferrymq_store::Record;

use super::Report;
use crate::address::{Bound, Listed};
use crate::broker::now;
use crate::dead_letters::mark_origin;
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::publish::{Placement, record_arrival};
use crate::queue::{Home, Item, Queue};
use crate::{Broker, BrokerError, ConsumerId, HeldMessage};

const ORIGINAL_QUEUE: &str = "_AMQ_ORIG_QUEUE";

/// What is to become of a message.
pub enum Disposal {
    Remove,
    MoveTo(String),
    CopyTo(String),
    /// Moves a dead letter back to the queue that it came from.
    Retry,
}

pub(super) struct Relocation {
    broker: Arc<Broker>,
    mailbox: Arc<Mailbox>,
    source: Listed,
    disposal: Disposal,
}

impl Relocation {
    pub fn start(
        broker: &Arc<Broker>,
        mailbox: &Arc<Mailbox>,
        (source, message): (Listed, MessageId),
        disposal: Disposal,
    ) -> Self {
        let it =
            Self { broker: Arc::clone(broker), mailbox: Arc::clone(mailbox), source, disposal };
        it.change_source(|queue, _| queue.claim(message, it.takes(), mailbox));
        it
    }

    /// Once it is ready, the change has been made and is yet to be synced.
    pub fn poll(&self) -> Poll<Result<Report, BrokerError>> {
        self.change_source(|queue, _| queue.collect_claim(&self.mailbox)).map(|found| {
            let Some(item) = found else { return Ok(Report::Found(false)) };
            let mut effects = Effects::default();
            let report = self.dispose_of(&item, &mut effects);
            if self.takes() {
                self.source.queue.update(now(), &mut effects, |queue, effects| match report {
                    Ok(Report::Found(true)) => queue.consume(ConsumerId::NOBODY, &item, effects),
                    _ => queue.put_back(item),
                });
            }
            self.broker.run_and_flush(effects);
            report
        })
    }

    fn takes(&self) -> bool {
        !matches!(self.disposal, Disposal::CopyTo(_))
    }

    fn change_source<T>(&self, change: impl FnOnce(&mut Queue, &mut Effects) -> T) -> T {
        let mut effects = Effects::default();
        let result = self.source.queue.update(now(), &mut effects, change);
        self.broker.run_and_flush(effects);
        result
    }

    fn dispose_of(&self, item: &Item, effects: &mut Effects) -> Result<Report, BrokerError> {
        let Some(body) = &item.body else { return Ok(Report::Found(false)) };
        let name = match &self.disposal {
            Disposal::Remove => return self.commit(item, None, effects),
            Disposal::MoveTo(name) | Disposal::CopyTo(name) => Some(name.clone()),
            Disposal::Retry => self.origin(&body.message, item.entry.overlay.as_deref()),
        };
        let Some(name) = name else { return Ok(Report::Found(false)) };
        let target = self.broker.listed(&name)?;
        if !target.queue.has_room(None) {
            return Ok(Report::NotTaken);
        }
        let place = |it: &Listed| Destination {
            address: Arc::clone(&it.address),
            routing: it.queue.binding.destination.routing,
        };
        let mut overlay = Overlay::new(place(&target), place(&self.source));
        mark_origin(&mut overlay, &place(&self.source));
        overlay.set_property(ORIGINAL_QUEUE, Value::Text(self.source.name.to_string()));
        let mut message = body.message.clone();
        message.header.expires_at = item.entry.expires_at;
        self.broker.bake(&mut message, item.entry.overlay.as_deref(), Vec::new());
        self.broker.bake(&mut message, Some(&overlay), Vec::new());
        self.commit(item, Some((&target, &self.broker.hold(message))), effects)
    }

    fn origin(&self, message: &Message, overlay: Option<&Overlay>) -> Option<String> {
        let message = self.broker.outline(message, overlay);
        match message.properties.into_iter().find(|(name, _)| name == ORIGINAL_QUEUE) {
            Some((_, Value::Text(queue))) => Some(queue),
            _ => {
                let before = message.original_destination?.destination;
                (!before.is_topic()).then(|| before.address.to_string())
            }
        }
    }

    /// No queue is deleted while the sequencer is locked, so the checks hold for the batch.
    fn commit(
        &self,
        item: &Item,
        copy: Option<(&Listed, &Arc<HeldMessage>)>,
        effects: &mut Effects,
    ) -> Result<Report, BrokerError> {
        let (broker, mut records, mut placements) = (&self.broker, Vec::new(), Vec::new());
        let sequenced = broker.sequencer.lock();
        let mut both = [&self.source].into_iter().chain(copy.map(|(target, _)| target));
        if let Some(deleted) = both.find(|it| it.queue.is_deleted(&sequenced)) {
            return Err(BrokerError::NoSuchQueue(deleted.name.to_string()));
        }
        if let Some((Listed { queue, .. }, body)) = copy {
            let bound = Bound::to(queue);
            if !bound.admits(broker.formats, &body.message, None) {
                return Ok(Report::NotTaken);
            }
            let home = broker.home_for(queue, body, &sequenced);
            let base = queue.take_positions(1, &sequenced);
            let (arrival, mut spooled) = (bound.item(body, base, home), Vec::new());
            let placed = || [(queue.id(), &arrival)].into_iter();
            record_arrival(body, placed(), Home::Store, &mut records);
            record_arrival(body, placed(), Home::Spool, &mut spooled);
            if !spooled.is_empty() {
                broker.append_to_spool(&spooled, None)?;
            }
            placements.push(Placement { queue: Arc::clone(queue), base, items: vec![arrival] });
        }
        if self.takes() && item.is_stored() {
            records.push(Record::Removed(self.source.queue.id(), item.entry.key));
        }
        broker.publish_atomically(sequenced, placements, &records, || {}, effects)?;
        Ok(Report::Found(true))
    }
}

impl Drop for Relocation {
    fn drop(&mut self) {
        self.change_source(|queue, _| queue.withdraw_claim(&self.mailbox));
    }
}
