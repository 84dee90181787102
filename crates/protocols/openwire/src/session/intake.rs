//! A large frame is read on only once the broker has set memory aside for it. Others may be
//! waiting for that memory, so declaring a length claims none, and stalling forfeits it.

use std::time::{Duration, Instant};

use ferrymq_broker::{Charge, Client};

use super::Fault;

const LARGE_FRAME_BYTES: usize = 1 << 20;
/// A large frame must grow by a step in each period.
const STEP_BYTES: usize = 256 << 10;
const STEP_PERIOD: Duration = Duration::from_secs(30);

/// How far a large frame has come, and when it must have come a step further.
pub(super) struct Progress {
    arrived_bytes: usize,
    pub deadline: Instant,
}

impl Progress {
    pub fn new(arrived_bytes: usize, now: Instant) -> Self {
        Self { arrived_bytes, deadline: now + STEP_PERIOD }
    }

    pub fn note(&mut self, arrived_bytes: usize, now: Instant) {
        if arrived_bytes >= self.arrived_bytes + STEP_BYTES {
            *self = Self::new(arrived_bytes, now);
        }
    }

    pub fn check(&self, now: Instant) -> Result<(), Fault> {
        if now >= self.deadline {
            return Err(Fault::Stalled { step_bytes: STEP_BYTES, period: STEP_PERIOD });
        }
        Ok(())
    }
}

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
        buffered_bytes.min(length as usize) > LARGE_FRAME_BYTES && self.is_idle()
    }

    pub fn note_frame(
        &mut self,
        length: u32,
        buffered_bytes: usize,
        now: Instant,
        client: &Client,
    ) {
        if self.is_due(length, buffered_bytes) {
            let progress = Progress::new(buffered_bytes, now);
            let charge = client.reserve_intake(length.into());
            *self = charge.map_or(Self::Awaited, |charge| Self::Reserved { charge, progress });
        } else if let Self::Reserved { progress, .. } = self {
            progress.note(buffered_bytes, now);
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
            Self::Reserved { progress, .. } => Some(progress.deadline),
            _ => None,
        }
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Fault> {
        match self {
            Self::Reserved { progress, .. } => progress.check(now),
            _ => Ok(()),
        }
    }
}
