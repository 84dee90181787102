//! AMQP 1.0. Internal: its API may change in any release.
//!
//! The session does no I/O and only translates: frames to the broker's requests, and its notices
//! to frames. Section numbers are those of the OASIS standard. `docs/amqp.md` has the behaviour.

mod address;
mod codec;
mod conversion;
mod envelope;
mod format;
mod restamping;
mod sections;
mod session;
mod settings;

pub use envelope::FORMAT;
pub use format::AmqpFormat;
pub use session::{DialledLink, Dialling, Direction, Endpoint, Login};
pub use settings::{AmqpSettings, Mechanism, Undeliverable};
