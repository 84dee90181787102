//! Bounds on what a misbehaving peer can cost: unread answers, and lines in the log.

use std::fmt::Display;
use std::time::{Duration, Instant};

use ferrymq_transport::Peer;

const MAX_UNREAD_BYTES: usize = 16 << 20;
const LOG_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it keeps sending, and has left {MAX_UNREAD_BYTES} bytes of answers unread; read them")]
pub struct NotReading;

/// Credit bounds deliveries, and this the rest. Pausing the input instead could deadlock a client
/// whose reading thread also writes.
#[derive(Debug, Default)]
pub struct UnreadAnswers {
    /// Since the output was last seen to move.
    pub size_bytes: usize,
}

impl UnreadAnswers {
    #[inline]
    pub fn check(&mut self, is_backed_up: bool) -> Result<(), NotReading> {
        if !is_backed_up {
            self.size_bytes = 0;
        }
        if self.size_bytes > MAX_UNREAD_BYTES { Err(NotReading) } else { Ok(()) }
    }
}

/// The client hears of every refusal; the log needs only a sample.
#[derive(Debug, Default)]
pub struct RefusalLog {
    logged_at: Option<Instant>,
}

impl RefusalLog {
    pub fn note(&mut self, peer: Peer, refusal: &dyn Display, now: Instant) {
        if self.logged_at.is_none_or(|logged_at| now >= logged_at + LOG_INTERVAL) {
            self.logged_at = Some(now);
            tracing::warn!("refused a request from {peer}: {refusal}");
        }
    }
}
