//! From the broker's deliveries to PUBLISH packets.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Instant;

use ferrymq_broker::{ConsumerId, Delivery, DeliveryTag, Foreign, Outcome, RETAINED_PROPERTY};
use ferrymq_message::Message;
use ferrymq_transport::{Now, Output};

use super::conversation::{Conversation, Stage};
use super::in_flight::InFlight;
use super::notes::{Delivered, Place};
use super::subscription::Subscription;
use crate::codec::writer::PublishHead;
use crate::codec::{Qos, kind};
use crate::conversion;
use crate::envelope::Envelope;
use crate::fault::Fault;
use crate::topics::{self, Spelling};

pub(super) struct Turn<'a> {
    pub now: Now,
    pub output: &'a mut Output,
    /// Reused from packet to packet.
    pub head: Vec<u8>,
}

pub(super) struct Pending {
    pub delivery: Delivery,
    /// For another protocol's message.
    converted: Option<Box<Message>>,
    /// How an earlier connection sent it.
    pub earlier: Option<Box<Delivered>>,
}

/// What has become of a delivery.
enum Fate {
    Waits,
    Sent,
    Dropped(Outcome),
}

impl Pending {
    fn new(mut delivery: Delivery, spelling: Spelling) -> Self {
        let converted = match delivery.foreign.take_if(|it| matches!(it, Foreign::Converted(_))) {
            Some(Foreign::Converted(neutral)) => {
                Some(conversion::from_neutral(*neutral, spelling).into())
            }
            _ => None,
        };
        Self { delivery, converted, earlier: None }
    }

    pub fn copy_bytes(&self) -> u64 {
        self.converted.as_ref().map_or(0, |it| it.size_bytes() as u64)
    }

    fn message(&self) -> &Message {
        self.converted.as_deref().unwrap_or(&self.delivery.message.message)
    }

    /// A routing rule may have passed it on to another topic.
    fn topic<'a>(&self, envelope: &Envelope<'a>, spelling: Spelling) -> Cow<'a, str> {
        let moved_to = match &self.delivery.overlay {
            Some(overlay) => Some(overlay.destination.clone()),
            None => (!envelope.amendments.is_empty()).then(|| envelope.destination().destination),
        };
        let moved_to = moved_to
            .filter(|it| it.is_topic() && !it.address.split('.').any(|it| it == "*" || it == ">"));
        moved_to.map_or(envelope.topic.into(), |it| spelling.topic(&it.address).into())
    }

    /// Whether it comes because of a new subscription.
    fn is_from_retained(&self) -> bool {
        let mut properties = self.delivery.overlay.iter().flat_map(|it| &it.properties);
        properties.any(|(name, _)| name == RETAINED_PROPERTY)
    }
}

impl Conversation {
    pub(super) fn take_delivery(
        &mut self,
        delivery: Delivery,
        turn: &mut Turn<'_>,
    ) -> Result<(), Fault> {
        let pending = Pending::new(delivery, self.endpoint.spelling);
        if let Stage::Resuming(resumption) = &mut self.stage {
            resumption.gather(pending, &mut self.client);
        } else if !self.pending.is_empty() || !self.try_delivering(&pending, turn)? {
            self.pending.push_back(pending);
        }
        Ok(())
    }

    pub(super) fn deliver_pending(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        while let Some(pending) = self.pending.pop_front() {
            if !self.try_delivering(&pending, turn)? {
                self.pending.push_front(pending);
                return Ok(());
            }
        }
        self.pending = VecDeque::new();
        Ok(())
    }

    /// Returns false if it has to wait.
    fn try_delivering(&mut self, pending: &Pending, turn: &mut Turn<'_>) -> Result<bool, Fault> {
        if !self.outbox.takes_deliveries(turn.output) {
            return Ok(false);
        }
        let Delivery { consumer, tag, .. } = pending.delivery;
        match self.send_publish(pending, turn)? {
            Fate::Waits => return Ok(false),
            Fate::Sent => {}
            Fate::Dropped(Outcome::Accepted) if pending.earlier.is_none() => {
                self.accept((consumer, tag))
            }
            Fate::Dropped(outcome) => {
                self.client.settle(consumer, tag..tag + 1, &outcome);
                if let Some(note) = &pending.earlier {
                    self.await_sync()?;
                    self.conclude(note.id, note.qos, turn.output);
                }
            }
        }
        if let Some(subscription) = self.subscriptions.by_consumer.get_mut(&consumer) {
            subscription.taken.messages += 1;
            subscription.taken.bytes += pending.delivery.message.whole_cost_bytes();
            let credit = subscription.renew();
            credit.into_iter().for_each(|credit| self.client.grant(consumer, credit));
            if let Some(handover) = self.subscriptions.handover_from(consumer) {
                handover.note_taken(pending.delivery.message.id);
                credit.into_iter().for_each(|_| self.client.drain(consumer));
            }
        }
        Ok(true)
    }

    /// How a message is to be sent for the first time, or `None` if it is not for this client.
    fn terms(&self, pending: &Pending, envelope: &Envelope<'_>, topic: &str) -> Option<Delivered> {
        let Delivery { consumer, message, expires_at, .. } = &pending.delivery;
        let Subscription { definition, repeats, .. } =
            self.subscriptions.by_consumer.get(consumer)?;
        let (options, is_from_retained) = (definition.options, pending.is_from_retained());
        let is_own =
            || self.client.client_id().is_some_and(|it| it.as_bytes() == envelope.client_id);
        let is_unwanted = definition.hides(topic)
            || (options.no_local() && is_own())
            || (!is_from_retained && repeats.contains(&message.id));
        (!is_unwanted).then(|| Delivered {
            id: 0,
            order: 0,
            qos: envelope.qos.min(options.qos()),
            is_retained: is_from_retained
                || (envelope.is_retained && options.retains_as_published()),
            is_virtual: definition.is_virtual,
            place: Place::Queue,
            subscription_id: definition.id,
            expires_at: *expires_at,
            message: message.id,
        })
    }

