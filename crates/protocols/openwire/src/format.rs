//! How the broker reads, changes and answers an OpenWire message.

use std::borrow::Cow;
use std::io::Read;

use ferrymq_message::{
    Edit, Field, Format, FormatTag, Message, Neutral, Operand, Priority, Reply, Revision, Target,
    Unconvertible,
};
use flate2::bufread::ZlibDecoder;

use crate::codec::primitive_map::{self, decode_string};
use crate::codec::{Decoder, MessageId, MessageKind, Text, WireDestination, WireMessage};
use crate::{conversion, envelope};

const LENGTH_BYTES: usize = 4;

#[derive(Debug, Clone, Copy, Default)]
pub struct OpenWireFormat;

impl Format for OpenWireFormat {
    fn tag(&self) -> FormatTag {
        envelope::FORMAT
    }

    fn name(&self) -> &'static str {
        "openwire"
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
        if field == Field::BrokerInTime {
            return envelope::arrived_ms(message).map_or(Operand::Null, Operand::Long);
        }
        let Some(wire) = headers(message) else { return Operand::Null };
        let owned = |text: Text| Cow::Owned(text.decode().into_owned());
        let text = match field {
            Field::Timestamp => return Operand::Long(wire.timestamp_ms),
            Field::BrokerInTime => return Operand::Long(wire.broker_in_ms),
            Field::GroupSequence => return Operand::Int(wire.group_sequence),
            Field::CorrelationId => wire.correlation_id.map(owned),
            Field::Type => wire.jms_type.map(owned),
            Field::Group => wire.group.map(owned),
            Field::UserId => wire.user_id.map(owned),
            Field::MessageId => wire.id.and_then(|id| id.printed()).map(Cow::Owned),
            Field::Destination => wire.original_destination.or(wire.destination).map(with_scheme),
            Field::ReplyTo => wire.reply_to.map(with_scheme),
        };
        text.map_or(Operand::Null, Operand::Text)
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        primitive_map::lookup(&message.properties, name).unwrap_or(Operand::Null)
    }

    /// A text body is an `i32` length and the text, compressed together. A bytes body has a
    /// length only when it is compressed, in front of the compressed part.
    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>> {
        if message.blob.is_some() {
            return None;
        }
        let (wire, body) = (headers(message)?, &message.body[..]);
        match (wire.kind, wire.is_compressed) {
            (MessageKind::Text, false) => counted_text(body, max_bytes),
            (MessageKind::Text, true) => {
                let body = inflate(body, max_bytes.saturating_add(LENGTH_BYTES))?;
                Some(counted_text(&body, max_bytes)?.into_owned().into())
            }
            (MessageKind::Bytes, false) if body.len() <= max_bytes => {
                str::from_utf8(body).ok().map(Cow::Borrowed)
            }
            (MessageKind::Bytes, true) => {
                let body = inflate(body.get(LENGTH_BYTES..)?, max_bytes)?;
                String::from_utf8(body).ok().map(Cow::Owned)
            }
            _ => None,
        }
    }

    fn destination(&self, message: &Message) -> Option<Target> {
        headers(message)?.destination.as_ref().map(Target::from)
    }

    fn reply_to(&self, message: &Message) -> Option<Target> {
        headers(message)?.reply_to.as_ref().map(Target::from)
    }

    fn revise(&self, message: &Message, revision: &Revision<'_>) -> Option<Message> {
        envelope::revise(message, revision).ok()
    }

    fn edit(&self, message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
        crate::editing::edit(message, edit)
    }

    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        conversion::to_neutral(message)
    }

    fn compose(&self, neutral: &Neutral) -> Option<Message> {
        Some(envelope::Sealer::default().seal(&mut conversion::from_neutral(neutral)))
    }

    fn reply(&self, request: &Message, reply: &Reply<'_>) -> Option<Message> {
        let id = MessageId::from(reply.id);
        let mut wire = WireMessage {
            kind: MessageKind::Map,
            producer: id.producer.clone(),
            id: Some(id),
            destination: Some(reply.destination.into()),
            correlation_id: headers(request)?.correlation_id,
            priority: Priority::DEFAULT.level() as i8,
            timestamp_ms: reply.timestamp.unix_ms() as i64,
            jms_type: Some(reply.type_name.into()),
            content: (!reply.entries.is_empty()).then(|| primitive_map::encode(reply.entries)),
            ..WireMessage::default()
        };
        Some(envelope::Sealer::default().seal(&mut wire))
    }
}

fn headers(message: &Message) -> Option<Box<WireMessage>> {
    Decoder::standalone(&message.envelope).ok()
}

fn with_scheme(destination: WireDestination) -> Cow<'static, str> {
    match destination.name.decode() {
        // Classic prints a composite destination as it was written.
        name if name.contains(',') => name.into_owned().into(),
        _ => Target::from(&destination).to_uri().into(),
    }
}

fn counted_text(body: &[u8], max_bytes: usize) -> Option<Cow<'_, str>> {
    let (length, rest) = body.split_first_chunk()?;
    let length = usize::try_from(i32::from_be_bytes(*length)).ok()?;
    rest.get(..length).filter(|text| text.len() <= max_bytes).map(decode_string)
}

pub(crate) fn inflate(compressed: &[u8], max_bytes: usize) -> Option<Vec<u8>> {
    let mut inflated = Vec::new();
    let mut reader = ZlibDecoder::new(compressed).take((max_bytes as u64).saturating_add(1));
    (reader.read_to_end(&mut inflated).ok()? <= max_bytes).then_some(inflated)
}
