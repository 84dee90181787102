//! How the broker reads, changes and answers a Core message.

use std::borrow::Cow;

use ferrymq_message::{
    Body, CorrelationHash, Edit, Field, Format, FormatTag, Header, Item, Message, Neutral, Operand,
    Reply, Revision, Target, Unconvertible, Value,
};

use crate::codec::{Wide, properties};
use crate::conversion::{self, text};
use crate::envelope::{Envelope, FORMAT, id_for};
use crate::{bodies, keys};

#[derive(Debug, Clone, Copy, Default)]
pub struct CoreFormat;

impl Format for CoreFormat {
    fn tag(&self) -> FormatTag {
        FORMAT
    }

    fn name(&self) -> &'static str {
        "core"
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
        let Some(envelope) = Envelope::of(message) else { return Operand::Null };
        let found = match field {
            Field::Timestamp => return Operand::Long(envelope.timestamp_ms),
            Field::BrokerInTime => return Operand::Long(envelope.arrived_ms),
            Field::GroupSequence => return Operand::Int(conversion::group_sequence(message)),
            Field::MessageId => Some(envelope.printed_id()),
            Field::CorrelationId => text(message, keys::CORRELATION_ID),
            Field::Type => text(message, keys::TYPE),
            Field::Group => text(message, keys::GROUP),
            Field::UserId => text(message, keys::USER),
            Field::ReplyTo => conversion::reply_to(message).map(|it| it.to_uri()),
            Field::Destination => {
                let original = conversion::original_destination(message);
                Some(original.unwrap_or_else(|| envelope.target()).to_uri())
            }
        };
        found.map_or(Operand::Null, |it| Operand::Text(it.into()))
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        properties::find(&message.properties, name).map_or(Operand::Null, |it| it.to_operand())
    }

    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>> {
        // A character takes two bytes, and five come before the first.
        let max_body_bytes = max_bytes.saturating_mul(2).saturating_add(5);
        if Envelope::of(message)?.body_type != bodies::TEXT || message.body.len() > max_body_bytes {
            return None;
        }
        match bodies::read(bodies::TEXT, message, max_body_bytes) {
            Ok(Body::Text(text)) if text.len() <= max_bytes => Some(text.into()),
            _ => None,
        }
    }

    fn destination(&self, message: &Message) -> Option<Target> {
        Some(Envelope::of(message)?.target())
    }

    fn reply_to(&self, message: &Message) -> Option<Target> {
        conversion::reply_to(message)
    }

    fn revise(&self, message: &Message, revision: &Revision<'_>) -> Option<Message> {
        let (mut envelope, mut set, address) = (
            Envelope::of(message)?,
            Vec::new(),
            revision.destination.as_ref().map(|it| Wide::encode(&it.destination.address)),
        );
        let before = envelope.target();
        if let Some((target, address)) = revision.destination.as_ref().zip(address.as_deref())
            && *target != before
        {
            set = conversion::whereabouts(&target.destination, Some(&before.destination));
            envelope = envelope.addressed(target, Wide(address));
        }
        if let Some(id) = revision.id {
            (envelope.id, envelope.shows_id) = (id_for(&id.to_string()), true);
        }
        if revision.timestamp.is_some() {
            envelope.timestamp_ms = conversion::unix_ms(revision.timestamp);
        }
        let texts = [(keys::TYPE, revision.type_name), (keys::USER, revision.user.flatten())];
        set.extend(texts.into_iter().filter_map(|(key, it)| Some((key, Value::Text(it?.into())))));
        let mut removed = revision.removed_properties.to_vec();
        removed.extend(revision.user.map(|_| keys::USER));
        let properties =
            conversion::amend(&message.properties, &set, &revision.set_properties, &removed);
        Some(envelope.reseal(message, &properties))
    }

    fn edit(&self, message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
        crate::editing::edit(message, edit)
    }

    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        conversion::to_neutral(message)
    }

    fn reply(&self, request: &Message, reply: &Reply<'_>) -> Option<Message> {
        let correlation_id = text(request, keys::CORRELATION_ID);
        let correlation = correlation_id.as_deref().map(CorrelationHash::of);
        let entries = reply.entries.iter().map(|(key, it)| (key.clone(), Item::Value(it.clone())));
        let neutral = Neutral {
            header: Header { correlation, ..Header::default() },
            id: reply.id.to_string(),
            destination: Some(reply.destination.clone()),
            correlation_id,
            type_name: Some(reply.type_name.to_owned()),
            timestamp: Some(reply.timestamp),
            arrived_at: Some(reply.timestamp),
            body: Body::Map(entries.collect()),
            ..Neutral::default()
        };
        conversion::from_neutral(&neutral).ok()
    }
}
