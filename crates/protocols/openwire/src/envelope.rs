//! Between a message on the wire and the broker's [`Message`].
//!
//! The stored envelope is the wire message in [`Format::STANDALONE`], from its type code on,
//! with empty content and properties. Those two are kept beside it, exactly as they came.
//! A blob stands for the first content that is not null: in an advisory, the embedded message's.

use bytes::Bytes;
use ferrymq_message::{
    CorrelationHash, FormatTag, GroupHash, Header, Message, Original, Overlay, Priority, Revision,
    Target, Timestamp,
};

use crate::codec::{
    CommandHeader, DecodeError, Decoder, Encoder, Format, MessageId, MessageKind, WireDestination,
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
            correlation: wire.correlation_id.as_ref().map(|id| CorrelationHash::of(&id.decode())),
        };
        Message { header, format: FORMAT, envelope, properties, body, blob: None }
    }
}

/// Each delivery from the disk asks, so this decodes nothing: only the time of leaving and one flag
/// follow it, unless the message is a blob's.
pub fn arrived_ms(message: &Message) -> Option<i64> {
    if message.envelope.first() == Some(&(MessageKind::Blob as u8)) {
        return Some(open(message, None).ok()?.broker_in_ms);
    }
    let end: &[u8; 17] = message.envelope.last_chunk()?;
    end.first_chunk().copied().map(i64::from_be_bytes)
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
        let sent_to = wire.destination.replace(WireDestination::from(&overlay.destination));
        let named = sent_to.as_ref().map(|it| Target::from(it).destination);
        match overlay.original(named.as_ref().map(|it| (&*it.address, it.is_topic()))) {
            Original::Unchanged => {}
            Original::SentTo => wire.original_destination = sent_to,
            Original::Origin => wire.original_destination = Some((&overlay.origin).into()),
        }
        if !overlay.properties.is_empty() {
            wire.properties =
                Some(primitive_map::amend(&message.properties, &overlay.properties, &[])?);
        }
    }
    Ok(wire)
}

/// A copy with the changes, which shares the body.
pub fn revise(message: &Message, revision: &Revision<'_>) -> Result<Message, DecodeError> {
    let Revision {
        id,
        destination,
        timestamp,
        type_name,
        user,
        set_properties,
        removed_properties,
    } = revision;
    let (mut wire, mut revised) =
        (Decoder::standalone::<Box<WireMessage>>(&message.envelope)?, message.clone());
    wire.is_persistent = message.header.durable;
    wire.expiration_ms = message.header.expires_at.map_or(0, |at| at.unix_ms() as i64);
    if let Some(id) = id.map(MessageId::from) {
        (wire.producer, wire.id) = (id.producer.clone(), Some(id));
    }
    let destination = destination.as_ref().map(WireDestination::from);
    if destination.is_some() && destination != wire.destination {
        wire.original_destination = std::mem::replace(&mut wire.destination, destination);
    }
    wire.timestamp_ms = timestamp.map_or(wire.timestamp_ms, |at| at.unix_ms() as i64);
    wire.jms_type = type_name.map(Into::into).or(wire.jms_type.take());
    wire.user_id = user.map_or(wire.user_id.take(), |user| user.map(Into::into));
    if !set_properties.is_empty() || !removed_properties.is_empty() {
        revised.properties =
            primitive_map::amend(&message.properties, set_properties, removed_properties)?;
        wire.properties = Some(Bytes::new());
    }
    revised.envelope = Encoder::new(Format::STANDALONE).standalone(&wire, &[]);
    Ok(revised)
}
