//! What a protocol gives the connection loop.

use std::fmt::Display;
use std::io;
use std::task::Waker;
use std::time::{Instant, SystemTime};

use bytes::BytesMut;

use crate::Output;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Now {
    /// For time-outs.
    pub instant: Instant,
    /// For stamping messages.
    pub unix_ms: u64,
}

impl Now {
    pub fn read() -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let unix_ms = since_epoch.as_secs() * 1000 + u64::from(since_epoch.subsec_millis());
        Self { instant: Instant::now(), unix_ms }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Reading,
    /// Takes no input for now, which pushes back on the peer through TCP.
    Paused,
    /// The connection closes once its output is written.
    Finished,
}

/// What one call of [`Session::receive`] found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Received {
    pub frames: u32,
    /// Whether the peer may be standing still until one of them is answered.
    pub is_answer_awaited: bool,
}

/// One connection's protocol. It owns no socket, reads no clock and never blocks.
pub trait Session: Send + 'static {
    /// Why the connection ended badly. It completes "closed the connection from <peer>: ".
    type Fault: Display;

    /// Consumes whole frames and leaves a partial one in `input`.
    fn receive(
        &mut self,
        now: Now,
        input: &mut BytesMut,
        output: &mut Output,
    ) -> Result<Received, Self::Fault>;

    /// Nothing more will arrive. Returns what is wrong with that, if anything.
    fn end_input(&mut self, unread: &[u8], cause: Option<io::Error>) -> Option<Self::Fault>;

    /// Handles completions, deliveries and time-outs. It is called first of all, after input,
    /// when `waker` is woken, at the deadline, and when the output stops being backed up.
    fn advance(&mut self, now: Now, waker: &Waker, output: &mut Output) -> Result<(), Self::Fault>;

    fn status(&self) -> Status;

    fn deadline(&self) -> Option<Instant>;

    /// Whether the session has work that is cheaper when several connections share it.
    fn needs_flush(&self) -> bool;

    /// Does that work. The thread's other ready connections have had their turn by now.
    fn flush(&mut self);
}
