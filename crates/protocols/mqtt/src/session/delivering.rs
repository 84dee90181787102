//! From the broker's deliveries to PUBLISH packets.

use std::borrow::Cow;
use std::collections::VecDeque;

use ferrymq_broker::{Delivery, Foreign, Outcome, RETAINED_PROPERTY};
use ferrymq_message::Message;
use ferrymq_transport::{Now, Output};

use super::conversation::{Conversation, Stage};
use super::in_flight::InFlight;
use super::notes::Delivered;
use super::subscription::Definition;
use crate::codec::writer::PublishHead;
use crate::codec::{Qos, kind};
use crate::envelope::Envelope;
use crate::fault::Fault;
use crate::{conversion, topics};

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
    pub earlier: Option<(u16, Qos)>,
}

/// What has become of a delivery.
enum Fate {
    Waits,
    Sent,
    Dropped(Outcome),
}

impl Pending {
    fn new(mut delivery: Delivery) -> Self {
        let converted = match delivery.foreign.take_if(|it| matches!(it, Foreign::Converted(_))) {
            Some(Foreign::Converted(neutral)) => Some(conversion::from_neutral(*neutral).into()),
            _ => None,
        };
        Self { delivery, converted, earlier: None }
    }

    fn message(&self) -> &Message {
        self.converted.as_deref().unwrap_or(&self.delivery.message.message)
    }

    /// A routing rule may have passed it on to another topic.
    fn topic<'a>(&self, envelope: &Envelope<'a>) -> Cow<'a, str> {
        let moved_to = match &self.delivery.overlay {
            Some(overlay) => Some(overlay.destination.clone()),
            None => (!envelope.amendments.is_empty()).then(|| envelope.destination().destination),
        };
        let moved_to = moved_to
            .filter(|it| it.is_topic() && !it.address.split('.').any(|it| it == "*" || it == ">"));
        moved_to.map_or(envelope.topic.into(), |it| topics::from_address(&it.address).into())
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
        let pending = Pending::new(delivery);
        if let Stage::Resuming(resumption) = &mut self.stage {
            resumption.gather(pending);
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
                if let Some((id, qos)) = pending.earlier {
                    self.await_sync()?;
                    self.conclude(id, qos, turn.output);
                }
            }
        }
        if let Some(subscription) = self.subscriptions.by_consumer.get_mut(&consumer) {
            subscription.taken.messages += 1;
            subscription.taken.bytes += pending.delivery.message.whole_cost_bytes();
            subscription.renew().into_iter().for_each(|credit| self.client.grant(consumer, credit));
        }
        Ok(true)
    }

    fn send_publish(&mut self, pending: &Pending, turn: &mut Turn<'_>) -> Result<Fate, Fault> {
        let (Pending { delivery, earlier, .. }, message) = (pending, pending.message());
        let subscription = self.subscriptions.by_consumer.get(&delivery.consumer);
        let envelope = Envelope::open(message).filter(|_| delivery.foreign.is_none());
        let (Some(subscription), Some(envelope)) = (subscription, envelope) else {
            return Ok(Fate::Dropped(Outcome::Accepted));
        };
        let definition @ Definition { options, .. } = &subscription.definition;
        let is_own =
            || self.client.client_id().is_some_and(|it| it.as_bytes() == envelope.client_id);
        let topic = pending.topic(&envelope);
        let Some(topic) =
            definition.shown_topic(&topic).filter(|_| !(options.no_local() && is_own()))
        else {
            return Ok(Fate::Dropped(Outcome::Accepted));
        };
        let left_ms = delivery.expires_at.map(|it| it.unix_ms().checked_sub(turn.now.unix_ms));
        if left_ms == Some(None) && earlier.is_none() {
            return Ok(Fate::Dropped(Outcome::Expired));
        }
        let head = PublishHead {
            version: self.outbox.version,
            qos: earlier.map_or(envelope.qos.min(options.qos()), |(_, qos)| qos),
            is_retained: pending.is_from_retained()
                || (envelope.is_retained && options.retains_as_published()),
            is_repeat: earlier.is_some(),
            topic,
            expiry_seconds: left_ms
                .map(|it| it.unwrap_or(0).div_ceil(1000).try_into().unwrap_or(u32::MAX)),
            subscription_id: definition.id,
            properties: &message.properties,
            payload_bytes: message.body.len() + message.blob_bytes() as usize,
        };
        // Section 3.1.2.11.4 of MQTT 5: it counts as sent.
        if head.packet_bytes() > self.outbox.max_packet_bytes {
            return Ok(Fate::Dropped(Outcome::Accepted));
        }
        let id = match (head.qos, earlier) {
            (Qos::AtMostOnce, _) => {
                self.accept((delivery.consumer, delivery.tag));
                0
            }
            _ if !self.in_flight.has_room() => return Ok(Fate::Waits),
            _ => self.put_in_flight(pending, &head)?,
        };
        turn.head.clear();
        head.write(id, &mut turn.head);
        match &message.blob {
            Some(blob) => self.outbox.send_large(&turn.head, blob, turn.output),
            None => self.outbox.send(&turn.head, &message.body, turn.output),
        }
        Ok(Fate::Sent)
    }

    /// After a crash, a message of QoS 2 must come again under the same id. So it follows the sync.
    fn put_in_flight(&mut self, pending: &Pending, head: &PublishHead<'_>) -> Result<u16, Fault> {
        let (Delivery { consumer, tag, message, .. }, qos) = (&pending.delivery, head.qos);
        let id = pending.earlier.map_or_else(|| self.in_flight.unused_id(), |(id, _)| id);
        let subscription = self.subscriptions.by_consumer.get(consumer).filter(|_| self.is_kept);
        let noted = subscription.map(|it| &it.definition).filter(|it| !it.is_shared());
        let has_note = noted.is_some() || pending.earlier.is_some();
        if let (Some(Definition { filter, .. }), None) = (noted, pending.earlier) {
            let order = self.in_flight.next_order;
            self.in_flight.next_order += 1;
            let (key, value) = Delivered { id, order, qos, message: message.id, filter }.encode();
            self.settle_accepted();
            self.client.put_note(key, value)?;
            if qos == Qos::ExactlyOnce {
                self.await_sync()?;
            }
        }
        let awaited = if qos == Qos::ExactlyOnce { kind::PUBREC } else { kind::PUBACK };
        let (delivery, size_bytes) = (Some((*consumer, *tag)), head.payload_bytes);
        self.in_flight.insert(id, InFlight { awaited, delivery, size_bytes, has_note });
        Ok(id)
    }
}
