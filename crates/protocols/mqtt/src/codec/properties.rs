//! The properties of MQTT 5 (section 2.2.2), read where they lie.

use std::fmt;

use super::reader::Reader;
use crate::fault::{Fault, Reason};

pub const PAYLOAD_FORMAT: u8 = 0x01;
pub const MESSAGE_EXPIRY: u8 = 0x02;
pub const CONTENT_TYPE: u8 = 0x03;
pub const RESPONSE_TOPIC: u8 = 0x08;
pub const CORRELATION_DATA: u8 = 0x09;
pub const SUBSCRIPTION_ID: u8 = 0x0b;
pub const SESSION_EXPIRY: u8 = 0x11;
pub const ASSIGNED_CLIENT_ID: u8 = 0x12;
pub const SERVER_KEEP_ALIVE: u8 = 0x13;
pub const AUTHENTICATION_METHOD: u8 = 0x15;
pub const AUTHENTICATION_DATA: u8 = 0x16;
pub const REQUEST_PROBLEM_INFORMATION: u8 = 0x17;
pub const WILL_DELAY: u8 = 0x18;
pub const REQUEST_RESPONSE_INFORMATION: u8 = 0x19;
pub const SERVER_REFERENCE: u8 = 0x1c;
pub const REASON_STRING: u8 = 0x1f;
pub const RECEIVE_MAXIMUM: u8 = 0x21;
pub const TOPIC_ALIAS_MAXIMUM: u8 = 0x22;
pub const TOPIC_ALIAS: u8 = 0x23;
pub const USER: u8 = 0x26;
pub const MAXIMUM_PACKET_SIZE: u8 = 0x27;

pub const MAX_COUNT: usize = 1000;
pub const MAX_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Default)]
pub struct Properties<'a>(pub &'a [u8]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content<'a> {
    Number(u32),
    Text(&'a str),
    Binary(&'a [u8]),
    Pair(&'a str, &'a str),
}

pub struct Property<'a> {
    pub id: u8,
    pub content: Content<'a>,
    /// With its id.
    pub encoded: &'a [u8],
}

impl<'a> Property<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self, Fault> {
        let (start, id) = (reader.0, reader.byte()?);
        let content = match id {
            PAYLOAD_FORMAT | REQUEST_PROBLEM_INFORMATION | REQUEST_RESPONSE_INFORMATION => {
                Content::Number(reader.byte()?.into())
            }
            SERVER_KEEP_ALIVE | RECEIVE_MAXIMUM | TOPIC_ALIAS_MAXIMUM | TOPIC_ALIAS => {
                Content::Number(reader.short()?.into())
            }
            MESSAGE_EXPIRY | SESSION_EXPIRY | WILL_DELAY | MAXIMUM_PACKET_SIZE => {
                Content::Number(u32::from(reader.short()?) << 16 | u32::from(reader.short()?))
            }
            SUBSCRIPTION_ID => Content::Number(reader.varint()?),
            CONTENT_TYPE
            | RESPONSE_TOPIC
            | ASSIGNED_CLIENT_ID
            | AUTHENTICATION_METHOD
            | SERVER_REFERENCE
            | REASON_STRING => Content::Text(reader.text()?),
            CORRELATION_DATA | AUTHENTICATION_DATA => Content::Binary(reader.binary()?),
            USER => Content::Pair(reader.text()?, reader.text()?),
            _ => return Err(misplaced(id)),
        };
        Ok(Self { id, content, encoded: &start[..start.len() - reader.0.len()] })
    }

    fn check_value(&self) -> Result<(), Fault> {
        let is_valid = match (self.id, self.content) {
            (
                PAYLOAD_FORMAT | REQUEST_PROBLEM_INFORMATION | REQUEST_RESPONSE_INFORMATION,
                Content::Number(switch),
            ) => switch <= 1,
            (RECEIVE_MAXIMUM | MAXIMUM_PACKET_SIZE | SUBSCRIPTION_ID, Content::Number(0)) => false,
            (RESPONSE_TOPIC, Content::Text(topic)) => crate::topics::is_valid_name(topic),
            _ => true,
        };
        let refusal =
            || Fault::breach(format_args!("property {:#04x} has a forbidden value", self.id));
        is_valid.then_some(()).ok_or_else(refusal)
    }
}

fn misplaced(id: u8) -> Fault {
    Fault::malformed(format_args!("property {id:#04x} does not belong in it"))
}

impl<'a> Properties<'a> {
    pub(super) fn check(bytes: &'a [u8], allowed: &[u8]) -> Result<Self, Fault> {
        let (mut reader, mut seen, mut count) = (Reader(bytes), 0_u64, 0);
        while !reader.0.is_empty() {
            count += 1;
            if count > MAX_COUNT || bytes.len() > MAX_BYTES {
                let cause = format_args!(
                    "an MQTT packet has more than {MAX_COUNT} properties or {MAX_BYTES} bytes of \
                     them, which is the limit; put such data in the payload"
                );
                return Err(Fault::new(Reason::QuotaExceeded, cause));
            }
            let property = Property::read(&mut reader)?;
            let id = property.id;
            if id != USER && !allowed.contains(&id) {
                return Err(misplaced(id));
            } else if id != USER && seen & (1 << id) != 0 {
                return Err(Fault::breach(format_args!("property {id:#04x} is given twice")));
            }
            seen |= 1 << id;
            property.check_value()?;
        }
        Ok(Self(bytes))
    }

    pub fn iter(self) -> impl Iterator<Item = Property<'a>> {
        let mut reader = Reader(self.0);
        std::iter::from_fn(move || {
            (!reader.0.is_empty()).then(|| Property::read(&mut reader).ok())?
        })
    }

    pub fn get(self, id: u8) -> Option<Content<'a>> {
        self.iter().find(|it| it.id == id).map(|it| it.content)
    }

    pub fn number(self, id: u8) -> Option<u32> {
        if let Content::Number(number) = self.get(id)? { Some(number) } else { None }
    }

    /// Binary data too, if that is UTF-8.
    pub fn text(self, id: u8) -> Option<&'a str> {
        match self.get(id)? {
            Content::Text(text) => Some(text),
            Content::Binary(bytes) => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    pub fn users(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.iter().filter_map(|it| match it.content {
            Content::Pair(name, value) => Some((name, value)),
            _ => None,
        })
    }
}

/// Leaves out what may be a credential.
impl fmt::Debug for Properties<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = self.iter().filter(|it| it.id != AUTHENTICATION_DATA);
        f.debug_map().entries(shown.map(|it| (it.id, it.content))).finish()
    }
}
