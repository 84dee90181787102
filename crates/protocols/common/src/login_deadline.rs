//! How long a connection may stay without logging in, for a protocol that sets no limit itself.

use std::time::{Duration, Instant};

use ferrymq_broker::Broker;

/// Java's clients log in only when a connection is first used, so it is generous.
const LIMIT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
#[error("it has not logged in within its time; check its credentials, and use it once it is made")]
pub struct NoLogin;

#[derive(Debug, Clone, Copy, Default)]
pub struct LoginDeadline(pub Option<Instant>);

impl LoginDeadline {
    /// There is none on a broker without users.
    pub fn start(broker: &Broker, now: Instant) -> Self {
        Self(broker.requires_login().then(|| now + LIMIT))
    }

    pub fn check(self, now: Instant) -> Result<(), NoLogin> {
        if self.0.is_some_and(|deadline| deadline <= now) { Err(NoLogin) } else { Ok(()) }
    }
}
