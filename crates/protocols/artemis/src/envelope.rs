//! The stored form. The properties and the body are the sender's own bytes. The envelope is:
//!
//! | Bytes | |
//! |---|---|
//! | 1 | Flags: topic 1, temporary 2, the id is the sender's 4, sent as a large message 8 |
//! | 1, 1 | The body's type; the priority as it was sent |
//! | 8, 8 | When it was sent, and when it arrived, in milliseconds |
//! | 16 | Its id |
//! | The rest | Its address, in UTF-16LE |

use bytes::{BufMut, BytesMut};
use ferrymq_broker::Broker;
use ferrymq_message::{
    CorrelationHash, Destination, FormatTag, GroupHash, Header, Message, RoutingType, Target,
};

use crate::codec::properties::Raw;
use crate::codec::{Reader, Wide};

pub const FORMAT: FormatTag = FormatTag(5);
/// Between an address and one of its queues.
pub const QUEUE_SEPARATOR: &str = "::";
const FIXED_BYTES: usize = 35;

#[derive(Debug, Clone, Copy, Default)]
pub struct Envelope<'a> {
    pub is_topic: bool,
    pub is_temporary: bool,
    /// Otherwise the broker has made it, for protocols that need one.
    pub shows_id: bool,
    pub is_large: bool,
    pub body_type: i8,
    pub priority: i8,
    pub timestamp_ms: i64,
    pub arrived_ms: i64,
    pub id: u128,
    pub address: Wide<'a>,
}

impl<'a> Envelope<'a> {
    pub fn of(message: &'a Message) -> Option<Self> {
        let mut reader = Reader::new(&message.envelope);
        let [flags, body_type, priority] = reader.array().ok()?;
        Some(Self {
            is_topic: flags & 1 != 0,
            is_temporary: flags & 2 != 0,
            shows_id: flags & 4 != 0,
            is_large: flags & 8 != 0,
            body_type: body_type as i8,
            priority: priority as i8,
            timestamp_ms: reader.i64().ok()?,
            arrived_ms: reader.i64().ok()?,
            id: u128::from_be_bytes(reader.array().ok()?),
            address: Wide(reader.rest()),
        })
    }

    /// `address` is that of `target`.
    pub fn addressed(self, target: &Target, address: Wide<'a>) -> Self {
        let (is_topic, is_temporary) = (target.destination.is_topic(), target.is_temporary);
        Self { is_topic, is_temporary, address, ..self }
    }

    /// Copies all into one allocation.
    pub fn seal(&self, header: Header, properties: &[u8], body: &[u8]) -> Message {
        let envelope_bytes = FIXED_BYTES + self.address.0.len();
        let mut all = BytesMut::with_capacity(envelope_bytes + properties.len() + body.len());
        let flags = [self.is_large, self.shows_id, self.is_temporary, self.is_topic];
        let flags = flags.into_iter().fold(0, |bits, flag| bits << 1 | u8::from(flag));
        all.put_slice(&[flags, self.body_type as u8, self.priority as u8]);
        all.put_i64(self.timestamp_ms);
        all.put_i64(self.arrived_ms);
        all.put_u128(self.id);
        [self.address.0, properties, body].iter().for_each(|part| all.put_slice(part));
        let mut all = all.freeze();
        let (envelope, properties) = (all.split_to(envelope_bytes), all.split_to(properties.len()));
        Message { header, format: FORMAT, envelope, properties, body: all, blob: None }
    }

    /// With the header and the body of `message`, which it shares.
    pub fn reseal(&self, message: &Message, properties: &[u8]) -> Message {
        let (body, blob) = (message.body.clone(), message.blob.clone());
        Message { body, blob, ..self.seal(message.header, properties, &[]) }
    }

    pub fn target(&self) -> Target {
        let name = self.address.decode();
        let address = name.split(QUEUE_SEPARATOR).next().unwrap_or_default().into();
        let routing = if self.is_topic { RoutingType::Multicast } else { RoutingType::Anycast };
        Target { destination: Destination { address, routing }, is_temporary: self.is_temporary }
    }

    /// As `getJMSMessageID` gives it.
    pub fn printed_id(&self) -> String {
        format!("ID:{}", print_uuid(self.id))
    }
}

/// With the hashes of these two properties.
pub fn with_hashes(header: Header, group: Option<Raw<'_>>, correlation: Option<Raw<'_>>) -> Header {
    Header {
        group: group.and_then(Raw::to_text).map(|name| GroupHash::of(name.as_bytes())),
        correlation: correlation.and_then(Raw::to_text).as_deref().map(CorrelationHash::of),
        ..header
    }
}

pub fn print_node(broker: &Broker) -> String {
    let node = broker.node_id();
    u128::from_str_radix(node, 16).map_or_else(|_| node.to_owned(), print_uuid)
}

pub fn print_uuid(id: u128) -> String {
    let mut text = format!("{id:032x}");
    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
    text
}

/// Core's ids are UUIDs. Any other becomes one by its 128-bit FNV-1a hash, so that each delivery
/// has the same.
pub fn id_for(printed: &str) -> u128 {
    let text = printed.strip_prefix("ID:").unwrap_or(printed);
    let uuid = u128::from_str_radix(&text.replace('-', ""), 16).ok();
    uuid.filter(|id| print_uuid(*id) == text).unwrap_or_else(|| {
        let step = |hash: u128, byte: u8| (hash ^ u128::from(byte)).wrapping_mul(1 << 88 | 0x13b);
        printed.bytes().fold(0x6c62_272e_07bb_0142_62b8_2175_6295_c58d, step)
    })
}
