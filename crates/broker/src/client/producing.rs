//! Sending, and the push-back on it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use ferrymq_message::{Message, MessageId};

use super::Client;
use crate::broker::now;
use crate::publish::Published;
use crate::{BrokerError, Charge, HeldMessage, Notice, Route, Sequence, Ticket, address};

/// The least time between two warnings about one address.
const WARNING_INTERVAL_MS: u64 = 30_000;

/// A message and where it is to go.
pub struct Outgoing {
    pub route: Route,
    pub message: Message,
    pub sequence: Option<Sequence>,
}

impl Client {
    /// Ask before each send. After a no, keep the message until [`Notice::Room`] and ask again.
    pub fn has_room(&mut self, route: &Route, is_durable: bool) -> Result<bool, BrokerError> {
        if !route.0.queues.read().iter().all(|bound| bound.queue.has_room(&self.mailbox)) {
            self.warn_blocked(route, "it has its full share of memory", "queue_limit and limit");
            return Ok(false);
        }
        if !self.broker.memory.has_room(&self.mailbox) {
            self.warn_blocked(route, "the broker has reached its memory limit", "limit");
            return Ok(false);
        }
        if is_durable && self.broker.store.is_congested() {
            // One notice is enough, and each makes the session ask for every send that waits.
            if !std::mem::replace(&mut self.awaits_store, true) {
                self.broker.append(&[], Some(self.announce(Notice::Room)))?;
            }
            self.effects.needs_flush = true;
            return Ok(false);
        }
        Ok(true)
    }

    /// Ask before buffering a large frame. After a `None`, [`Notice::Room`] says when to retry.
    pub fn reserve_intake(&self, frame_bytes: u64) -> Option<Charge> {
        let intake = &self.broker.intake;
        let charge = intake.has_room(&self.mailbox).then(|| intake.charge(frame_bytes));
        if charge.is_none() && is_warning_due(&self.broker.intake_warned_at_ms) {
            tracing::warn!(
                "the producer at {} waits to send {frame_bytes} bytes, because other large \
                 messages are arriving or waiting for room; consume from full queues, or raise \
                 limit under [memory]",
                self.peer,
            );
        }
        charge
    }

    /// For what a connection that is ending still had waiting for room. It passes a queue's
    /// limit, and is dropped only if the broker's memory is scarce.
    pub fn send_last(&mut self, sends: impl Iterator<Item = Outgoing>) {
        let mut dropped = 0;
        for Outgoing { route, message, sequence } in sends {
            if dropped > 0
                || self.broker.memory.is_scarce()
                || self.send(&route, message, sequence.as_ref(), None).is_err()
            {
                dropped += 1;
            }
        }
        if dropped > 0 {
            tracing::warn!(
                "dropped {dropped} unconfirmed message(s) from {}, which left while there was no \
                 room for them; send synchronously, or raise limit under [memory]",
                self.peer,
            );
        }
    }

    /// The ticket comes back once the message is as durable as it asks to be. With a `sequence`
    /// that has been seen before, the message is dropped and the ticket still comes back.
    pub fn send(
        &mut self,
        route: &Route,
        message: Message,
        sequence: Option<&Sequence>,
        ticket: Option<Ticket>,
    ) -> Result<(), BrokerError> {
        let (broker, mailbox) = (&self.broker, &self.mailbox);
        let route = broker.current(route)?;
        let body = HeldMessage::new(MessageId(broker.next_id()), message, &broker.memory);
        let confirm = || {
            let (ticket, mailbox) = (ticket?, Arc::clone(mailbox));
            Some(broker.once_durable(move || mailbox.post_and_wake(Notice::Done(ticket))))
        };
        // Held throughout, so that none of the queues is deleted before it has the message.
        let queues = route.0.queues.read();
        let sender = self.client_id.as_deref();
        let targets: Vec<_> =
            address::targets(&queues, broker.formats, &body.message, sender).collect();
        let published = broker.publish(&targets, &body, sequence, confirm, &mut self.effects);
        drop(queues);
        if ticket.is_some() && published == Ok(Published::Stored) {
            self.woken_by_flush.append(&mut self.effects.wakers);
        }
        self.run_effects();
        match (published?, ticket) {
            (Published::Repeat, Some(ticket)) => self.barrier(ticket),
            (published, _) => self.track(ticket, published == Published::Stored),
        }
    }

    /// The producer has closed, and will repeat nothing.
    pub fn forget_producer(&mut self, producer: &Bytes) {
        let forgotten = self.broker.sequencer.lock().sequences.forget(producer);
        self.effects.records.extend(forgotten);
        self.run_effects();
    }

    fn warn_blocked(&self, route: &Route, cause: &str, setting: &str) {
        if is_warning_due(&route.0.warned_at_ms) {
            tracing::warn!(
                "the producer at {} waits to send to {}, because {cause}; consume messages, or \
                 raise {setting} under [memory]",
                self.peer,
                route.destination(),
            );
        }
    }
}

fn is_warning_due(warned_at_ms: &AtomicU64) -> bool {
    let now_ms = now().unix_ms();
    let if_due = |last_ms: u64| (now_ms.abs_diff(last_ms) >= WARNING_INTERVAL_MS).then_some(now_ms);
    warned_at_ms.fetch_update(Relaxed, Relaxed, if_due).is_ok()
}
