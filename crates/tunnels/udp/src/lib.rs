//! OpenWire over UDP. Internal: its API may change in any release.
//!
//! Each end of a connection is presented as a stream of ordinary OpenWire frames, handshake
//! included. `link` turns that stream into datagrams and back, and touches no socket or clock.

mod datagram;
mod dial;
mod driver;
mod ending;
mod link;
mod listener;
mod settings;
mod socket;
#[cfg(test)]
mod tests;

pub use dial::dial;
pub use listener::UdpListener;
pub use settings::UdpSettings;
