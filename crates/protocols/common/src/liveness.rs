//! How long a peer may be silent, and when it needs a sign of life.

use std::time::{Duration, Instant};

#[derive(Debug, Clone, Copy)]
pub struct Liveness {
    pub silence_limit: Option<Duration>,
    pub beat_after: Option<Duration>,
    pub heard_at: Instant,
    pub spoke_at: Instant,
}

impl Liveness {
    pub fn new(
        silence_limit: Option<Duration>,
        beat_after: Option<Duration>,
        now: Instant,
    ) -> Self {
        Self { silence_limit, beat_after, heard_at: now, spoke_at: now }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let silent_at = self.silence_limit.map(|limit| self.heard_at + limit);
        silent_at.into_iter().chain(self.beat_after.map(|after| self.spoke_at + after)).min()
    }

    /// The limit, if the peer has been silent for that long.
    pub fn passed_limit(&self, now: Instant) -> Option<Duration> {
        self.silence_limit.filter(|limit| now >= self.heard_at + *limit)
    }

    pub fn is_beat_due(&self, now: Instant) -> bool {
        self.beat_after.is_some_and(|after| now >= self.spoke_at + after)
    }
}
