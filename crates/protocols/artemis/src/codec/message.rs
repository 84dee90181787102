//! A message in a packet: an `i32` that is the body's length plus 13, the body, and the header. A
//! large message starts with the header alone.

use ferrymq_message::RoutingType;

use super::properties::{self, Raw};
use super::{HEAD_BYTES, Malformed, Reader, Wide, routing_type};
use crate::keys;

#[derive(Debug, Clone, Copy, Default)]
pub struct WireHeader<'a> {
    pub address: Option<Wide<'a>>,
    pub user_id: Option<u128>,
    pub body_type: i8,
    pub is_durable: bool,
    pub expiration_ms: i64,
    pub timestamp_ms: i64,
    pub priority: i8,
    pub properties: &'a [u8],
    /// These are the properties that a send needs, found as the others are checked.
    pub routing: Option<RoutingType>,
    pub group: Option<Raw<'a>>,
    pub correlation_id: Option<Raw<'a>>,
    pub due_ms: Option<i64>,
    pub duplicate_id: Option<Raw<'a>>,
}

#[derive(Debug, Clone, Copy)]
pub struct WireMessage<'a> {
    pub header: WireHeader<'a>,
    pub body: &'a [u8],
}

impl<'a> WireHeader<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let _id_of_an_earlier_delivery = reader.i64()?;
        let mut header = Self {
            address: reader.nullable(Reader::wide)?,
            user_id: reader.nullable(Reader::array)?.map(u128::from_be_bytes),
            body_type: reader.i8()?,
            is_durable: reader.bool()?,
            expiration_ms: reader.i64()?,
            timestamp_ms: reader.i64()?,
            priority: reader.i8()?,
            ..Self::default()
        };
        header.properties = properties::scan(reader, |name, value| header.note(name, value))?;
        Ok(header)
    }

    fn note(&mut self, name: Wide<'a>, value: Raw<'a>) {
        if name.is(keys::ROUTING_TYPE) {
            self.routing = value.to_integer().and_then(routing_type);
        } else if name.is(keys::CORRELATION_ID) {
            self.correlation_id = Some(value);
        } else if name.is(keys::GROUP) {
            self.group = Some(value);
        } else if name.is(keys::DUE_TIME) {
            self.due_ms = value.to_integer();
        } else if name.is(keys::DUPLICATE_ID) {
            self.duplicate_id = Some(value);
        }
    }
}

impl<'a> WireMessage<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let length = reader.length()?.checked_sub(HEAD_BYTES);
        let body = reader.take(length.ok_or(Malformed("its body ends before it starts"))?)?;
        Ok(Self { body, header: WireHeader::read(reader)? })
    }
}
