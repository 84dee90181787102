//! A connection's side of its kept session. Without an open one, these calls do nothing.
//! [`Client::barrier`] tells when a change is durable.

use std::sync::Arc;

use bytes::Bytes;

use super::consuming::Attachment;
use super::{Client, Outgoing};
use crate::publish::{Along, Published};
use crate::queue::QueueHandle;
use crate::room::Demand;
use crate::{
    BrokerError, ConsumerId, DeliveryTag, Holding, Outcome, SessionTerms, Shortage, Ticket,
};

/// How far a connection may fill its own consumer's queue beyond that queue's limit.
const OWN_OVERDRAFT_BYTES: u64 = 16 << 20;

impl Client {
    /// Takes the session of its client id, and says whether there was one to resume. While
    /// another connection has it, the answer is `None`: ask again after
    /// [`Notice::Room`](crate::Notice::Room).
    pub fn open_session(&mut self, mut terms: SessionTerms) -> Result<Option<bool>, BrokerError> {
        let client_id = self.facts.client_id.clone().ok_or(BrokerError::NoClientId)?;
        if let Some(will) = &mut terms.will {
            self.check_will(&will.topic)?;
            let route = self.route(&will.topic)?;
            self.vouch_for(&mut will.message);
            self.pass_will(&route, &mut will.message)?;
        }
        let (user, is_kept) = (self.logged_in_user().map(str::to_owned), terms.expiry_ms > 0);
        let asker = (&client_id, user.as_deref());
        let opened = self.broker.open_session(asker, terms, &self.mailbox, &mut self.effects);
        self.run_effects();
        let opened = opened.or_else(|cause| self.witness(Err(cause)));
        Ok(opened?.map(|(session, is_resumed)| {
            self.session = Some(session);
            self.forget_passed_will();
            if is_kept {
                self.note_session_owner();
            }
            is_resumed
        }))
    }

    /// It takes effect when the connection leaves.
    pub fn set_session_expiry(&mut self, expiry_ms: u64) {
        self.session.iter_mut().for_each(|session| session.expiry_ms = expiry_ms);
    }

    pub fn forget_will(&mut self) {
        self.effects.records.extend(self.session.as_mut().and_then(|it| it.forget_will()));
        self.run_effects();
    }

    /// In order of keys. Only the session's protocol knows what they mean.
    pub fn notes(&self) -> impl Iterator<Item = (&Bytes, &Bytes)> {
        self.session.iter().flat_map(|session| &session.notes)
    }

    pub fn note(&self, key: &[u8]) -> Option<&Bytes> {
        self.session.as_ref()?.notes.get(key)
    }

    pub fn has_note(&self, key: &[u8]) -> bool {
        self.note(key).is_some()
    }

    /// Ask before a note that the connection can do without.
    pub fn check_room_for_note(&self) -> Result<(), BrokerError> {
        self.broker.check_room_for_note()
    }

    pub fn put_note(&mut self, key: Bytes, value: Bytes) {
        self.effects.records.extend(self.session.as_mut().and_then(|it| it.put_note(key, value)));
        self.run_effects();
    }

    /// Accepts a delivery, in one batch with the new value or the end of its note.
    pub fn accept_noting(
        &mut self,
        delivery: Option<(ConsumerId, DeliveryTag)>,
        key: &[u8],
        value: Option<Bytes>,
    ) {
        self.effects.records.extend(self.session.as_mut().and_then(|it| match value {
            Some(value) => it.put_note(Bytes::copy_from_slice(key), value),
            None => it.erase_note(key),
        }));
        match delivery.filter(|(consumer, _)| self.consumers.contains_key(consumer)) {
            Some((consumer, tag)) => self.settle(consumer, tag..tag + 1, &Outcome::Accepted),
            None => self.run_effects(),
        }
    }

    pub fn erase_note(&mut self, key: &[u8]) {
        self.effects.records.extend(self.session.as_mut().and_then(|it| it.erase_note(key)));
        self.run_effects();
    }

    /// Call it before creating the thing, which a crash can then not leave behind.
    pub fn hold(&mut self, holding: Holding) -> Result<(), BrokerError> {
        let client_id = self.facts.client_id.clone().unwrap_or_default();
        self.permit(|it| it.holding(&client_id, &holding))?;
        if let Some(session) = &mut self.session {
            self.broker.hold_for(session, holding, &mut self.effects);
        }
        Ok(())
    }

