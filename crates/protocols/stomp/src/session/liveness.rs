//! Heart-beats, and how long a peer may be silent (STOMP 1.2, "Heart-beating").

use std::time::{Duration, Instant};

use super::fault::Fault;
use crate::{HeartBeat, StompSettings};

const MIN_PERIOD_MS: u32 = 100;

pub(super) struct Liveness {
    silence_limit: Option<Duration>,
    beat_after: Option<Duration>,
    pub heard_at: Instant,
    pub spoke_at: Instant,
}

impl Liveness {
    /// With the `heart-beat` header of the answer.
    pub fn agree(client: HeartBeat, settings: &StompSettings, now: Instant) -> (Self, String) {
        let period_ms = |asked_ms: u32| {
            (asked_ms > 0 && settings.has_heart_beats).then_some(asked_ms.max(MIN_PERIOD_MS))
        };
        let (theirs, ours) = (period_ms(client.sends_every_ms), period_ms(client.wants_every_ms));
        let with_grace = |period_ms: u32| {
            let limit =
                Duration::from_micros(u64::from(period_ms) * u64::from(settings.grace_permille));
            limit.max(settings.min_silence).min(settings.max_silence.unwrap_or(Duration::MAX))
        };
        let liveness = Self {
            silence_limit: theirs.map(with_grace).or(settings.idle_limit),
            // Early, since a client may allow no grace.
            beat_after: ours.map(|period_ms| Duration::from_millis(period_ms.into()) * 3 / 4),
            heard_at: now,
            spoke_at: now,
        };
        (liveness, format!("{},{}", ours.unwrap_or(0), theirs.unwrap_or(0)))
    }

    pub fn deadline(&self) -> Option<Instant> {
        let silent_at = self.silence_limit.map(|limit| self.heard_at + limit);
        silent_at.into_iter().chain(self.beat_after.map(|after| self.spoke_at + after)).min()
    }

    /// Returns whether a heart-beat is due.
    pub fn check(&self, now: Instant) -> Result<bool, Fault> {
        match self.silence_limit {
            Some(limit) if now >= self.heard_at + limit => Err(Fault::Silent(limit)),
            _ => Ok(self.beat_after.is_some_and(|after| now >= self.spoke_at + after)),
        }
    }
}
