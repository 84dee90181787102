//! What MQTT writes into the broker's kept session. Numbers are big-endian.
//!
//! | Key | Value |
//! |---|---|
//! | `r`, packet id | Nothing: a message of QoS 2 has been received, and not yet released |
//! | `d`, packet id | A delivery in flight: order `u64`, flags `u8`, place `u8`, subscription identifier `u32`, expiry or 0 `u64`, message id `u64`, filter |
//! | `s`, filter | Options `u8`, identifier `u32`, whether virtual `u8`, kind of holding `u8`, its name |

use bytes::{Buf, BufMut, Bytes};
use ferrymq_broker::Holding;
use ferrymq_message::{MessageId, Timestamp};

use super::subscription::Definition;
use crate::codec::{Qos, SubscriptionOptions};

const RECEIVED: u8 = b'r';
const DELIVERED: u8 = b'd';
const SUBSCRIBED: u8 = b's';
/// A delivery's flags, above its QoS.
const RETAINED: u8 = 0x04;
const VIRTUAL: u8 = 0x08;

fn packet_key(kind: u8, id: u16) -> [u8; 3] {
    let [high, low] = id.to_be_bytes();
    [kind, high, low]
}

pub(super) fn received_key(id: u16) -> [u8; 3] {
    packet_key(RECEIVED, id)
}

pub(super) fn delivered_key(id: u16) -> [u8; 3] {
    packet_key(DELIVERED, id)
}

pub(super) fn subscription_key(filter: &str) -> Bytes {
    [&[SUBSCRIBED], filter.as_bytes()].concat().into()
}

/// Where the message of a delivery in flight is. The values are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// That of its filter's subscription.
    Queue = 0,
    Aside = 1,
    /// The client has received it, and only the release is left to do.
    Nowhere = 2,
}

/// It stays until the delivery is complete, and has all that is needed to send the same packet.
#[derive(Clone, Copy)]
pub(super) struct Delivered {
    pub id: u16,
    pub order: u64,
    pub qos: Qos,
    pub is_retained: bool,
    pub is_virtual: bool,
    pub place: Place,
    pub subscription_id: u32,
    pub expires_at: Option<Timestamp>,
    pub message: MessageId,
}

impl Delivered {
    pub fn released(id: u16, order: u64) -> Self {
        Self {
            id,
            order,
            qos: Qos::ExactlyOnce,
            is_retained: false,
            is_virtual: false,
            place: Place::Nowhere,
            subscription_id: 0,
            expires_at: None,
            message: MessageId(0),
        }
    }

    pub fn encode(&self, filter: &str) -> (Bytes, Bytes) {
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        let mut value = Vec::with_capacity(30 + filter.len());
        value.put_u64(self.order);
        value.put_u8(
            self.qos as u8 | flag(self.is_retained, RETAINED) | flag(self.is_virtual, VIRTUAL),
        );
        value.put_u8(self.place as u8);
        value.put_u32(self.subscription_id);
        value.put_u64(self.expires_at.map_or(0, Timestamp::unix_ms));
        value.put_u64(self.message.0);
        value.put_slice(filter.as_bytes());
        (Bytes::copy_from_slice(&delivered_key(self.id)), value.into())
    }

    /// With its filter.
    pub fn decode<'a>(key: &[u8], mut value: &'a [u8]) -> Option<(Self, &'a str)> {
        let id = key.strip_prefix(&[DELIVERED])?.try_get_u16().ok()?;
        let (order, flags) = (value.try_get_u64().ok()?, value.try_get_u8().ok()?);
        let places = [Place::Queue, Place::Aside, Place::Nowhere];
        let delivered = Self {
            id,
            order,
            qos: Qos::of(flags & 0x03)?,
            is_retained: flags & RETAINED != 0,
            is_virtual: flags & VIRTUAL != 0,
            place: *places.get(usize::from(value.try_get_u8().ok()?))?,
            subscription_id: value.try_get_u32().ok()?,
            expires_at: Timestamp::from_unix_ms(value.try_get_u64().ok()?),
            message: MessageId(value.try_get_u64().ok()?),
        };
        Some((delivered, str::from_utf8(value).ok()?))
    }
}

impl Definition {
    pub fn encode(&self) -> (Bytes, Bytes) {
        let (kind, name) = match &self.holding {
            None => (0, ""),
            Some(Holding::Durable(name)) => (1, &**name),
            Some(Holding::Queue(name)) => (2, &**name),
            Some(Holding::Shared(name)) => (3, &**name),
        };
        let mut value = vec![self.options.0];
        value.put_u32(self.id);
        value.put_slice(&[self.is_virtual.into(), kind]);
        value.put_slice(name.as_bytes());
        (subscription_key(&self.filter), value.into())
    }

    pub fn decode(key: &[u8], mut value: &[u8]) -> Option<Self> {
        let filter = str::from_utf8(key.strip_prefix(&[SUBSCRIBED])?).ok()?.into();
        let (options, id) =
            (SubscriptionOptions(value.try_get_u8().ok()?), value.try_get_u32().ok()?);
        let (is_virtual, kind) = (value.try_get_u8().ok()? != 0, value.try_get_u8().ok()?);
        let name = str::from_utf8(value).ok()?.to_owned();
        let holding = match kind {
            0 => None,
            1 => Some(Holding::Durable(name)),
            2 => Some(Holding::Queue(name)),
            3 => Some(Holding::Shared(name)),
            _ => return None,
        };
        Some(Self { filter, options, id, is_virtual, holding })
    }
}
