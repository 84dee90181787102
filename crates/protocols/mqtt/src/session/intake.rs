//! A large packet is streamed to the store, or read on only once the broker has set memory aside
//! for it. Others may be waiting for that room, so declaring a length claims none, and stalling
//! forfeits it.

use std::time::{Duration, Instant};

use ferrymq_broker::{Charge, Client};

use super::uploading::Uploading;
use crate::fault::{Fault, Reason};

const LARGE_PACKET_BYTES: usize = 1 << 20;
/// A large packet must grow by a step in each period.
const STEP_BYTES: usize = 256 << 10;
const STEP_PERIOD: Duration = Duration::from_secs(30);

pub(super) struct Progress {
    /// Of the present step.
    arrived_bytes: usize,
    deadline: Instant,
}

impl Progress {
    fn new(now: Instant) -> Self {
        Self { arrived_bytes: 0, deadline: now + STEP_PERIOD }
    }

    pub fn add(&mut self, bytes: usize, now: Instant) {
        self.arrived_bytes += bytes;
        if self.arrived_bytes >= STEP_BYTES {
            *self = Self::new(now);
        }
    }
}

/// Concerns the packet at the head of the input.
#[derive(Default)]
pub(super) enum Intake {
    #[default]
    NotNeeded,
    Awaited,
    Reserved {
        charge: Charge,
        buffered_bytes: usize,
        progress: Progress,
    },
    Uploading(Box<Uploading>),
}

impl Intake {
    /// Whether the packet has just turned out to be large.
    pub fn is_due(&self, buffered_bytes: usize) -> bool {
        matches!(self, Self::NotNeeded) && buffered_bytes > LARGE_PACKET_BYTES
    }

    pub fn note_partial(
        &mut self,
        packet_bytes: usize,
        buffered_bytes: usize,
        now: Instant,
        client: &Client,
    ) {
        if self.is_due(buffered_bytes) {
            let reserved =
                |charge| Self::Reserved { charge, buffered_bytes, progress: Progress::new(now) };
            *self = client.reserve_intake(packet_bytes as u64).map_or(Self::Awaited, reserved);
        } else if let Self::Reserved { buffered_bytes: before, progress, .. } = self {
            progress.add(buffered_bytes - std::mem::replace(before, buffered_bytes), now);
        }
    }

    pub fn note_room(&mut self, now: Instant) {
        match self {
            Self::Awaited => *self = Self::NotNeeded,
            Self::Uploading(it) => _ = it.progress.get_or_insert(Progress::new(now)),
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
            Self::Reserved { progress, .. } => Some(progress.deadline),
            Self::Uploading(it) => Some(it.progress.as_ref()?.deadline),
            Self::NotNeeded | Self::Awaited => None,
        }
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Fault> {
        if self.deadline().is_none_or(|deadline| now < deadline) {
            return Ok(());
        }
        let cause = format_args!(
            "a large MQTT packet grew by less than {STEP_BYTES} bytes in {STEP_PERIOD:?}; check \
             the client and the network"
        );
        Err(Fault::new(Reason::QuotaExceeded, cause))
    }
}
