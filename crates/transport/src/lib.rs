//! Listeners, I/O threads and the one connection loop. Internal: its API may change in any
//! release.
//!
//! A protocol plugs in as a [`Session`]. This crate moves its bytes and keeps its time, and
//! knows nothing of what frames mean.

mod buffers;
mod connection;
mod listener;
mod output;
mod pacing;
mod session;
mod settings;
mod workers;

pub use listener::{ListenError, Listener};
pub use output::Output;
pub use session::{Now, Received, Session, Status};
pub use settings::ListenerSettings;
pub use workers::Workers;
