//! When to send a keep-alive, and when to give up on a silent peer.

use std::time::{Duration, Instant};

use super::Fault;
use crate::codec::Agreement;

/// Longer periods are as good as none, and this keeps their sums in range.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub(super) struct Liveness {
    period: Duration,
    /// May lie ahead, during the initial delay.
    heard_at: Instant,
    spoke_at: Instant,
}

impl Liveness {
    pub fn start(agreement: &Agreement, now: Instant) -> Option<Self> {
        let period = duration(agreement.max_inactivity_ms);
        let heard_at = now + duration(agreement.inactivity_initial_delay_ms);
        (!period.is_zero()).then_some(Self { period, heard_at, spoke_at: now })
    }

    pub fn heard(&mut self, now: Instant) {
        self.heard_at = self.heard_at.max(now);
    }

    pub fn spoke(&mut self, now: Instant) {
        self.spoke_at = now;
    }

    /// Returns whether a keep-alive is due.
    pub fn check(&self, now: Instant) -> Result<bool, Fault> {
        if now >= self.heard_at + self.period {
            return Err(Fault::Inactive(self.period.as_millis() as u64));
        }
        Ok(now >= self.keep_alive_at())
    }

    pub fn deadline(&self) -> Instant {
        self.keep_alive_at().min(self.heard_at + self.period)
    }

    fn keep_alive_at(&self) -> Instant {
        self.spoke_at + self.period / 3
    }
}

/// A span from the wire that can safely be added to an instant.
pub(super) fn duration(ms: u64) -> Duration {
    Duration::from_millis(ms).min(LONGEST)
}
