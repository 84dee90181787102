//! When to send a keep-alive, and when to give up on a silent peer.

use std::time::{Duration, Instant};

use crate::WireSettings;
use crate::codec::{Agreement, CommandHeader, KeepAliveInfo};

/// Longer periods are as good as none, and this keeps their sums in range.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

/// The peer has sent nothing for a whole period.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Silence {
    pub period_ms: u64,
}

pub struct Liveness {
    period: Duration,
    /// `None` if this side sends none.
    keep_alive: Option<KeepAliveInfo>,
    /// May lie ahead, during the initial delay.
    heard_at: Instant,
    spoke_at: Instant,
}

impl Liveness {
    pub fn start(agreement: &Agreement, own: &WireSettings, now: Instant) -> Option<Self> {
        let period = duration(agreement.max_inactivity_ms);
        let heard_at = now + duration(agreement.inactivity_initial_delay_ms);
        let header = CommandHeader { id: 0, response_required: own.keep_alive_needs_answer };
        let keep_alive = own.sends_keep_alives.then_some(KeepAliveInfo { header });
        (!period.is_zero()).then_some(Self { period, keep_alive, heard_at, spoke_at: now })
    }

    pub fn heard(&mut self, now: Instant) {
        self.heard_at = self.heard_at.max(now);
    }

    pub fn spoke(&mut self, now: Instant) {
        self.spoke_at = now;
    }

    /// Returns the keep-alive that is due, if one is.
    pub fn check(&self, now: Instant) -> Result<Option<KeepAliveInfo>, Silence> {
        if now >= self.heard_at + self.period {
            return Err(Silence { period_ms: self.period.as_millis() as u64 });
        }
        Ok(self.keep_alive.clone().filter(|_| now >= self.keep_alive_at()))
    }

    pub fn deadline(&self) -> Instant {
        let silent_at = self.heard_at + self.period;
        if self.keep_alive.is_some() { self.keep_alive_at().min(silent_at) } else { silent_at }
    }

    fn keep_alive_at(&self) -> Instant {
        self.spoke_at + self.period / 3
    }
}

/// A span from the wire that can safely be added to an instant.
pub(crate) fn duration(ms: u64) -> Duration {
    Duration::from_millis(ms).min(LONGEST)
}
