//! Listening, dialling, I/O threads and the one connection loop. Internal: its API may change in any
//! release.
//!
//! A protocol plugs in as a [`Session`]. This crate moves its bytes and keeps its time, and
//! knows nothing of what frames mean.

mod boxed;
mod buffers;
mod connection;
mod detecting;
mod entrance;
mod listener;
mod output;
mod pacing;
mod peer;
mod session;
mod settings;
mod stream;
mod tcp;
mod workers;

pub use boxed::AnySession;
pub use detecting::Detecting;
pub use entrance::{Entrance, Seat, Service, secure};
pub use listener::{ListenError, Listener, local_address};
pub use output::Output;
pub use peer::{Allowance, LoginState, Peer, Visitor};
pub use session::{Now, Received, Session, Status};
pub use settings::{ListenerSettings, SocketSettings};
pub use stream::{BoxStream, Stream, Tap, limit_writes, pipe, tap};
pub use tcp::{dial, resolve, secure_dialled};
pub use workers::Workers;
