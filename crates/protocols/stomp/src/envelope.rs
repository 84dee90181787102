//! The stored form of a STOMP message. Old data has it, so it can only be added to.
//!
//! The body is the sender's. The properties are its headers as lines of STOMP 1.2, without
//! those that the broker's header or the envelope holds.
//!
//! The envelope is a byte of flags, the timestamp and the time of arrival as little-endian
//! 64-bit milliseconds, and then fields: a tag byte, a little-endian `u32` length and that many
//! bytes. A text is UTF-8. A destination is a byte of flags and its name. Unknown tags are skipped.

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{Destination, FormatTag, Header, Message, RoutingType, Target, Value};

use crate::codec::{Headers, Lines};
use crate::conversion::spell;

pub const FORMAT: FormatTag = FormatTag(2);

const IS_BYTES: u8 = 1;
const IS_COUNTED: u8 = 2;
const STATES_PERSISTENCE: u8 = 4;

const ID: u8 = 1;
const DESTINATION: u8 = 2;
const ORIGINAL_DESTINATION: u8 = 3;
const REPLY_TO: u8 = 4;
const USER: u8 = 5;

const IS_TOPIC: u8 = 1;
const IS_TEMPORARY: u8 = 2;

/// A [`Target`] that is borrowed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Place<'a> {
    pub name: &'a str,
    pub is_topic: bool,
    pub is_temporary: bool,
}

impl<'a> From<&'a Destination> for Place<'a> {
    fn from(destination: &'a Destination) -> Self {
        Self { name: &destination.address, is_topic: destination.is_topic(), is_temporary: false }
    }
}

impl<'a> From<&'a Target> for Place<'a> {
    fn from(target: &'a Target) -> Self {
        Self { is_temporary: target.is_temporary, ..Self::from(&target.destination) }
    }
}

impl<'a> Place<'a> {
    pub fn to_target(self) -> Target {
        let routing = if self.is_topic { RoutingType::Multicast } else { RoutingType::Anycast };
        let destination = Destination { address: self.name.into(), routing };
        Target { destination, is_temporary: self.is_temporary }
    }

    /// As Classic spells it for a connection that has not created it.
    pub fn prefix(self) -> &'static str {
        match (self.is_temporary, self.is_topic) {
            (false, false) => "/queue/",
            (false, true) => "/topic/",
            (true, false) => "/remote-temp-queue/",
            (true, true) => "/remote-temp-topic/",
        }
    }

    fn read(field: &'a [u8]) -> Option<Self> {
        let (flags, name) = field.split_first()?;
        let (is_topic, is_temporary) = (flags & IS_TOPIC != 0, flags & IS_TEMPORARY != 0);
        Some(Self { name: str::from_utf8(name).ok()?, is_topic, is_temporary })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Envelope<'a> {
    /// Otherwise the body is text.
    pub is_bytes: bool,
    /// It is delivered with `content-length`. Otherwise the body has no NUL byte.
    pub is_counted: bool,
    /// It is delivered with `persistent` even if that is false.
    pub states_persistence: bool,
    pub timestamp_ms: i64,
    pub arrived_ms: i64,
    pub id: &'a str,
    pub destination: Place<'a>,
    pub original_destination: Option<Place<'a>>,
    /// One that is not temporary is also among the lines, as the sender spelled it.
    pub reply_to: Option<Place<'a>>,
    pub user: Option<&'a str>,
}

impl<'a> Envelope<'a> {
    pub fn of(message: &'a Message) -> Option<Self> {
        let mut rest = &message.envelope[..];
        let flags = rest.try_get_u8().ok()?;
        let mut it = Self {
            is_bytes: flags & IS_BYTES != 0,
            is_counted: flags & IS_COUNTED != 0,
            states_persistence: flags & STATES_PERSISTENCE != 0,
            timestamp_ms: rest.try_get_i64_le().ok()?,
            arrived_ms: rest.try_get_i64_le().ok()?,
            ..Self::default()
        };
        while let Ok(tag) = rest.try_get_u8() {
            let length = rest.try_get_u32_le().ok()?;
            let field = rest.split_off(..length as usize)?;
            match tag {
                ID => it.id = str::from_utf8(field).ok()?,
                DESTINATION => it.destination = Place::read(field)?,
                ORIGINAL_DESTINATION => it.original_destination = Some(Place::read(field)?),
                REPLY_TO => it.reply_to = Some(Place::read(field)?),
                USER => it.user = Some(str::from_utf8(field).ok()?),
                _ => {}
            }
        }
        Some(it)
    }

