//! A large frame is read on only once the broker has set memory aside for it. Others may be
//! waiting for that memory, so declaring a length claims none, and stalling forfeits it.

use std::time::{Duration, Instant};

use ferrymq_broker::{Charge, Client};

use super::Fault;

const LARGE_FRAME_BYTES: usize = 1 << 20;
/// A large frame must grow by a step in each period.
const STEP_BYTES: usize = 256 << 10;
const STEP_PERIOD: Duration = Duration::from_secs(30);

/// Concerns the frame at the head of the input.
#[derive(Default)]
pub(super) enum Intake {
    #[default]
    NotNeeded,
    Awaited,
    Reserved {
        charge: Charge,
        arrived_bytes: usize,
        deadline: Instant,
    },
}

impl Intake {
    pub fn note_frame(
        &mut self,
        length: u32,
        buffered_bytes: usize,
        now: Instant,
        client: &Client,
    ) {
        let reserved = |charge| Self::Reserved {
            charge,
            arrived_bytes: buffered_bytes,
            deadline: now + STEP_PERIOD,
        };
        match self {
            Self::NotNeeded if buffered_bytes.min(length as usize) > LARGE_FRAME_BYTES => {
                *self = client.reserve_intake(length.into()).map_or(Self::Awaited, reserved);
            }
            Self::Reserved { arrived_bytes, deadline, .. }
                if buffered_bytes >= *arrived_bytes + STEP_BYTES =>
            {
                (*arrived_bytes, *deadline) = (buffered_bytes, now + STEP_PERIOD);
            }
            _ => {}
        }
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
            Self::Reserved { deadline, .. } => Some(*deadline),
            _ => None,
        }
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Fault> {
        if self.deadline().is_some_and(|deadline| now >= deadline) {
            return Err(Fault::Stalled { step_bytes: STEP_BYTES, period: STEP_PERIOD });
        }
        Ok(())
    }
}
