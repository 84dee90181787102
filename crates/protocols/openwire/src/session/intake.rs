//! A large frame is read on only once the broker has set memory aside for it. Others may be
//! waiting for that memory, so declaring a length claims none, and stalling forfeits it.

use std::time::Instant;

use ferrymq_broker::{Charge, Client};
use ferrymq_protocol::{LARGE_BODY_BYTES, Progress, Stalled};

/// Concerns the frame at the head of the input.
#[derive(Default)]
pub(super) enum Intake {
    #[default]
    NotNeeded,
    Awaited,
    Reserved {
        charge: Charge,
        progress: Progress,
    },
}

impl Intake {
    /// Whether the frame has just turned out to be large.
    pub fn is_due(&self, length: u32, buffered_bytes: usize) -> bool {
        buffered_bytes.min(length as usize) > LARGE_BODY_BYTES && self.is_idle()
    }

    pub fn note_frame(
        &mut self,
        length: u32,
        buffered_bytes: usize,
        now: Instant,
        client: &Client,
    ) {
        if self.is_due(length, buffered_bytes) {
            let progress = Progress::new(buffered_bytes as u64, now);
            let charge = client.reserve_intake(length.into());
            *self = charge.map_or(Self::Awaited, |charge| Self::Reserved { charge, progress });
        } else if let Self::Reserved { progress, .. } = self {
            progress.note(buffered_bytes as u64, now);
        }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self, Self::NotNeeded)
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self, Self::Awaited)
    }

    /// Ends this frame's claim, or its wait.
    pub fn take(&mut self) -> Option<Charge> {
        match std::mem::take(self) {
            Self::Reserved { charge, .. } => Some(charge),
            _ => None,
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Reserved { progress, .. } => Some(progress.deadline()),
            _ => None,
        }
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Stalled> {
        match self {
            Self::Reserved { progress, .. } => progress.check(now),
            _ => Ok(()),
        }
    }
}
