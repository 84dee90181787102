//! OpenWire, the protocol of ActiveMQ Classic's clients. Internal: its API may change in any
//! release.
//!
//! [`codec`] reads and writes frames for either end of a connection. The session turns them into
//! requests to the broker, and the broker's notices into frames. Neither touches a socket.

mod advice;
#[cfg(feature = "session")]
mod advisories;
pub mod codec;
pub mod conversion;
mod editing;
pub mod envelope;
mod format;
mod liveness;
mod naming;
#[cfg(feature = "session")]
mod session;
mod settings;
mod trace;

#[cfg(feature = "session")]
pub use advisories::start_advisories;
pub use format::OpenWireFormat;
pub use liveness::{Liveness, Silence};
#[cfg(feature = "session")]
pub use session::{Endpoint, Fault, OpenWireSession};
pub use settings::WireSettings;
pub use trace::Tracer;
