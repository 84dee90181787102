//! Moves durable messages that expired or were rejected to the dead-letter queue.
//!
//! A move re-points an entry and lays an overlay on it. It never reads or rewrites a body.

use std::sync::Arc;

use ferrymq_message::{Destination, Overlay, Value};
use ferrymq_store::{Binding, Record};

use crate::Broker;
use crate::effects::Effects;
use crate::publish::{Arrival, Placement};
use crate::queue::Item;

const DEAD_LETTER_QUEUE: &str = "ActiveMQ.DLQ";
const CAUSE_PROPERTY: &str = "dlqDeliveryFailureCause";
const EXPIRATION_PROPERTY: &str = "originalExpiration";
/// The cause stays in memory with its entry.
const MAX_CAUSE_BYTES: usize = 1024;

#[derive(Debug)]
pub(crate) enum Cause {
    Expired,
    Rejected(Arc<str>),
}

#[derive(Debug)]
pub(crate) struct DeadLetter {
    pub source: Binding,
    pub item: Item,
    pub cause: Cause,
}

impl DeadLetter {
    fn overlay(&self, destination: &Destination) -> Overlay {
        let entry = &self.item.entry;
        let mut overlay = entry.overlay.as_deref().cloned().unwrap_or_else(|| Overlay {
            destination: destination.clone(),
            origin: self.source.destination.clone(),
            properties: Vec::new(),
        });
        overlay.destination = destination.clone();
        if let Some(expires_at) = entry.expires_at {
            overlay.set_property(EXPIRATION_PROPERTY, Value::Long(expires_at.unix_ms() as i64));
        }
        let cause = match &self.cause {
            Cause::Expired => "the message expired before it was consumed",
            Cause::Rejected(cause) => &cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)],
        };
        overlay.set_property(CAUSE_PROPERTY, Value::Text(cause.to_owned()));
        overlay
    }
}

impl Broker {
    /// If this fails the broker has halted, and the store still has the messages where they were.
    pub(crate) fn move_to_dead_letter_queue(
        self: &Arc<Self>,
        dead_letters: Vec<DeadLetter>,
        effects: &mut Effects,
    ) {
        let destination = Destination::anycast(DEAD_LETTER_QUEUE);
        let Ok(route) = self.create_address(&destination, usize::MAX) else { return };
        let queue = self.queue_for_consumer(&route);

        let sequenced = self.sequencer.lock();
        let base = queue.take_positions(dead_letters.len() as u64, &sequenced);
        let (mut records, mut arrivals) = (Vec::new(), Vec::new());
        for (position, dead_letter) in (base..).zip(dead_letters) {
            let overlay = dead_letter.overlay(&destination);
            let DeadLetter { source, mut item, .. } = dead_letter;
            let old_key = std::mem::replace(&mut item.entry.key, Item::key(position));
            item.entry.overlay = Some(Arc::new(overlay));
            item.entry.expires_at = None;
            item.entry.delivery_count = 0;
            if item.is_stored {
                records.push(Record::Enqueued(queue.id(), item.entry.clone()));
                records.push(Record::Removed(source.queue, old_key));
            }
            arrivals.push(Arrival::Item(item));
        }
        let placements = vec![Placement { queue, base, arrivals }];
        let _ = self.publish_atomically(sequenced, placements, &records, || {}, effects);
    }
}
