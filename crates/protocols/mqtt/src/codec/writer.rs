//! The packets that the broker sends.

use bytes::BufMut;

use super::properties::{MESSAGE_EXPIRY, REASON_STRING, SUBSCRIPTION_ID, TOPIC_ALIAS};
use super::{Qos, Version, kind};
use crate::fault::{Fault, Reason};

pub fn varint_bytes(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

pub fn put_varint(out: &mut Vec<u8>, mut value: usize) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Whether it can be a string of MQTT.
pub fn is_string(text: &str) -> bool {
    text.len() <= u16::MAX.into() && !text.contains('\0')
}

/// It must have at most 65,535 bytes.
pub fn put_binary(out: &mut Vec<u8>, bytes: impl AsRef<[u8]>) {
    out.put_u16(bytes.as_ref().len() as u16);
    out.put_slice(bytes.as_ref());
}

/// Before MQTT 5 the properties are left out.
pub fn packet(
    version: Version,
    kind: u8,
    before: &[u8],
    properties: &[u8],
    after: &[u8],
) -> Vec<u8> {
    let mut body = before.to_vec();
    if version == Version::V5 {
        put_varint(&mut body, properties.len());
        body.put_slice(properties);
    }
    body.put_slice(after);
    let mut packet = vec![kind];
    put_varint(&mut packet, body.len());
    packet.append(&mut body);
    packet
}

/// A CONNACK or a DISCONNECT that says why, if the version has one for that.
pub fn farewell(version: Version, kind: u8, fault: &Fault, max_bytes: usize) -> Option<Vec<u8>> {
    let code = match (version, fault.reason) {
        _ if fault.is_outcome_unknown() => return None,
        // A packet right behind the CONNECT may have such a fault, for which a CONNACK has no code.
        (Version::V5, Reason::AliasInvalid | Reason::FilterInvalid) if kind == kind::CONNACK => {
            Reason::ProtocolError as u8
        }
        (Version::V5, reason) => reason as u8,
        _ if kind == kind::DISCONNECT => return None,
        (_, Reason::UnsupportedVersion) => 1,
        (_, Reason::ClientIdNotValid) => 2,
        (_, Reason::QuotaExceeded | Reason::ImplementationSpecific) => 3,
        (_, Reason::BadCredentials | Reason::NotAuthorized) => 5,
        _ => return None,
    };
    let fields = &[0, code][usize::from(kind == kind::DISCONNECT)..];
    explained(version, kind, (fields, &[]), fault, max_bytes)
}

/// A [`packet`] with the fault as its reason string, or without that if only then it fits.
pub fn explained(
    version: Version,
    kind: u8,
    (before, after): (&[u8], &[u8]),
    fault: &Fault,
    max_bytes: usize,
) -> Option<Vec<u8>> {
    let (cause, mut properties) = (fault.to_string(), Vec::new());
    if is_string(&cause) {
        properties.push(REASON_STRING);
        put_binary(&mut properties, cause);
    }
    let forms = [&properties[..], &[]].map(|it| packet(version, kind, before, it, after));
    forms.into_iter().find(|it| it.len() <= max_bytes)
}

/// All of a PUBLISH but its payload.
pub struct PublishHead<'a> {
    pub version: Version,
    pub qos: Qos,
    pub is_retained: bool,
    pub is_repeat: bool,
    pub topic: &'a str,
    /// 0 for none.
    pub alias: u16,
    pub expiry_seconds: Option<u32>,
    /// 0 for none.
    pub subscription_id: u32,
    pub properties: &'a [u8],
    pub payload_bytes: usize,
}

impl PublishHead<'_> {
    pub fn packet_bytes(&self) -> usize {
        let remaining = self.remaining_bytes();
        1 + varint_bytes(remaining) + remaining
    }

    pub fn write(&self, packet_id: u16, out: &mut Vec<u8>) {
        let flags =
            u8::from(self.is_repeat) << 3 | (self.qos as u8) << 1 | u8::from(self.is_retained);
        out.push(kind::PUBLISH | flags);
        put_varint(out, self.remaining_bytes());
        put_binary(out, self.topic);
        if self.qos != Qos::AtMostOnce {
            out.put_u16(packet_id);
        }
        if self.version != Version::V5 {
            return;
        }
        put_varint(out, self.property_bytes());
        if let Some(seconds) = self.expiry_seconds {
            out.push(MESSAGE_EXPIRY);
            out.put_u32(seconds);
        }
        if self.alias != 0 {
            out.push(TOPIC_ALIAS);
            out.put_u16(self.alias);
        }
        if self.subscription_id != 0 {
            out.push(SUBSCRIPTION_ID);
            put_varint(out, self.subscription_id as usize);
        }
        out.put_slice(self.properties);
    }

    fn property_bytes(&self) -> usize {
        let id = self.subscription_id as usize;
        let id_bytes = if id == 0 { 0 } else { 1 + varint_bytes(id) };
        let alias_bytes = if self.alias == 0 { 0 } else { 3 };
        self.properties.len() + self.expiry_seconds.map_or(0, |_| 5) + alias_bytes + id_bytes
    }

    fn remaining_bytes(&self) -> usize {
        let id_bytes = if self.qos == Qos::AtMostOnce { 0 } else { 2 };
        let property_bytes = match self.version {
            Version::V5 => varint_bytes(self.property_bytes()) + self.property_bytes(),
            _ => 0,
        };
        2 + self.topic.len() + id_bytes + property_bytes + self.payload_bytes
    }
}
