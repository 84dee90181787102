//! Writes a plugin's changes into an OpenWire message.

use bytes::Bytes;
use ferrymq_message::{Edit, Message, NewBody, Priority, Revision};

use crate::codec::{DecodeError, Decoder, Encoder, Format, MessageKind, WireMessage};
use crate::{conversion, envelope};

pub(crate) fn edit(message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
    edited(message, edit).map_err(|_| "the message is malformed")
}

fn edited(message: &Message, edit: &Edit<'_>) -> Result<Message, DecodeError> {
    let revision = Revision {
        type_name: edit.type_name,
        set_properties: edit.set_properties.clone(),
        removed_properties: &edit.removed_properties,
        ..Revision::default()
    };
    let mut edited = envelope::revise(message, &revision)?;
    let mut wire: Box<WireMessage> = Decoder::standalone(&edited.envelope)?;
    if Priority::clamped(wire.priority.into()) != message.header.priority {
        wire.priority = message.header.priority.level() as i8;
    }
    wire.correlation_id = edit.correlation_id.map(Into::into).or(wire.correlation_id.take());
    if let Some(body) = edit.body {
        (wire.kind, edited.body) = match body {
            NewBody::Text(text) => (MessageKind::Text, conversion::text_content(text)),
            NewBody::Bytes(bytes) => (MessageKind::Bytes, Bytes::copy_from_slice(bytes)),
        };
        (wire.content, wire.is_compressed) = (Some(Bytes::new()), false);
        (wire.blob, edited.blob) = (None, None);
    }
    edited.envelope = Encoder::new(Format::STANDALONE).standalone(&wire, &[]);
    Ok(edited)
}
