//! How the broker reads, changes and answers an AMQP message.

use std::borrow::Cow;

use ferrymq_message::{
    Body, CorrelationHash, Edit, Field, Format, FormatTag, Header, Item, Message, Neutral, Operand,
    Reply, Revision, Target, Unconvertible,
};

use crate::address::Place;
use crate::codec::{Binary, Compound, Encoded, Field as _, code};
use crate::conversion::values::{operand, put_value};
use crate::conversion::{self, ids};
use crate::envelope::{Envelope, FORMAT, Opened, time};
use crate::restamping;
use crate::sections::Head;

#[derive(Debug, Clone, Copy, Default)]
pub struct AmqpFormat;

impl Format for AmqpFormat {
    fn tag(&self) -> FormatTag {
        FORMAT
    }

    fn name(&self) -> &'static str {
        "amqp"
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
        let Ok(Opened { envelope, head }) = Opened::of(message) else { return Operand::Null };
        let properties = head.properties().unwrap_or_default();
        let uri = |place: Place<'_>| Cow::Owned(place.to_target().to_uri());
        let text = match field {
            Field::Timestamp => {
                return Operand::Long(
                    time(properties.creation_time).map_or(0, |at| at.unix_ms() as i64),
                );
            }
            Field::BrokerInTime => return Operand::Long(envelope.arrived_ms as i64),
            Field::GroupSequence => return Operand::Int(conversion::group_sequence(&properties)),
            Field::MessageId => {
                ids::message_id(properties.message_id).or_else(|| Some(envelope.id().into()))
            }
            Field::CorrelationId => ids::correlation_id(properties.correlation_id),
            Field::Type => properties.subject.text(),
            Field::Group => properties.group_id.text(),
            Field::UserId => conversion::user(&properties),
            Field::ReplyTo => envelope.reply_to.map(uri),
            Field::Destination => {
                Some(uri(envelope.original_destination.unwrap_or(envelope.destination)))
            }
        };
        text.map_or(Operand::Null, Operand::Text)
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        let Ok((head, _)) = Head::scan(&message.properties) else { return Operand::Null };
        let amended = Envelope::is_amended(message)
            .then(|| Envelope::of(message).ok()?.amendments.get(name))
            .flatten();
        let value = amended.or_else(|| head.application.value.get(name));
        value.or_else(|| conversion::vendor_property(&head, name)).map_or(Operand::Null, operand)
    }

    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>> {
        let lead = Head::scan(&message.properties).ok()?.0.lead?;
        let content = message.body.get(..lead.content_bytes).filter(|it| it.len() <= max_bytes)?;
        str::from_utf8(content).ok().map(Cow::Borrowed)
    }

    fn destination(&self, message: &Message) -> Option<Target> {
        Some(Envelope::of(message).ok()?.destination.to_target())
    }

    fn reply_to(&self, message: &Message) -> Option<Target> {
        Envelope::of(message).ok()?.reply_to.map(Place::to_target)
    }

    fn revise(&self, message: &Message, revision: &Revision<'_>) -> Option<Message> {
        let opened = Opened::of(message).ok()?;
        let id = revision.id.map(|id| id.to_string());
        let head = restamping::revised(message, &opened, revision, id.as_deref()).ok()?;
        let amendments = amend(&opened, revision);
        let mut envelope = Envelope { amendments: Encoded::of(&amendments), ..opened.envelope };
        if let Some(id) = revision.id {
            (envelope.sender, envelope.number) = (Binary(id.node.as_bytes()), id.number);
        }
        let destination = revision.destination.as_ref().map(Place::from);
        if let Some(destination) = destination.filter(|it| *it != envelope.destination) {
            envelope.original_destination = Some(envelope.destination);
            envelope.destination = destination;
        }
        let (body, blob) = (message.body.clone(), message.blob.clone());
        Some(Message {
            body,
            blob,
            ..envelope.seal(message.header, &[&head], &[], &mut Vec::new())
        })
    }

    fn edit(&self, message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
        conversion::edit(message, edit)
    }

    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        conversion::to_neutral(message)
    }

    fn reply(&self, request: &Message, reply: &Reply<'_>) -> Option<Message> {
        let asked = Head::scan(&request.properties).ok()?.0.properties().ok()?;
        let correlation_id = ids::correlation_id(asked.correlation_id).map(Cow::into_owned);
        let correlation = correlation_id.as_deref().map(CorrelationHash::of);
        let entries = reply.entries.iter().map(|(key, it)| (key.clone(), Item::Value(it.clone())));
        let neutral = Neutral {
            header: Header { correlation, ..Header::default() },
            id: reply.id.to_string(),
            destination: Some(reply.destination.clone()),
            correlation_id,
            type_name: Some(reply.type_name.to_owned()),
            timestamp: Some(reply.timestamp),
            body: Body::Map(entries.collect()),
            ..Neutral::default()
        };
        let envelope = Envelope {
            arrived_ms: reply.timestamp.unix_ms(),
            sender: Binary(reply.id.node.as_bytes()),
            number: reply.id.number,
            destination: reply.destination.into(),
            ..Envelope::default()
        };
        let (head, body) = conversion::from_neutral(&neutral, 0, envelope.arrived_ms);
        Some(envelope.seal(neutral.header, &[&head], &body, &mut Vec::new()))
    }
}

/// The envelope's amendments after a revision.
fn amend(Opened { envelope, head }: &Opened<'_>, revision: &Revision<'_>) -> Vec<u8> {
    let is_set = |name: &str| revision.set_properties.iter().any(|(it, _)| it == name);
    let is_replaced = |name: &str| is_set(name) || revision.removed_properties.contains(&name);
    let mut out = Vec::new();
    let mut map = Compound::new(&mut out, code::MAP_8);
    for (name, value) in envelope.amendments.entries() {
        if !name.text().is_some_and(|name| is_replaced(&name)) {
            map.put(&name);
            map.put(&value);
        }
    }
    for (name, value) in &revision.set_properties {
        map.put(&name.as_str());
        map.put_with(|out| put_value(out, value));
    }
    for name in revision.removed_properties {
        if !is_set(name) && head.application.value.get(name).is_some() {
            map.put(name);
            map.put(&Encoded::default());
        }
    }
    map.end();
    let is_empty = Encoded::of(&out).entries().next().is_none();
    if is_empty { Encoded::default().to_vec() } else { out }
}
