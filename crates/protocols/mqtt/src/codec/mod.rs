//! Packets from a client, checked and borrowed from the read buffer, and packets to it.

mod connect;
mod packets;
pub(crate) mod properties;
mod reader;
pub(crate) mod writer;

pub(crate) use connect::{Connect, Will, read_version};
pub(crate) use packets::{Packet, Publish, SubscriptionOptions};
pub(crate) use properties::Properties;

use crate::fault::Fault;

const MAX_LENGTH_BYTES: usize = 4;
/// The greatest remaining length.
pub(crate) const MAX_PACKET_BYTES: usize = (1 << 28) - 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    V31,
    V311,
    V5,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(clippy::enum_variant_names, reason = "they are the specification's")]
pub(crate) enum Qos {
    AtMostOnce,
    AtLeastOnce,
    ExactlyOnce,
}

impl Qos {
    pub fn of(level: u8) -> Option<Self> {
        [Self::AtMostOnce, Self::AtLeastOnce, Self::ExactlyOnce].get(usize::from(level)).copied()
    }
}

/// A packet's first byte, with the flags that it must have.
pub(crate) mod kind {
    pub const CONNECT: u8 = 0x10;
    pub const CONNACK: u8 = 0x20;
    pub const PUBLISH: u8 = 0x30;
    pub const PUBACK: u8 = 0x40;
    pub const PUBREC: u8 = 0x50;
    pub const PUBREL: u8 = 0x62;
    pub const PUBCOMP: u8 = 0x70;
    pub const SUBSCRIBE: u8 = 0x82;
    pub const SUBACK: u8 = 0x90;
    pub const UNSUBSCRIBE: u8 = 0xa2;
    pub const UNSUBACK: u8 = 0xb0;
    pub const PINGREQ: u8 = 0xc0;
    pub const PINGRESP: u8 = 0xd0;
    pub const DISCONNECT: u8 = 0xe0;

    pub fn name(first_byte: u8) -> &'static str {
        let names = "RESERVED CONNECT CONNACK PUBLISH PUBACK PUBREC PUBREL PUBCOMP SUBSCRIBE \
                     SUBACK UNSUBSCRIBE UNSUBACK PINGREQ PINGRESP DISCONNECT AUTH";
        names.split(' ').nth(usize::from(first_byte >> 4)).unwrap_or_default()
    }
}

/// A packet's fixed header.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Head {
    pub first_byte: u8,
    pub head_bytes: usize,
    pub packet_bytes: usize,
    /// Its length takes more bytes than it needs, which only MQTT 5 forbids.
    is_padded: bool,
}

impl Head {
    pub fn read(input: &[u8]) -> Result<Option<Self>, Fault> {
        let Some((&first_byte, rest)) = input.split_first() else { return Ok(None) };
        Ok(read_varint(rest)?.map(|(length, count)| Self {
            first_byte,
            head_bytes: 1 + count,
            packet_bytes: 1 + count + length as usize,
            is_padded: count != writer::varint_bytes(length as usize),
        }))
    }

    /// `None` until all of the packet is there.
    pub fn body<'a>(&self, input: &'a [u8]) -> Option<&'a [u8]> {
        input.get(self.head_bytes..self.packet_bytes)
    }
}

/// With the count of its bytes, or `None` if it goes on.
fn read_varint(bytes: &[u8]) -> Result<Option<(u32, usize)>, Fault> {
    let mut value = 0;
    for (index, byte) in bytes.iter().take(MAX_LENGTH_BYTES).enumerate() {
        value |= u32::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return Ok(Some((value, index + 1)));
        }
    }
    match bytes.len() < MAX_LENGTH_BYTES {
        true => Ok(None),
        false => Err(Fault::malformed("a length has more than four bytes")),
    }
}

pub(crate) fn recognize(first_bytes: &[u8]) -> Option<bool> {
    if *first_bytes.first()? != kind::CONNECT {
        return Some(false);
    }
    let Ok(head) = Head::read(first_bytes) else { return Some(false) };
    let start = first_bytes[head?.head_bytes..].first_chunk()?;
    Some([b"\0\x04MQ", b"\0\x06MQ"].contains(&start))
}
