//! What a client may send after its CONNECT.

use std::fmt;

use super::properties::*;
use super::reader::Reader;
use super::{Head, Qos, Version, kind};
use crate::fault::{Fault, Reason};

const MAX_FILTERS: usize = 10_000;
const SHOWN_BYTES: usize = 64;
const OF_PUBLISH: &[u8] =
    &[PAYLOAD_FORMAT, MESSAGE_EXPIRY, CONTENT_TYPE, RESPONSE_TOPIC, CORRELATION_DATA, TOPIC_ALIAS];

#[derive(Debug)]
pub(crate) enum Packet<'a> {
    Publish(Publish<'a>),
    PubAck(Ack),
    PubRec(Ack),
    PubRel(Ack),
    PubComp(Ack),
    Subscribe { id: u16, subscription_id: u32, filters: Vec<(&'a str, SubscriptionOptions)> },
    Unsubscribe { id: u16, filters: Vec<&'a str> },
    PingReq,
    Disconnect { reason: u8, expiry_seconds: Option<u32> },
}

#[derive(Debug)]
pub(crate) struct Publish<'a> {
    pub qos: Qos,
    pub is_retained: bool,
    /// Empty if an alias stands for it.
    pub topic: &'a str,
    /// 0 at QoS 0.
    pub id: u16,
    pub properties: Properties<'a>,
    pub payload: Payload<'a>,
}

#[derive(Clone, Copy)]
pub(crate) struct Payload<'a>(pub &'a [u8]);

impl fmt::Debug for Payload<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.0[..self.0.len().min(SHOWN_BYTES)].escape_ascii();
        write!(f, "{} byte(s) \"{start}\"", self.0.len())
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Ack {
    pub id: u16,
    pub is_refusal: bool,
}

/// The byte of section 3.8.3.1, which is also how a session stores them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SubscriptionOptions(pub u8);

impl SubscriptionOptions {
    pub fn qos(self) -> Qos {
        Qos::of(self.0 & 0x03).unwrap_or(Qos::ExactlyOnce)
    }

    pub fn no_local(self) -> bool {
        self.0 & 0x04 != 0
    }

    pub fn retains_as_published(self) -> bool {
        self.0 & 0x08 != 0
    }

    pub fn wants_retained(self, is_new: bool) -> bool {
        matches!((self.0 >> 4, is_new), (0, _) | (1, true))
    }

    fn read(reader: &mut Reader<'_>, version: Version) -> Result<Self, Fault> {
        let (byte, reserved) = (reader.byte()?, if version == Version::V5 { 0xc0 } else { 0xfc });
        if byte & reserved != 0 {
            return Err(Fault::malformed("a subscription's options have a reserved bit set"));
        } else if byte & 0x03 == 0x03 || byte & 0x30 == 0x30 {
            return Err(Fault::breach("a subscription's QoS or retain handling is 3"));
        }
        Ok(Self(byte))
    }
}

impl<'a> Packet<'a> {
    pub fn read(version: Version, head: Head, body: &'a [u8]) -> Result<Self, Fault> {
        let (mut reader, first_byte) = (Reader(body), head.first_byte);
        if head.is_padded && version == Version::V5 {
            return Err(Fault::malformed("its length takes more bytes than it needs"));
        } else if first_byte & 0xf0 == kind::PUBLISH {
            return Publish::read(version, first_byte, reader).map(Self::Publish);
        }
        // In MQTT 3.1 a repeated request has the DUP flag.
        let packet = match if version == Version::V31 { first_byte & !0x08 } else { first_byte } {
            kind::PUBACK => Self::PubAck(Ack::read(&mut reader, version)?),
            kind::PUBREC => Self::PubRec(Ack::read(&mut reader, version)?),
            kind::PUBREL => Self::PubRel(Ack::read(&mut reader, version)?),
            kind::PUBCOMP => Self::PubComp(Ack::read(&mut reader, version)?),
            kind::SUBSCRIBE => {
                let id = reader.packet_id()?;
                let properties = reader.properties(version, &[SUBSCRIPTION_ID])?;
                let filters = read_filters(&mut reader, |it| {
                    Ok((it.text()?, SubscriptionOptions::read(it, version)?))
                })?;
                let subscription_id = properties.number(SUBSCRIPTION_ID).unwrap_or(0);
                Self::Subscribe { id, subscription_id, filters }
            }
            kind::UNSUBSCRIBE => {
                let id = reader.packet_id()?;
                reader.properties(version, &[])?;
                Self::Unsubscribe { id, filters: read_filters(&mut reader, Reader::text)? }
            }
            kind::PINGREQ => Self::PingReq,
            kind::DISCONNECT => {
                let allowed = [SESSION_EXPIRY, REASON_STRING, SERVER_REFERENCE];
                let (reason, properties) = read_ending(&mut reader, version, &allowed)?;
                Self::Disconnect { reason, expiry_seconds: properties.number(SESSION_EXPIRY) }
            }
            _ => return Err(unexpected(first_byte)),
        };
        reader.finish().map(|()| packet)
    }

    /// Whether the client may stand still until it is answered.
    pub fn awaits_answer(&self) -> bool {
        match self {
            Self::Publish(publish) => publish.qos != Qos::AtMostOnce,
            Self::PubAck(_) | Self::PubComp(_) => false,
            _ => true,
        }
    }
}

fn unexpected(first_byte: u8) -> Fault {
    let name = kind::name(first_byte);
    match first_byte {
        kind::CONNECT | kind::CONNACK | kind::SUBACK | kind::UNSUBACK | kind::PINGRESP | 0xf0 => {
            Fault::breach(format_args!("a connected client may not send {name}"))
        }
        _ => Fault::malformed(format_args!("its {name} has the flags {:#06b}", first_byte & 0x0f)),
    }
}

fn read_filters<'a, T>(
    reader: &mut Reader<'a>,
    read: impl Fn(&mut Reader<'a>) -> Result<T, Fault>,
) -> Result<Vec<T>, Fault> {
    let mut filters = Vec::new();
    while !reader.0.is_empty() {
        if filters.len() == MAX_FILTERS {
            let cause = format_args!(
                "an MQTT packet has more than {MAX_FILTERS} topic filters, which is the limit; use wildcards"
            );
            return Err(Fault::new(Reason::QuotaExceeded, cause));
        }
        filters.push(read(reader)?);
    }
    if filters.is_empty() {
        Err(Fault::breach("a request has no topic filter"))
    } else {
        Ok(filters)
    }
}

/// A reason code and properties, of which the last or both may be left out.
fn read_ending<'a>(
    reader: &mut Reader<'a>,
    version: Version,
    allowed: &[u8],
) -> Result<(u8, Properties<'a>), Fault> {
    if version != Version::V5 || reader.0.is_empty() {
        return Ok((0, Properties::default()));
    }
    let reason = reader.byte()?;
    let properties = (!reader.0.is_empty()).then(|| reader.properties(version, allowed));
    Ok((reason, properties.transpose()?.unwrap_or_default()))
}

impl Ack {
    fn read(reader: &mut Reader<'_>, version: Version) -> Result<Self, Fault> {
        let id = reader.packet_id()?;
        Ok(Self { id, is_refusal: read_ending(reader, version, &[REASON_STRING])?.0 >= 0x80 })
    }
}

impl<'a> Publish<'a> {
    fn read(version: Version, flags: u8, mut reader: Reader<'a>) -> Result<Self, Fault> {
        let qos = Qos::of((flags >> 1) & 0x03).ok_or_else(|| Fault::malformed("a QoS is 3"))?;
        if qos == Qos::AtMostOnce && flags & 0x08 != 0 && version != Version::V31 {
            return Err(Fault::malformed("a PUBLISH of QoS 0 has the DUP flag"));
        }
        Ok(Self {
            qos,
            is_retained: flags & 0x01 != 0,
            topic: reader.text()?,
            id: if qos == Qos::AtMostOnce { 0 } else { reader.packet_id()? },
            properties: reader.properties(version, OF_PUBLISH)?,
            payload: Payload(reader.0),
        })
    }
}
