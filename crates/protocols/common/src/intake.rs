//! A large body leaves the input as it arrives: for the store, or if that has no disk, for memory
//! that the broker has set aside. Others may wait for either, so stalling forfeits it.

use std::time::{Duration, Instant};

use bytes::Bytes;
use ferrymq_broker::{BrokerError, Charge, Client, Upload};
use ferrymq_message::BlobRef;

/// A body above this size is taken in piece by piece.
pub const LARGE_BODY_BYTES: usize = 1 << 20;
const STEP_BYTES: u64 = 256 << 10;
const STEP_PERIOD: Duration = Duration::from_secs(30);

/// The outcome of what was asked is unknown. Close the connection, and answer nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{}", BrokerError::Halted)]
pub struct Halted;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "a large frame grew by less than {STEP_BYTES} bytes in {} s; check the network",
    STEP_PERIOD.as_secs()
)]
pub struct Stalled;

/// How far something large must have come, and by when.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    goal_bytes: u64,
    deadline: Instant,
}

impl Progress {
    pub fn new(arrived_bytes: u64, now: Instant) -> Self {
        Self { goal_bytes: arrived_bytes + STEP_BYTES, deadline: now + STEP_PERIOD }
    }

    pub fn note(&mut self, arrived_bytes: u64, now: Instant) {
        if arrived_bytes >= self.goal_bytes {
            *self = Self::new(arrived_bytes, now);
        }
    }

    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    pub fn check(&self, now: Instant) -> Result<(), Stalled> {
        if now < self.deadline { Ok(()) } else { Err(Stalled) }
    }
}

pub enum LargeBody {
    /// Keep the charge until the broker has taken the message.
    Held(Bytes, Option<Charge>),
    Stored(BlobRef),
}

enum Sink {
    Store(Upload),
    Memory {
        body: Vec<u8>,
        most_bytes: u64,
        charge: Option<Charge>,
    },
    /// The body is skipped, to answer its frame and get to the next.
    Refused(BrokerError),
}

pub struct Intake {
    sink: Sink,
    passed_bytes: u64,
    /// `None` while it waits for the broker, which does not count against the peer.
    progress: Option<Progress>,
}

impl Intake {
    /// `most_bytes` is the body's length, or its limit if that is not known.
    pub fn new(client: &Client, most_bytes: u64, now: Instant) -> Self {
        let in_memory = Sink::Memory { body: Vec::new(), most_bytes, charge: None };
        let sink = client.begin_upload().map_or(in_memory, Sink::Store);
        Self { sink, passed_bytes: 0, progress: Some(Progress::new(0, now)) }
    }

    /// Returns how many of the bytes it has taken. If that is not all, stop reading the
    /// connection until [`Notice::Room`](ferrymq_broker::Notice::Room).
    pub fn offer(
        &mut self,
        bytes: &[u8],
        client: &mut Client,
        now: Instant,
    ) -> Result<usize, Halted> {
        let taken = self.sink.take(bytes, client)?;
        self.passed_bytes += taken as u64;
        match &mut self.progress {
            progress if taken < bytes.len() => *progress = None,
            Some(progress) => progress.note(self.passed_bytes, now),
            None => self.resume(now),
        }
        Ok(taken)
    }

    pub fn passed_bytes(&self) -> u64 {
        self.passed_bytes
    }

    pub fn awaits_room(&self) -> bool {
        self.progress.is_none()
    }

    /// There may be room again.
    pub fn resume(&mut self, now: Instant) {
        self.progress.get_or_insert(Progress::new(self.passed_bytes, now));
    }

    /// The broker itself has kept the peer from sending.
    pub fn excuse(&mut self, now: Instant) {
        self.progress = self.progress.map(|_| Progress::new(self.passed_bytes, now));
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.progress.as_ref().map(Progress::deadline)
    }

    pub fn check_progress(&self, now: Instant) -> Result<(), Stalled> {
        self.progress.map_or(Ok(()), |progress| progress.check(now))
    }

    pub fn finish(self) -> Result<LargeBody, BrokerError> {
        match self.sink {
            Sink::Store(upload) => upload.finish().map(LargeBody::Stored),
            Sink::Memory { body, charge, .. } => {
                Ok(LargeBody::Held(body.into_boxed_slice().into(), charge))
            }
            Sink::Refused(refusal) => Err(refusal),
        }
    }
}

impl Sink {
    fn take(&mut self, bytes: &[u8], client: &mut Client) -> Result<usize, Halted> {
        match self {
            Self::Store(upload) => match client.upload(upload, bytes) {
                Ok(taken) => return Ok(taken),
                Err(BrokerError::Halted) => return Err(Halted),
                Err(refusal) => *self = Self::Refused(refusal),
            },
            Self::Memory { body, most_bytes, charge } => {
                *charge = charge.take().or_else(|| client.reserve_intake(*most_bytes));
                if charge.is_none() {
                    return Ok(0);
                }
                body.extend_from_slice(bytes);
            }
            Self::Refused(_) => {}
        }
        Ok(bytes.len())
    }
}
