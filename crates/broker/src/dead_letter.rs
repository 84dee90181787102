//! Moves messages that expired or were rejected to the dead-letter queue that their policy names.
//!
//! A move re-points an entry and lays an overlay on it. It never reads or rewrites a stored body.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use ferrymq_message::{Destination, MessageId, Overlay, RoutingType, Value};
use ferrymq_store::Record;

use crate::broker::now;
use crate::effects::Effects;
use crate::publish::{Arrival, Placement};
use crate::queue::{Item, QueueHandle, later_by};
use crate::{Broker, BrokerError, DeadLetterPolicy, DeadLetterTarget, HeldMessage};

const CAUSE_PROPERTY: &str = "dlqDeliveryFailureCause";
const MODE_PROPERTY: &str = "originalDeliveryMode";
const EXPIRATION_PROPERTY: &str = "originalExpiration";
/// The cause stays in memory with its entry.
const MAX_CAUSE_BYTES: usize = 1024;

#[derive(Debug)]
pub(crate) enum Cause {
    Expired,
    Rejected(Arc<str>),
}

impl DeadLetterPolicy {
    /// `None` if the message is dropped.
    pub(crate) fn queue_for(
        &self,
        source: &Destination,
        is_durable: bool,
        cause: &Cause,
    ) -> Option<Destination> {
        let has_expired = matches!(cause, Cause::Expired);
        if !(is_durable || self.takes_non_persistent) || (has_expired && !self.takes_expired) {
            return None;
        }
        let (name, is_queue) = (&*source.address, source.routing == RoutingType::Anycast);
        let target = match &self.target {
            DeadLetterTarget::Discard => return None,
            DeadLetterTarget::Shared(queue) => Destination::anycast(queue),
            DeadLetterTarget::Individual {
                queue_prefix,
                queue_suffix,
                topic_prefix,
                topic_suffix,
            } => {
                let affixes = [(queue_prefix, queue_suffix), (topic_prefix, topic_suffix)];
                let wraps = |(prefix, suffix): (&String, &String)| {
                    prefix.len() + suffix.len() > 0
                        && name.starts_with(prefix)
                        && name.ends_with(suffix)
                };
                if is_queue && affixes.into_iter().any(wraps) {
                    // A policy for `>` covers the dead-letter queues too.
                    source.clone()
                } else {
                    let (prefix, suffix) = affixes[usize::from(!is_queue)];
                    // A wildcard subscription's queue must have a name that can be consumed from.
                    let words =
                        name.split('.').map(|it| if it == "*" || it == ">" { "_" } else { it });
                    let name = words.collect::<Vec<_>>().join(".");
                    Destination::anycast(&format!("{prefix}{name}{suffix}"))
                }
            }
        };
        // A dead letter that has had its time is over; one that is rejected again goes to the back.
        (target != *source || !has_expired).then_some(target)
    }
}

pub(crate) struct DeadLetter {
    pub source: Weak<QueueHandle>,
    pub target: Destination,
    pub item: Item,
    pub cause: Cause,
}

impl DeadLetter {
    fn overlay(&self, source: &QueueHandle) -> Overlay {
        let entry = &self.item.entry;
        let mut overlay = entry.overlay.as_deref().cloned().unwrap_or_else(|| Overlay {
            destination: self.target.clone(),
            origin: source.binding.destination.clone(),
            properties: Vec::new(),
        });
        overlay.destination = self.target.clone();
        if let Some(expires_at) = entry.expires_at {
            overlay.set_property(EXPIRATION_PROPERTY, Value::Long(expires_at.unix_ms() as i64));
        }
        if !self.item.is_durable() {
            overlay.set_property(MODE_PROPERTY, Value::Text("NON_PERSISTENT".into()));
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
    pub(crate) fn move_dead_letters(
        self: &Arc<Self>,
        dead_letters: Vec<DeadLetter>,
        effects: &mut Effects,
    ) {
        let mut by_target: BTreeMap<Destination, Vec<DeadLetter>> = BTreeMap::new();
        for dead_letter in dead_letters {
            by_target.entry(dead_letter.target.clone()).or_default().push(dead_letter);
        }
        for (target, dead_letters) in by_target {
            // If this fails the broker has halted, and the store has the messages where they were.
            let _ = self.move_to(&target, dead_letters, effects);
        }
    }

    fn move_to(
        self: &Arc<Self>,
        target: &Destination,
        dead_letters: Vec<DeadLetter>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let (queue, sequenced) = loop {
            let queue = self.route_unchecked(target)?.0.own_queue();
            let sequenced = self.sequencer.lock();
            if let Some(queue) = queue.filter(|queue| !queue.is_deleted(&sequenced)) {
                break (queue, sequenced);
            }
        };
        let (now, base) = (now(), queue.take_positions(dead_letters.len() as u64, &sequenced));
        let (mut records, mut arrivals, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
        for (position, dead_letter) in (base..).zip(dead_letters) {
            // A queue that was deleted meanwhile has taken its messages with it.
            let source = dead_letter.source.upgrade().filter(|it| !it.is_deleted(&sequenced));
            let Some(source) = source else { continue };
            let (overlay, mut item) = (dead_letter.overlay(&source), dead_letter.item);
            let old_key = item.entry.key;
            let priority =
                item.body.as_ref().map_or(old_key.priority(), |it| it.message.header.priority);
            let time_to_live_ms = source.policy.dead_letters.time_to_live_ms;
            item.entry.key = queue.key(priority, position);
            item.entry.overlay = Some(Arc::new(overlay));
            item.entry.expires_at = (time_to_live_ms > 0).then(|| later_by(now, time_to_live_ms));
            item.entry.delivery_count = 0;
            if item.is_stored {
                records.push(Record::Enqueued(queue.id(), item.entry.clone()));
                records.push(Record::Removed(source.id(), old_key));
            } else if let Some(body) = item.body.take() {
                // A dead letter is durable, whatever the message was.
                let mut message = body.message.clone();
                message.header.durable = true;
                let body = HeldMessage::new(MessageId(self.next_id()), message, &self.memory);
                (item.entry.message, item.is_stored) = (body.id, queue.is_durable);
                bodies.extend(item.is_stored.then(|| (Arc::clone(&body), item.entry.clone())));
                item.body = Some(body);
            }
            arrivals.push(Arrival::Item(item));
        }
        for (body, entry) in &bodies {
            records.push(Record::Stored(body.id, &body.message));
            records.push(Record::Enqueued(queue.id(), entry.clone()));
        }
        let placements = vec![Placement { queue, base, arrivals }];
        self.publish_atomically(sequenced, placements, &records, || {}, effects)
    }
}
