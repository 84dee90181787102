//! The sessions within a connection, which the broker only lists and counts.

use std::sync::atomic::Ordering::Relaxed;

use super::Client;
use crate::BrokerError;

const MAX_SESSIONS: usize = 100_000;

impl Client {
    /// `number` is the one in [`ConsumerOptions::session`](super::ConsumerOptions::session).
    pub fn list_session(&mut self, number: i64) -> Result<(), BrokerError> {
        self.ask_for_session(number)?;
        self.enter_session(number).inspect_err(|_| self.tell_session_closed(number))
    }

    fn enter_session(&mut self, number: i64) -> Result<(), BrokerError> {
        let roster = &self.broker.roster;
        let mut all = roster.sessions.lock();
        let own = all.entry(self.facts.number).or_default();
        if own.len() >= MAX_SESSIONS {
            return Err(BrokerError::TooMany { things: "sessions", limit: MAX_SESSIONS });
        }
        roster.total_sessions.fetch_add(own.insert(number).into(), Relaxed);
        Ok(())
    }

    pub fn unlist_session(&mut self, number: i64) {
        if let Some(own) = self.broker.roster.sessions.lock().get_mut(&self.facts.number) {
            own.remove(&number);
        }
        self.tell_session_closed(number);
    }

    pub(super) fn unlist_sessions(&mut self) {
        self.broker.roster.sessions.lock().remove(&self.facts.number);
    }
}
