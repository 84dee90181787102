//! Between a message on the wire and the broker's [`Message`].
//!
//! The stored envelope is the wire message in [`Format::STANDALONE`], from its type code on,
//! with empty content and properties. Those two are kept beside it, exactly as they came.

use bytes::Bytes;
use ferrymq_message::{
    Destination, FormatTag, GroupHash, Header, Message, Overlay, Priority, RoutingType, Timestamp,
};

use crate::codec::{
    CommandHeader, DecodeError, Decoder, DestinationKind, Encoder, Format, WireDestination,
    WireMessage, primitive_map,
};

pub const FORMAT: FormatTag = FormatTag(1);

/// Keeps its buffers from one message to the next.
pub struct Sealer(Encoder);

impl Default for Sealer {
    fn default() -> Self {
        Self(Encoder::new(Format::STANDALONE))
    }
}

impl Sealer {
    /// Copies the message out of its read buffer, and takes from `wire` what belongs to the
    /// connection.
    pub fn seal(&mut self, wire: &mut WireMessage) -> Message {
        wire.header = CommandHeader::default();
        wire.transaction = None;
        // Null and empty stay apart.
        let properties = wire.properties.as_mut().map(std::mem::take).unwrap_or_default();
        let content = wire.content.as_mut().map(std::mem::take).unwrap_or_default();

        let mut envelope = self.0.standalone(wire, &[&properties, &content]);
        let body = envelope.split_off(envelope.len() - content.len());
        let properties = envelope.split_off(envelope.len() - properties.len());
        let header = Header {
            durable: wire.is_persistent,
            priority: Priority::clamped(wire.priority.into()),
            expires_at: wire.expiration_ms.try_into().ok().and_then(Timestamp::from_unix_ms),
            group: wire.group.as_ref().map(|group| GroupHash::of(group.decode().as_bytes())),
        };
        Message { header, format: FORMAT, envelope, properties, body }
    }
}

/// The message as it was sent, with what a move has changed laid over it.
pub fn open(message: &Message, overlay: Option<&Overlay>) -> Result<Box<WireMessage>, DecodeError> {
    let mut wire: Box<WireMessage> = Decoder::standalone(&message.envelope)?;
    let refill = |part: &mut Option<Bytes>, bytes: &Bytes| {
        if let Some(part) = part {
            *part = bytes.clone();
        }
    };
    refill(&mut wire.content, &message.body);
    refill(&mut wire.properties, &message.properties);
    if let Some(overlay) = overlay {
        // The overlay's origin may be a wildcard, where the message knows its own topic.
        let sent_to = wire.destination.replace(wire_destination(&overlay.destination));
        wire.original_destination = wire.original_destination.take().or(sent_to);
        if !overlay.properties.is_empty() {
            wire.properties = Some(primitive_map::amend(&message.properties, &overlay.properties)?);
        }
    }
    Ok(wire)
}

fn wire_destination(destination: &Destination) -> WireDestination {
    let kind = match destination.routing {
        RoutingType::Anycast => DestinationKind::Queue,
        RoutingType::Multicast => DestinationKind::Topic,
    };
    WireDestination { kind, name: (*destination.address).into() }
}