    /// Does for one holding what the session's end would. Unsubscribe from it first.
    pub fn release(&mut self, holding: &Holding) {
        if let Some(session) = &mut self.session {
            self.broker.release_for(session, holding, &mut self.effects);
            self.run_effects();
        }
    }

    /// Like [`Client::send`], and a retained message outlasts a restart. An empty note under `note`
    /// is written in the message's own batch. Returns false if there is nothing to wait for: the
    /// ticket is then not taken.
    pub fn send_lasting(
        &mut self,
        outgoing: Outgoing,
        note: Option<Bytes>,
        ticket: Option<Ticket>,
    ) -> Result<bool, BrokerError> {
        let mut along = Along { is_lasting: true, ..Along::default() };
        if let (Some(key), Some(session)) = (&note, &self.session) {
            self.broker.check_room_for_note()?;
            along.records.extend(session.note_record(key, &Bytes::new()));
        }
        let is_stored = self.submit(outgoing, along, ticket)? == Published::Stored;
        if let (Some(key), Some(session)) = (note, &mut self.session) {
            session.keep_note(key, Bytes::new());
        }
        self.broker.check_running()?;
        self.track(ticket.filter(|_| is_stored), true)?;
        Ok(is_stored && ticket.is_some())
    }

    /// A [`Client::barrier`], unless nothing has been stored since the last one. Returns whether it
    /// has taken the ticket.
    pub fn barrier_if_needed(&mut self, ticket: Ticket) -> Result<bool, BrokerError> {
        match self.effects.has_appended {
            true => self.barrier(ticket).map(|()| true),
            false => self.broker.check_running().map(|()| false),
        }
    }

    /// Ask before [`Client::give_retained`].
    pub fn has_room_for_retained(&self, topics: &str) -> bool {
        self.broker.has_room_to_give_retained(topics)
    }

    /// Adds to a consumer's queue the retained message of each topic that `topics` names or matches.
    /// They pass the queue's limits. Returns the bytes of credit that they take.
    pub fn give_retained(&mut self, consumer: ConsumerId, topics: &str) -> u64 {
        let Some(queue) = self.queue_of(consumer).cloned() else { return 0 };
        let given_bytes = self.broker.give_retained(topics, &queue, &mut self.effects);
        self.run_effects();
        given_bytes
    }

    /// How many messages have entered a consumer's queue.
    pub fn enqueued_count(&self, consumer: ConsumerId) -> u64 {
        self.queue_of(consumer).map_or(0, |queue| queue.stats().enqueued)
    }

    /// A topic's subscriber gets no new messages from now on, and keeps those that it has.
    pub fn stop_feeding(&mut self, consumer: ConsumerId) {
        if let Some(Attachment::One { subscription: Some(it), .. }) = self.consumers.get(&consumer)
        {
            self.broker.stop_feeding(it, &mut self.effects);
            self.run_effects();
        }
    }

    /// For a send that has no room, when the connection cannot hear its own acknowledgements until
    /// that has gone. `None` unless it waits for a queue that the connection consumes from.
    /// Otherwise it may pass that queue's limit, or must be refused.
    pub fn break_own_deadlock(&self, outgoing: &Outgoing) -> Option<Result<(), BrokerError>> {
        let (Outgoing { route, message, .. }, broker) = (outgoing, &self.broker);
        let blockage = broker.blockage(route, Demand::of(message), None)?;
        let (queue, shortage) = (&blockage.queue, blockage.shortage);
        if shortage.passes_by_itself() || !self.consumers.values().any(|it| it.is_on(queue)) {
            return None;
        }
        let most_bytes =
            broker.queue_limit_bytes(&queue.policy).saturating_add(OWN_OVERDRAFT_BYTES);
        let is_refused = broker.memory.is_scarce()
            || broker.is_overdrawn(route, message)
            || (shortage == Shortage::QueueMemory && queue.stats().memory_bytes >= most_bytes);
        let destination = blockage.route.destination().clone();
        Some(if is_refused { Err(BrokerError::NoRoom { destination, shortage }) } else { Ok(()) })
    }

    pub(super) fn queue_of(&self, consumer: ConsumerId) -> Option<&Arc<QueueHandle>> {
        match self.consumers.get(&consumer)? {
            Attachment::One { queue, .. } => Some(queue),
            Attachment::Several(_) => None,
        }
    }

    pub(super) fn close_session(&mut self) {
        if let Some(session) = self.session.take() {
            self.broker.close_session(session, &mut self.effects);
            self.run_effects();
        }
    }
}
