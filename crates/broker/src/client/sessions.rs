//! A connection's side of its kept session. Without an open one, these calls do nothing.
//! [`Client::barrier`] tells when a change is durable.

use bytes::Bytes;

use super::consuming::Attachment;
use super::{Client, Outgoing};
use crate::publish::{Along, Published};
use crate::{BrokerError, ConsumerId, Holding, SessionTerms, Ticket};

impl Client {
    /// Takes the session of its client id, and says whether there was one to resume. While
    /// another connection has it, the answer is `None`: ask again after
    /// [`Notice::Room`](crate::Notice::Room).
    pub fn open_session(&mut self, mut terms: SessionTerms) -> Result<Option<bool>, BrokerError> {
        let client_id = self.facts.client_id.clone().ok_or(BrokerError::NoClientId)?;
        if let Some(will) = &mut terms.will {
            let route = self.route(&will.topic)?;
            self.broker.apply_plugins(&self.facts, &route, &mut will.message);
        }
        let opened = self.broker.open_session(&client_id, terms, &self.mailbox, &mut self.effects);
        self.run_effects();
        Ok(opened?.map(|(session, is_resumed)| {
            self.session = Some(session);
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

    pub fn has_note(&self, key: &[u8]) -> bool {
        self.session.as_ref().is_some_and(|session| session.notes.contains_key(key))
    }

    pub fn put_note(&mut self, key: Bytes, value: Bytes) -> Result<(), BrokerError> {
        if let Some(session) = &mut self.session {
            session.check_room_for_note()?;
            self.effects.records.extend(session.note_record(&key, &value));
            session.notes.insert(key, value);
            self.run_effects();
        }
        Ok(())
    }

    pub fn erase_note(&mut self, key: &[u8]) {
        self.effects.records.extend(self.session.as_mut().and_then(|it| it.erase_note(key)));
        self.run_effects();
    }

    /// Call it before creating the thing, which a crash can then not leave behind.
    pub fn hold(&mut self, holding: Holding) {
        if let Some(session) = &mut self.session {
            self.broker.hold_for(session, holding, &mut self.effects);
        }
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
            session.check_room_for_note()?;
            along.records.extend(session.note_record(key, &Bytes::new()));
        }
        let is_stored = self.submit(outgoing, along, ticket)? == Published::Stored;
        if let (Some(key), Some(session)) = (note, &mut self.session) {
            session.notes.insert(key, Bytes::new());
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

    /// Adds to a consumer's queue the retained message of each topic that `topics` names or matches.
    /// They pass the queue's limits. Returns the bytes of credit that they take.
    pub fn give_retained(&mut self, consumer: ConsumerId, topics: &str) -> u64 {
        let Some(Attachment::One { queue, .. }) = self.consumers.get(&consumer) else { return 0 };
        let given_bytes = self.broker.give_retained(topics, queue, &mut self.effects);
        self.run_effects();
        given_bytes
    }

    pub(super) fn close_session(&mut self) {
        if let Some(session) = self.session.take() {
            self.broker.close_session(session, &mut self.effects);
            self.run_effects();
        }
    }
}
