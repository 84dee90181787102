//! A large packet is streamed to the store, or read on only once the broker has set memory aside
//! for it. Others may be waiting for that room, so declaring a length claims none, and stalling
//! forfeits it.

use std::time::Instant;

use ferrymq_broker::{Charge, Client};
use ferrymq_protocol::{LARGE_BODY_BYTES, Progress, Stalled};

use super::uploading::Uploading;

/// Concerns the packet at the head of the input.
#[derive(Default)]
pub(super) enum Intake {
    #[default]
    NotNeeded,
    Awaited,
    Reserved {
        charge: Charge,
        progress: Progress,
    },
    Uploading(Box<Uploading>),
}

impl Intake {
    /// Whether the packet has just turned out to be large.
    pub fn is_due(&self, buffered_bytes: usize) -> bool {
        matches!(self, Self::NotNeeded) && buffered_bytes > LARGE_BODY_BYTES
    }

    pub fn note_partial(
        &mut self,
        packet_bytes: usize,
        buffered_bytes: usize,
        now: Instant,
        client: &Client,
    ) {
        if self.is_due(buffered_bytes) {
            let progress = Progress::new(buffered_bytes as u64, now);
            let reserved = |charge| Self::Reserved { charge, progress };
            *self = client.reserve_intake(packet_bytes as u64).map_or(Self::Awaited, reserved);
        } else if let Self::Reserved { progress, .. } = self {
            progress.note(buffered_bytes as u64, now);
        }
    }

    pub fn note_room(&mut self, now: Instant) {
        match self {
            Self::Awaited => *self = Self::NotNeeded,
            Self::Uploading(it) => it.payload.resume(now),
            _ => {}
        }
    }

    pub fn is_awaited(&self) -> bool {
        !matches!(self, Self::NotNeeded) && self.deadline().is_none()
    }

    pub fn take_charge(&mut self) -> Option<Charge> {
        if let Self::Reserved { charge, .. } = std::mem::take(self) { Some(charge) } else { None }
    }

    pub fn deadline(&self) -> Option<Instant> {
        match self {
            Self::Reserved { progress, .. } => Some(progress.deadline()),
            Self::Uploading(it) => it.payload.deadline(),
            Self::NotNeeded | Self::Awaited => None,
        }
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Stalled> {
        if self.deadline().is_none_or(|deadline| now < deadline) { Ok(()) } else { Err(Stalled) }
    }
}
