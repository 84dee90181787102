//! Heart-beats, and how long a peer may be silent (STOMP 1.2, "Heart-beating").

use std::time::{Duration, Instant};

use ferrymq_protocol::Liveness;

use crate::{HeartBeat, StompSettings};

const MIN_PERIOD_MS: u32 = 100;

/// With the `heart-beat` header of the answer.
pub(super) fn agree(
    client: HeartBeat,
    settings: &StompSettings,
    now: Instant,
) -> (Liveness, String) {
    let period_ms = |asked_ms: u32| {
        (asked_ms > 0 && settings.has_heart_beats).then_some(asked_ms.max(MIN_PERIOD_MS))
    };
    let (theirs, ours) = (period_ms(client.sends_every_ms), period_ms(client.wants_every_ms));
    let with_grace = |period_ms: u32| {
        let limit =
            Duration::from_micros(u64::from(period_ms) * u64::from(settings.grace_permille));
        limit.max(settings.min_silence).min(settings.max_silence.unwrap_or(Duration::MAX))
    };
    // Early, since a client may allow no grace.
    let beat_after = ours.map(|period_ms| Duration::from_millis(period_ms.into()) * 3 / 4);
    let liveness = Liveness::new(theirs.map(with_grace).or(settings.idle_limit), beat_after, now);
    (liveness, format!("{},{}", ours.unwrap_or(0), theirs.unwrap_or(0)))
}
