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

use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
pub use dial::dial;
use ferrymq_openwire::WireSettings;
use ferrymq_uri::Side;
pub use listener::UdpListener;
pub use settings::UdpSettings;

/// For the fuzz target: a listener's link takes each datagram after its delay. Returns whether it
/// would still be open.
pub fn receive_all<'a>(mut datagrams: impl Iterator<Item = (Duration, &'a [u8])>) -> bool {
    let (mut now, wire) = (Instant::now(), WireSettings::default());
    let mut link = link::Link::new(Side::Listening, &UdpSettings::default(), &wire, now);
    datagrams.all(|(delay, datagram)| {
        now += delay;
        link.receive(now, &Bytes::copy_from_slice(datagram)).is_ok()
            && link.advance(now, &mut BytesMut::new()).is_ok()
    })
}
