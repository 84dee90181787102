//! What MQTT writes into the broker's kept session. Numbers are big-endian.
//!
//! | Key | Value |
//! |---|---|
//! | `r`, packet id | Nothing: a message of QoS 2 has been received, and not yet released |
//! | `d`, packet id | A delivery in flight: its order `u64`, QoS `u8`, message id `u64`, filter |
//! | `s`, filter | Options `u8`, identifier `u32`, whether virtual `u8`, kind of holding `u8`, its name |

use bytes::{Buf, BufMut, Bytes};
use ferrymq_broker::Holding;
use ferrymq_message::MessageId;

use super::subscription::Definition;
use crate::codec::{Qos, SubscriptionOptions};

const RECEIVED: u8 = b'r';
const DELIVERED: u8 = b'd';
const SUBSCRIBED: u8 = b's';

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

/// It stays until the delivery is complete. If its message is no longer in the queue, the client
/// has received that, and only the release is left to do.
pub(super) struct Delivered<'a> {
    pub id: u16,
    pub order: u64,
    pub qos: Qos,
    pub message: MessageId,
    pub filter: &'a str,
}

impl<'a> Delivered<'a> {
    pub fn encode(&self) -> (Bytes, Bytes) {
        let mut value = Vec::with_capacity(17 + self.filter.len());
        value.put_u64(self.order);
        value.put_u8(self.qos as u8);
        value.put_u64(self.message.0);
        value.put_slice(self.filter.as_bytes());
        (Bytes::copy_from_slice(&delivered_key(self.id)), value.into())
    }

    pub fn decode(key: &[u8], mut value: &'a [u8]) -> Option<Self> {
        Some(Self {
            id: key.strip_prefix(&[DELIVERED])?.try_get_u16().ok()?,
            order: value.try_get_u64().ok()?,
            qos: Qos::of(value.try_get_u8().ok()?)?,
            message: MessageId(value.try_get_u64().ok()?),
            filter: str::from_utf8(value).ok()?,
        })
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