    /// `lines` also serves as scratch space. The message is one allocation of just its size.
    pub fn seal(&self, header: Header, lines: &mut Vec<u8>, body: &[u8]) -> Message {
        let lines_bytes = lines.len();
        self.write(lines);
        let mut properties = Bytes::from([lines, body].concat());
        let body = properties.split_off(lines.len());
        let envelope = properties.split_off(lines_bytes);
        lines.truncate(lines_bytes);
        Message { header, format: FORMAT, envelope, properties, body, blob: None }
    }

    fn write(&self, out: &mut Vec<u8>) {
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        out.push(
            flag(self.is_bytes, IS_BYTES)
                | flag(self.is_counted, IS_COUNTED)
                | flag(self.states_persistence, STATES_PERSISTENCE),
        );
        out.put_i64_le(self.timestamp_ms);
        out.put_i64_le(self.arrived_ms);
        let mut put = |tag, flags: Option<u8>, text: &str| {
            out.push(tag);
            out.put_u32_le(text.len() as u32 + u32::from(flags.is_some()));
            out.extend(flags);
            out.extend_from_slice(text.as_bytes());
        };
        put(ID, None, self.id);
        for (tag, place) in [
            (DESTINATION, Some(self.destination)),
            (ORIGINAL_DESTINATION, self.original_destination),
            (REPLY_TO, self.reply_to),
        ] {
            if let Some(Place { name, is_topic, is_temporary }) = place {
                put(tag, Some(flag(is_topic, IS_TOPIC) | flag(is_temporary, IS_TEMPORARY)), name);
            }
        }
        self.user.into_iter().for_each(|user| put(USER, None, user));
    }
}

/// Stored lines without the headers `removed`, and with those of `set` in place of their namesakes.
pub(crate) fn amend(lines: &[u8], set: &[(String, Value)], removed: &[&str]) -> Vec<u8> {
    let mut amended = Vec::with_capacity(lines.len());
    let mut out = Lines::stored(&mut amended);
    let gone = set.iter().map(|(name, _)| name.as_str()).chain(removed.iter().copied());
    for (name, value) in Headers::stored(lines) {
        if gone.clone().all(|it| *it.as_bytes() != *name) {
            out.put_any(&name, &value);
        }
    }
    set.iter().for_each(|(name, value)| out.put_any(name.as_bytes(), spell(value).as_bytes()));
    amended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_bytes_never_change_and_unknown_fields_are_skipped() {
        let envelope = Envelope {
            is_bytes: true,
            states_persistence: true,
            timestamp_ms: 1,
            arrived_ms: 2,
            id: "ID:a:1",
            destination: Place { name: "q", ..Place::default() },
            original_destination: Some(Place { name: "t", is_topic: true, is_temporary: false }),
            reply_to: Some(Place { name: "r", is_topic: false, is_temporary: true }),
            user: Some("u"),
            ..Envelope::default()
        };
        let stored =
            b"\x05\x01\0\0\0\0\0\0\0\x02\0\0\0\0\0\0\0\x01\x06\0\0\0ID:a:1\x02\x02\0\0\0\0q\
                       \x03\x02\0\0\0\x01t\x04\x02\0\0\0\x02r\x05\x01\0\0\0u";
        let mut message = envelope.seal(Header::default(), &mut b"a:b\n".to_vec(), b"body");
        let parts = [&message.envelope[..], &message.properties, &message.body];
        assert_eq!(parts, [&stored[..], b"a:b\n", b"body"]);

        message.envelope = [&stored[..], b"\x7f\x01\0\0\0?"].concat().into();
        assert_eq!(Envelope::of(&message), Some(envelope));
        message.envelope.truncate(stored.len() - 1);
        assert_eq!(Envelope::of(&message), None);
    }
}
