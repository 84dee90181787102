//! A delivery that has begun must be finished, with this client and under its id (section 4.4).
//! Where its queue could not give it back, a kept session has the broker set it aside.

use std::sync::Arc;
use std::time::Instant;

use ferrymq_broker::{ConsumerId, DeliveryTag, HeldMessage};

use super::conversation::Conversation;
use super::notes::{self, Delivered, Place};
use crate::fault::Fault;

impl Conversation {
    pub(super) fn aside_consumer(&mut self) -> Result<ConsumerId, Fault> {
        match self.in_flight.aside {
            Some(consumer) => Ok(consumer),
            None => Ok(*self.in_flight.aside.insert(self.client.open_aside()?)),
        }
    }

    /// Returns what the delivery has become, or `None` if it has stayed in its queue.
    pub(super) fn set_aside(
        &mut self,
        delivery: (ConsumerId, DeliveryTag),
        note: Delivered,
        body: Option<&Arc<HeldMessage>>,
        now: Instant,
    ) -> Option<(ConsumerId, DeliveryTag)> {
        let aside = self.aside_consumer().inspect_err(|it| self.log_refusal(it, now)).ok()?;
        let note = Delivered { place: Place::Aside, ..note }.encode("");
        Some((aside, self.client.set_aside(delivery, aside, body, note)?))
    }

    /// For a subscription that is ending: those in flight, and those about to be sent again.
    pub(super) fn set_aside_all_of(&mut self, consumer: ConsumerId, now: Instant) {
        for (id, tag) in self.in_flight.noted_of(consumer) {
            let key = notes::delivered_key(id);
            let note = self.client.note(&key).and_then(|it| Some(Delivered::decode(&key, it)?.0));
            if let Some(moved) = note.and_then(|it| self.set_aside((consumer, tag), it, None, now))
            {
                self.in_flight.redirect(id, moved);
            }
        }
        let mut all = std::mem::take(&mut self.pending);
        for pending in all.iter_mut().filter(|it| it.delivery.consumer == consumer) {
            let delivery = &mut pending.delivery;
            if let Some(note) = pending.earlier.as_deref()
                && let Some(moved) =
                    self.set_aside((consumer, delivery.tag), *note, Some(&delivery.message), now)
            {
                (delivery.consumer, delivery.tag) = moved;
            }
        }
        self.pending = all;
    }
}
