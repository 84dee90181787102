//! How a message that came by MQTT is held and stored.
//!
//! Its body is the payload, and its properties are those of MQTT 5 that go on to subscribers, as
//! they were sent. The envelope is, in big-endian order: flags `u8` (the QoS, and 4 for retain),
//! the time of arrival `u64`, the connection `u128`, the message's number in it `u64`, the topic
//! and the client id after a `u16` length each, and then any [`Amendment`]s, each a tag `u8`, a
//! `u32` length and a text.

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{CorrelationHash, Header, Message, Timestamp};

use crate::FORMAT;
use crate::codec::properties::{CORRELATION_DATA, MESSAGE_EXPIRY, TOPIC_ALIAS, WILL_DELAY};
use crate::codec::writer::put_binary;
use crate::codec::{Properties, Qos};

const RETAIN: u8 = 0x04;
const FIXED_BYTES: usize = 1 + 8 + 16 + 8 + 2 + 2;

/// What the broker has added. The values are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Amendment {
    Id = 1,
    /// As a URI, like the next.
    Destination = 2,
    OriginalDestination = 3,
    Type = 4,
    User = 5,
    /// In Unix milliseconds.
    Timestamp = 6,
    /// A letter for its type, its name, a NUL, and its value spelt out.
    Property = 7,
    /// The three characters that its topics have in addresses, if those are not Classic's.
    Spelling = 8,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Envelope<'a> {
    pub qos: Qos,
    pub is_retained: bool,
    pub arrived_ms: u64,
    pub connection: u128,
    pub number: u64,
    pub topic: &'a str,
    pub client_id: &'a [u8],
    pub amendments: &'a [u8],
}

impl<'a> Envelope<'a> {
    pub fn open(message: &'a Message) -> Option<Self> {
        let mut rest = &message.envelope[..];
        let counted = |rest: &mut &'a [u8]| {
            let length = rest.try_get_u16().ok()?;
            rest.split_off(..usize::from(length))
        };
        let flags = rest.try_get_u8().ok()?;
        Some(Self {
            qos: Qos::of(flags & 0x03)?,
            is_retained: flags & RETAIN != 0,
            arrived_ms: rest.try_get_u64().ok()?,
            connection: rest.try_get_u128().ok()?,
            number: rest.try_get_u64().ok()?,
            topic: str::from_utf8(counted(&mut rest)?).ok()?,
            client_id: counted(&mut rest)?,
            amendments: rest,
        })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.put_u8(self.qos as u8 | if self.is_retained { RETAIN } else { 0 });
        out.put_u64(self.arrived_ms);
        out.put_u128(self.connection);
        out.put_u64(self.number);
        put_binary(out, self.topic);
        put_binary(out, self.client_id);
        out.put_slice(self.amendments);
    }

    /// Copies all the parts into one allocation.
    pub fn seal(&self, properties: Properties<'_>, payload: &[u8]) -> Message {
        let envelope_bytes =
            FIXED_BYTES + self.topic.len() + self.client_id.len() + self.amendments.len();
        let mut all = Vec::with_capacity(envelope_bytes + properties.0.len() + payload.len());
        self.write(&mut all);
        let passing = properties
            .iter()
            .filter(|it| ![MESSAGE_EXPIRY, TOPIC_ALIAS, WILL_DELAY].contains(&it.id));
        passing.for_each(|it| all.put_slice(it.encoded));
        let property_bytes = all.len() - envelope_bytes;
        all.put_slice(payload);
        let expiry_ms = |seconds| self.arrived_ms + u64::from(seconds) * 1000;
        let header = Header {
            durable: self.qos != Qos::AtMostOnce,
            expires_at: properties
                .number(MESSAGE_EXPIRY)
                .map(expiry_ms)
                .and_then(Timestamp::from_unix_ms),
            correlation: properties.text(CORRELATION_DATA).map(CorrelationHash::of),
            ..Header::default()
        };
        let mut body = Bytes::from(all);
        let (envelope, properties) = (body.split_to(envelope_bytes), body.split_to(property_bytes));
        Message { header, format: FORMAT, envelope, properties, body, blob: None }
    }

    /// With their tags.
    pub fn all_amendments(&self) -> impl Iterator<Item = (u8, &'a str)> + use<'a> {
        let mut rest = self.amendments;
        std::iter::from_fn(move || {
            let (tag, length) = (rest.try_get_u8().ok()?, rest.try_get_u32().ok()?);
            Some((tag, str::from_utf8(rest.split_off(..length as usize)?).ok()?))
        })
    }

    pub fn amendment(&self, wanted: Amendment) -> Option<&'a str> {
        self.all_amendments().find(|(tag, _)| *tag == wanted as u8).map(|(_, text)| text)
    }
}

pub(crate) fn put_amendment(out: &mut Vec<u8>, tag: u8, text: &str) {
    out.put_u8(tag);
    out.put_u32(text.len() as u32);
    out.put_slice(text.as_bytes());
}
