//! The limits on one connection, and its share of its user's.

use std::sync::Arc;
use std::time::Duration;

use super::Client;
use crate::{BrokerError, ConnectionLimits, Quota};

/// What a connection that has logged in takes of its user's limits.
pub(super) struct Seat {
    user: Arc<str>,
    /// At least one.
    sessions: u32,
}

pub(super) fn check_room(held: usize, limit: u32, things: &'static str) -> Result<(), BrokerError> {
    let limit = limit as usize;
    if held < limit { Ok(()) } else { Err(BrokerError::TooMany { things, limit }) }
}

impl Client {
    pub fn set_limits(&mut self, limits: ConnectionLimits) {
        self.limits = limits;
    }

    /// `None` on a broker without users.
    pub fn login_time_limit(&self) -> Option<Duration> {
        let broker = &self.broker;
        broker.requires_login().then(|| Duration::from_millis(broker.settings().login_timeout_ms))
    }

    /// Those of the listener do not bind what the broker does for the connection.
    pub(super) fn limits(&self) -> ConnectionLimits {
        if self.guard.is_trusted { ConnectionLimits::default() } else { self.limits }
    }

    pub(super) fn take_seat(&mut self, user: &str) -> Result<(), BrokerError> {
        if self.seat.as_ref().is_some_and(|it| *it.user == *user) {
            return Ok(());
        }
        let user = Arc::from(user);
        self.broker.take_quotas(&user, &[Quota::Connections, Quota::Sessions])?;
        self.leave_seat();
        self.seat = Some(Seat { user, sessions: 1 });
        Ok(())
    }

    pub(super) fn leave_seat(&mut self) {
        if let Some(Seat { user, sessions }) = self.seat.take() {
            let mut ledger = self.broker.security.ledger.lock();
            ledger.remove(&user, Quota::Sessions, sessions);
            ledger.remove(&user, Quota::Connections, 1);
        }
    }

    /// For a connection that is to have `count` sessions, which is at most one more than before.
    pub(super) fn count_sessions(&mut self, count: usize) -> Result<(), BrokerError> {
        let Some(seat) = &mut self.seat else { return Ok(()) };
        let count = count.max(1) as u32;
        if count > seat.sessions {
            self.broker.take_quotas(&seat.user, &[Quota::Sessions])?;
        } else {
            self.broker.security.ledger.lock().remove(
                &seat.user,
                Quota::Sessions,
                seat.sessions - count,
            );
        }
        seat.sessions = count;
        Ok(())
    }
}
