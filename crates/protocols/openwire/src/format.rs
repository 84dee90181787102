//! What a selector sees of an OpenWire message.

use std::borrow::Cow;
use std::io::Read;

use ferrymq_message::{Field, Format, FormatTag, Message, Operand};
use flate2::bufread::ZlibDecoder;

use crate::codec::primitive_map::{self, decode_string};
use crate::codec::{
    Decoder, DestinationKind, MessageId, MessageKind, Text, WireDestination, WireMessage,
};
use crate::envelope;

const LENGTH_BYTES: usize = 4;

#[derive(Debug, Clone, Copy, Default)]
pub struct OpenWireFormat;

impl Format for OpenWireFormat {
    fn tag(&self) -> FormatTag {
        envelope::FORMAT
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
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
            Field::MessageId => wire.id.and_then(printed_id).map(Cow::Owned),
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
}

fn headers(message: &Message) -> Option<Box<WireMessage>> {
    Decoder::standalone(&message.envelope).ok()
}

/// As `getJMSMessageID` gives it.
fn printed_id(id: MessageId) -> Option<String> {
    if let Some(view) = id.text_view {
        let view = view.decode();
        return Some(format!("ID:{}", view.strip_prefix("ID:").unwrap_or(&view)));
    }
    let producer = id.producer?;
    let (connection, sequence) = (producer.connection?, id.producer_sequence);
    Some(format!("{}:{}:{}:{sequence}", connection.decode(), producer.session, producer.value))
}

fn with_scheme(destination: WireDestination) -> Cow<'static, str> {
    let name = destination.name.decode();
    let scheme = match destination.kind {
        // Classic prints a composite destination as it was written.
        _ if name.contains(',') => "",
        DestinationKind::Queue => "queue://",
        DestinationKind::Topic => "topic://",
        DestinationKind::TemporaryQueue => "temp-queue://",
        DestinationKind::TemporaryTopic => "temp-topic://",
    };
    format!("{scheme}{name}").into()
}

fn counted_text(body: &[u8], max_bytes: usize) -> Option<Cow<'_, str>> {
    let (length, rest) = body.split_first_chunk()?;
    let length = usize::try_from(i32::from_be_bytes(*length)).ok()?;
    rest.get(..length).filter(|text| text.len() <= max_bytes).map(decode_string)
}

fn inflate(compressed: &[u8], max_bytes: usize) -> Option<Vec<u8>> {
    let mut inflated = Vec::new();
    let mut reader = ZlibDecoder::new(compressed).take((max_bytes as u64).saturating_add(1));
    (reader.read_to_end(&mut inflated).ok()? <= max_bytes).then_some(inflated)
}
