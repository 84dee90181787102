//! The sessions within a connection, which the broker only lists and counts.

use std::sync::atomic::Ordering::Relaxed;

use super::Client;
use super::limiting::check_room;
use crate::BrokerError;

impl Client {
    /// `number` is the one in [`ConsumerOptions::session`](super::ConsumerOptions::session).
    pub fn list_session(&mut self, number: i64) -> Result<(), BrokerError> {
        self.ask_for_session(number)?;
        self.enter_session(number).inspect_err(|_| self.tell_session_closed(number))
    }

    fn enter_session(&mut self, number: i64) -> Result<(), BrokerError> {
        if self.make_room_for_session(number)? {
            let roster = &self.broker.roster;
            roster.sessions.lock().entry(self.facts.number).or_default().insert(number);
            roster.total_sessions.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    /// For a protocol whose clients do not wait to hear that a session is refused, and use it.
    pub fn check_session(&mut self, number: i64) -> Result<(), BrokerError> {
        self.make_room_for_session(number)?;
        self.count_sessions(self.listed_sessions(number).0)
    }

    pub fn unlist_session(&mut self, number: i64) {
        if let Some(own) = self.broker.roster.sessions.lock().get_mut(&self.facts.number) {
            own.remove(&number);
        }
        self.tell_session_closed(number);
        // Fewer are never refused.
        let _ = self.count_sessions(self.listed_sessions(number).0);
    }

    pub(super) fn unlist_sessions(&mut self) {
        self.broker.roster.sessions.lock().remove(&self.facts.number);
    }

    /// Returns whether it is new.
    fn make_room_for_session(&mut self, number: i64) -> Result<bool, BrokerError> {
        let (count, is_listed) = self.listed_sessions(number);
        if !is_listed {
            check_room(count, self.limits.sessions, "sessions")?;
            self.count_sessions(count + 1).inspect_err(|cause| self.audit_denial(cause))?;
        }
        Ok(!is_listed)
    }

    /// How many it has, and whether this is one.
    fn listed_sessions(&self, number: i64) -> (usize, bool) {
        let all = self.broker.roster.sessions.lock();
        all.get(&self.facts.number).map_or((0, false), |own| (own.len(), own.contains(&number)))
    }
}
