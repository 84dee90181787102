//! AMQP 1.0. Internal: its API may change in any release.
//!
//! The session does no I/O and only translates: frames to the broker's requests, and its notices
//! to frames. Section numbers are those of the OASIS standard. `docs/amqp.md` has the behaviour.

#[cfg(feature = "session")]
mod address;
pub mod codec;
#[cfg(feature = "session")]
mod conversion;
#[cfg(feature = "session")]
mod envelope;
#[cfg(feature = "session")]
mod format;
#[cfg(feature = "session")]
mod restamping;
#[cfg(feature = "session")]
mod sections;
#[cfg(feature = "session")]
mod session;
#[cfg(feature = "session")]
mod settings;

#[cfg(feature = "session")]
pub use envelope::FORMAT;
#[cfg(feature = "session")]
pub use format::AmqpFormat;
#[cfg(feature = "session")]
pub use session::{DialledLink, Dialling, Direction, Endpoint, Login};
#[cfg(feature = "session")]
pub use settings::{AmqpSettings, Mechanism, Undeliverable};

/// 63 KB of nested lists, five bytes that claim 4 GB, and 4 KB of arrays of nulls.
#[cfg(test)]
fn hostile_values() -> [Vec<u8>; 3] {
    let list = |count: u32, content: &[u8]| {
        [&[0xd0][..], &(content.len() as u32 + 4).to_be_bytes(), &count.to_be_bytes(), content]
            .concat()
    };
    let nested = (0..7000).fold(vec![0x45], |inner, _| list(1, &inner));
    [nested, b"\xb0\xff\xff\xff\xff".into(), list(1000, &b"\xe0\x02\xff\x40".repeat(1000))]
}