    fn send_publish(&mut self, pending: &Pending, turn: &mut Turn<'_>) -> Result<Fate, Fault> {
        let (Pending { delivery, earlier, .. }, message) = (pending, pending.message());
        let Some(envelope) = Envelope::open(message).filter(|_| delivery.foreign.is_none()) else {
            return Ok(Fate::Dropped(Outcome::Accepted));
        };
        let (topic, earlier) =
            (pending.topic(&envelope, self.endpoint.spelling), earlier.as_deref().copied());
        let Some(terms) = earlier.or_else(|| self.terms(pending, &envelope, &topic)) else {
            return Ok(Fate::Dropped(Outcome::Accepted));
        };
        let left_ms = terms.expires_at.map(|it| it.unix_ms().checked_sub(turn.now.unix_ms));
        if left_ms == Some(None) && earlier.is_none() {
            return Ok(Fate::Dropped(Outcome::Expired));
        }
        let mut head = PublishHead {
            version: self.outbox.version,
            qos: terms.qos,
            is_retained: terms.is_retained,
            is_repeat: earlier.is_some(),
            topic: topics::shown(&topic, terms.is_virtual),
            alias: 0,
            expiry_seconds: left_ms
                .map(|it| it.unwrap_or(0).div_ceil(1000).try_into().unwrap_or(u32::MAX)),
            subscription_id: terms.subscription_id,
            properties: &message.properties,
            payload_bytes: message.body.len() + message.blob_bytes() as usize,
        };
        // Section 3.1.2.11.4 of MQTT 5: it counts as sent.
        if head.packet_bytes() > self.outbox.max_packet_bytes {
            return Ok(Fate::Dropped(Outcome::Accepted));
        }
        let id = match head.qos {
            Qos::AtMostOnce => {
                self.accept((delivery.consumer, delivery.tag));
                0
            }
            _ if !self.has_room_in_flight() => return Ok(Fate::Waits),
            _ => self.put_in_flight(pending, terms, head.payload_bytes, turn.now.instant)?,
        };
        if let Some(aliases) = &mut self.aliases {
            aliases.apply(&mut head, self.outbox.max_packet_bytes);
        }
        turn.head.clear();
        head.write(id, &mut turn.head);
        match &message.blob {
            Some(blob) => self.outbox.send_large(&turn.head, blob, turn.output),
            None => self.outbox.send(&turn.head, &message.body, turn.output),
        }
        Ok(Fate::Sent)
    }

    /// While there is no room for notes, a kept session has one delivery in flight at a time.
    fn has_room_in_flight(&self) -> bool {
        self.in_flight.has_room()
            && (!self.is_kept
                || self.in_flight.is_empty()
                || self.client.check_room_for_note().is_ok())
    }

    /// After a crash, a message of QoS 2 must come again under the same id, and to no other member
    /// of a group. So it follows the sync.
    fn put_in_flight(
        &mut self,
        pending: &Pending,
        mut terms: Delivered,
        size_bytes: usize,
        now: Instant,
    ) -> Result<u16, Fault> {
        let Delivery { consumer, tag, .. } = pending.delivery;
        let (mut delivery, is_new) = (Some((consumer, tag)), pending.earlier.is_none());
        let is_exact = terms.qos == Qos::ExactlyOnce;
        let is_shared = || {
            self.subscriptions
                .by_consumer
                .get(&consumer)
                .is_some_and(|it| it.definition.is_shared())
        };
        if is_new {
            terms.id = self.in_flight.unused_id();
            if self.is_kept {
                delivery = Some(self.note_delivery(&pending.delivery, terms, now));
            } else if is_exact && is_shared() {
                // Section 4.8.2 of MQTT 5: it ends with this session.
                self.client.settle(consumer, tag..tag + 1, &Outcome::Accepted);
                delivery = None;
            }
            if is_exact && (self.is_kept || delivery.is_none()) {
                self.await_sync()?;
            }
        }
        let awaited = if is_exact { kind::PUBREC } else { kind::PUBACK };
        let has_note = self.is_kept || !is_new;
        self.in_flight.insert(terms.id, InFlight { awaited, delivery, size_bytes, has_note });
        Ok(terms.id)
    }

    /// A group's message of QoS 1 stays in its queue, so that another member can take over.
    fn note_delivery(
        &mut self,
        delivery: &Delivery,
        terms: Delivered,
        now: Instant,
    ) -> (ConsumerId, DeliveryTag) {
        let Delivery { consumer, tag, ref message, .. } = *delivery;
        let note = Delivered { order: self.in_flight.take_order(), ..terms };
        self.settle_accepted();
        let Some(it) = self.subscriptions.by_consumer.get(&consumer) else {
            return (consumer, tag);
        };
        let is_at_risk = match it.definition.is_shared() {
            true => note.qos == Qos::ExactlyOnce,
            // One that is not stored may be spooled, and could then not be set aside later.
            false => {
                it.may_withhold || note.expires_at.is_some() || !message.message.header.durable
            }
        };
        let (key, value) = note.encode(&it.definition.filter);
        let moved = is_at_risk.then(|| self.set_aside((consumer, tag), note, Some(message), now));
        moved.flatten().unwrap_or_else(|| {
            self.client.put_note(key, value);
            (consumer, tag)
        })
    }
}
