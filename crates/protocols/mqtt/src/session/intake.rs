//! A large packet is read on only once the broker has set memory aside for it. Others may be
//! waiting for that memory, so declaring a length claims none, and stalling forfeits it.

use std::time::{Duration, Instant};

use ferrymq_broker::{Charge, Client};

use crate::fault::{Fault, Reason};

const LARGE_PACKET_BYTES: usize = 1 << 20;
/// A large packet must grow by a step in each period.
const STEP_BYTES: usize = 256 << 10;
const STEP_PERIOD: Duration = Duration::from_secs(30);

/// Concerns the packet at the head of the input.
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
    pub fn note_partial(
        &mut self,
        packet_bytes: usize,
        buffered_bytes: usize,
        now: Instant,
        client: &Client,
    ) {
        let (arrived_bytes, deadline) = (buffered_bytes, now + STEP_PERIOD);
        let reserved = |charge| Self::Reserved { charge, arrived_bytes, deadline };
        *self = match std::mem::take(self) {
            Self::NotNeeded if buffered_bytes > LARGE_PACKET_BYTES => {
                client.reserve_intake(packet_bytes as u64).map_or(Self::Awaited, reserved)
            }
            Self::Reserved { charge, arrived_bytes: before, .. }
                if arrived_bytes >= before + STEP_BYTES =>
            {
                reserved(charge)
            }
            unchanged => unchanged,
        }
    }

    pub fn note_room(&mut self) {
        if self.is_awaited() {
            *self = Self::NotNeeded;
        }
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self, Self::Awaited)
    }

    pub fn take_charge(&mut self) -> Option<Charge> {
        if let Self::Reserved { charge, .. } = std::mem::take(self) { Some(charge) } else { None }
    }

    pub fn deadline(&self) -> Option<Instant> {
        if let Self::Reserved { deadline, .. } = self { Some(*deadline) } else { None }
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
