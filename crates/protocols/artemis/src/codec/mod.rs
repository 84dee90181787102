//! Core's packets: an `i32` length that does not count itself, an `i8` kind, an `i64` channel, and
//! a body. Numbers are big-endian.

pub mod kind;
mod message;
pub mod properties;
mod queues;
mod reader;
mod request;
mod wide;
mod writer;

pub use message::{WireHeader, WireMessage};
pub use queues::{QueueOptions, QueueRequest, routing_byte, routing_type};
pub use reader::{Malformed, Reader};
pub use request::{ConsumerRequest, NO_CORRELATION, Request, SessionRequest, XaRequest};
pub use wide::Wide;
pub use writer::{Writer, head, packet};

/// What a client sends before its first packet.
pub const GREETING: &[u8] = b"ARTEMIS";
pub const HEAD_BYTES: usize = 13;

/// The versions at which something changed, with the Artemis release.
pub mod version {
    /// 2.0
    pub const OLDEST: i32 = 129;
    /// 2.7: answers have correlation ids.
    pub const CORRELATED: i32 = 130;
    /// 2.18: the topology has the broker's version.
    pub const TOPOLOGY_V4: i32 = 131;
    /// 2.21: a commit that waits has a correlation id.
    pub const CORRELATED_COMMIT: i32 = 132;
    /// 2.29: an address's answer has its routing types.
    pub const ADDRESS_ANSWER_V5: i32 = 135;
    /// 2.37
    pub const NEWEST: i32 = 136;
}

#[derive(Debug, Clone, Copy)]
pub struct Head {
    /// With the head.
    pub size_bytes: usize,
    pub kind: i8,
    pub channel: i64,
}

impl Head {
    /// `None` until all of it has arrived.
    pub fn read(input: &[u8]) -> Result<Option<Self>, Malformed> {
        let Some(bytes) = input.get(..HEAD_BYTES) else { return Ok(None) };
        let mut reader = Reader::new(bytes);
        let size_bytes = reader.length()? + size_of::<i32>();
        if size_bytes < HEAD_BYTES {
            return Err(Malformed("its length is less than that of a packet's head"));
        }
        Ok(Some(Self { size_bytes, kind: reader.i8()?, channel: reader.i64()? }))
    }
}
