//! STOMP 1.0, 1.1 and 1.2. Internal: its API may change in any release.
//!
//! The session does no I/O and only translates: frames to the broker's requests, and its notices
//! to frames. `docs/stomp.md` describes the headers and the stored form.

mod codec;
mod conversion;
mod editing;
mod envelope;
mod format;
mod maps;
mod session;
mod settings;
mod trace;

pub use envelope::FORMAT;
pub use format::StompFormat;
pub use session::Endpoint;
pub use settings::{HeartBeat, StompSettings};
