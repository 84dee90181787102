//! What the sessions of all protocols have in common. Internal: its API may change in any release.
//!
//! These are parts for a session to hold. None of them knows a wire format or does I/O.

mod admission;
mod intake;
mod liveness;
mod outbox;
mod parking;
mod peer_watch;
mod prefixes;
mod socket_window;
#[cfg(test)]
mod tests;

pub use admission::{LoginDeadline, NoLogin, admit};
pub use intake::{Halted, Intake, LARGE_BODY_BYTES, LargeBody, Progress, Stalled};
pub use liveness::Liveness;
pub use outbox::Outbox;
pub use parking::{Verdict, Waiting, judge, without_room};
pub use peer_watch::{NotReading, RefusalLog, UnreadAnswers};
pub use prefixes::Prefixes;
pub use socket_window::SocketWindow;
