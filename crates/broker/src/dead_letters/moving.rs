//! Takes a dead letter to its destination, in one batch with its removal from its queue.

use std::sync::Arc;

use ferrymq_message::{Destination, Message, Overlay, Revision, Timestamp, Value};
use ferrymq_store::Record;

use super::{Cause, DeadLetter, marks};
use crate::broker::now;
use crate::effects::Effects;
use crate::publish::Placement;
use crate::queue::{Home, later_by};
use crate::routing::Post;
use crate::transaction::Transaction;
use crate::{Broker, BrokerError, Route};

impl DeadLetter {
    fn overlay(&self, target: &Destination) -> Overlay {
        let entry = &self.item.entry;
        let fresh = || Overlay::new(self.site.target.destination.clone(), target.clone());
        let mut overlay = entry.overlay.as_deref().cloned().unwrap_or_else(fresh);
        if overlay.destination != *target {
            overlay.origin = std::mem::replace(&mut overlay.destination, target.clone());
        }
        if self.is_for_address() {
            self.mark_for_address(&mut overlay);
            return overlay;
        }
        if !overlay.properties.iter().any(|(name, _)| name == marks::ORIGINAL_EXPIRATION) {
            let expires_at_ms = entry.expires_at.map_or(0, |at| at.unix_ms() as i64);
            overlay.set_property(marks::ORIGINAL_EXPIRATION, Value::Long(expires_at_ms));
        }
        if !self.item.is_durable() {
            overlay.set_property(marks::ORIGINAL_MODE, Value::Text("NON_PERSISTENT".into()));
        }
        if self.source.subscriber.is_some() {
            overlay.set_property(marks::ORIGINAL_SUBSCRIPTION, Value::Text(self.queue_name()));
        }
        let cause = match &self.cause {
            Cause::Expired => marks::EXPIRED,
            Cause::Evicted => "the message was beyond its subscriber's pending limit",
            Cause::Delayed { .. } => "the message could not be delivered again",
            Cause::Rejected(cause) => &cause[..cause.floor_char_boundary(marks::MAX_CAUSE_BYTES)],
        };
        overlay.set_property(marks::CAUSE, Value::Text(cause.to_owned()));
        overlay
    }

    fn new_expiry(&self, now: Timestamp) -> Option<Timestamp> {
        let time_to_live_ms = self.site.policy.dead_letters.time_to_live_ms;
        (time_to_live_ms > 0).then(|| later_by(now, time_to_live_ms))
    }
}

impl Broker {
    /// Points the entries at another queue, under an overlay. No stored body is read or rewritten.
    pub(super) fn repoint(
        self: &Arc<Self>,
        target: &Destination,
        letters: Vec<DeadLetter>,
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let (queue, sequenced) = loop {
            let queue = self.route_unchecked(target)?.0.own_queue();
            let sequenced = self.sequencer.lock();
            if let Some(queue) = queue.filter(|queue| !queue.is_deleted(&sequenced)) {
                break (queue, sequenced);
            }
        };
        let (now, base) = (now(), queue.take_positions(letters.len() as u64, &sequenced));
        let (mut records, mut items, mut bodies) = (Vec::new(), Vec::new(), Vec::new());
        for (position, letter) in (base..).zip(&letters) {
            // Its stored body has gone with it.
            if letter.source.is_deleted(&sequenced) {
                continue;
            }
            let mut item = letter.item.clone();
            let known = item.entry.key.priority();
            let priority = item.body.as_ref().map_or(known, |it| it.message.header.priority);
            item.entry.key = queue.key(priority, position);
            item.entry.overlay = Some(Arc::new(letter.overlay(target)));
            item.entry.expires_at = letter.new_expiry(now);
            item.entry.delivery_count = 0;
            if item.is_stored() {
                records.push(Record::Enqueued(queue.id(), item.entry.clone()));
                records.extend(letter.removal());
            } else if let Some(body) = item.body.take() {
                // A dead letter is durable, whatever the message was.
                let mut message = body.message.clone();
                message.header.durable = true;
                let body = self.hold(message);
                item.entry.message = body.id;
                item.home = if queue.is_durable { Home::Store } else { Home::Memory };
                bodies.extend(item.is_stored().then(|| (Arc::clone(&body), item.entry.clone())));
                item.body = Some(body);
            } else {
                continue;
            }
            items.push(item);
        }
        for (body, entry) in &bodies {
            records.push(Record::Stored(body.id, &body.message));
            records.push(Record::Enqueued(queue.id(), entry.clone()));
        }
        self.publish_atomically(
            sequenced,
            vec![Placement { queue, base, items }],
            &records,
            || {},
            effects,
        )
    }

    /// Sends rewritten copies, for a topic or a queue with routing rules.
    pub(super) fn republish(
        self: &Arc<Self>,
        route: &Route,
        letters: &[DeadLetter],
        effects: &mut Effects,
    ) -> Result<(), BrokerError> {
        let (now, mut batch) = (now(), Transaction::new(self));
        for letter in letters {
            let Some(mut message) = letter.item.body.as_ref().map(|it| it.message.clone()) else {
                continue;
            };
            (message.header.durable, message.header.expires_at) = (true, letter.new_expiry(now));
            self.bake(&mut message, letter.item.entry.overlay.as_deref(), Vec::new());
            self.bake(&mut message, Some(&letter.overlay(route.destination())), Vec::new());
            let body = self.hold(message);
            // A subscriber that evicts it would otherwise be sent it again, for ever.
            body.give_up();
            batch.add_post(Post::to(route.clone(), body));
            batch.records.extend(letter.removal());
        }
        batch.commit(self, || {}, effects).map(drop)
    }

    /// Writes an overlay, and more properties, into a message.
    pub(crate) fn bake(
        &self,
        message: &mut Message,
        overlay: Option<&Overlay>,
        more: Vec<(String, Value)>,
    ) {
        let mut revision = Revision { set_properties: more, ..Revision::default() };
        if let Some(overlay) = overlay {
            revision.destination = Some(overlay.destination.clone().into());
            revision.set_properties.extend(overlay.properties.iter().cloned());
        }
        self.formats.revise(message, &revision);
    }
}
