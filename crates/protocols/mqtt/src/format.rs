//! How the broker reads, changes and answers an MQTT message.

use std::borrow::Cow;

use ferrymq_message::{
    Body, Edit, Field, Format, FormatTag, Item, Message, Neutral, Operand, Reply, Revision, Target,
    Unconvertible, Value,
};

use crate::codec::Properties;
use crate::codec::properties::{CORRELATION_DATA, PAYLOAD_FORMAT, RESPONSE_TOPIC};
use crate::envelope::{Amendment, Envelope, put_amendment};
use crate::{FORMAT, conversion};

#[derive(Debug, Clone, Copy, Default)]
pub struct MqttFormat;

impl Format for MqttFormat {
    fn tag(&self) -> FormatTag {
        FORMAT
    }

    fn name(&self) -> &'static str {
        "mqtt"
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
        let Some(envelope) = Envelope::open(message) else { return Operand::Null };
        let text = match field {
            Field::Timestamp => return Operand::Long(envelope.timestamp_ms() as i64),
            Field::BrokerInTime => return Operand::Long(envelope.arrived_ms as i64),
            Field::GroupSequence => return Operand::Int(0),
            Field::Group => None,
            Field::MessageId => Some(envelope.id().into()),
            Field::CorrelationId => {
                Properties(&message.properties).text(CORRELATION_DATA).map(Cow::from)
            }
            Field::Type => envelope.amendment(Amendment::Type).map(Cow::from),
            Field::UserId => envelope.amendment(Amendment::User).map(Cow::from),
            Field::Destination => {
                let original = envelope.original_destination();
                Some(original.unwrap_or_else(|| envelope.destination()).to_uri().into())
            }
            Field::ReplyTo => self.reply_to(message).map(|it| it.to_uri().into()),
        };
        text.map_or(Operand::Null, Operand::Text)
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        conversion::properties(message).find(|(it, _)| *it == name).map_or(Operand::Null, |it| it.1)
    }

    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>> {
        let body =
            Some(&message.body).filter(|body| body.len() <= max_bytes && message.blob.is_none())?;
        str::from_utf8(body).ok().map(Cow::Borrowed)
    }

    fn destination(&self, message: &Message) -> Option<Target> {
        Some(Envelope::open(message)?.destination())
    }

    fn reply_to(&self, message: &Message) -> Option<Target> {
        let topic = Properties(&message.properties).text(RESPONSE_TOPIC)?;
        Some(Envelope::open(message)?.spelling().destination(topic).into())
    }

    fn revise(&self, message: &Message, revision: &Revision<'_>) -> Option<Message> {
        let envelope = Envelope::open(message)?;
        let former = envelope.destination();
        let moved = revision.destination.as_ref().filter(|it| **it != former);
        let changes = [
            (Amendment::Id, revision.id.map(|id| Some(id.to_string()))),
            (Amendment::Destination, moved.map(|it| Some(it.to_uri()))),
            (Amendment::OriginalDestination, moved.map(|_| Some(former.to_uri()))),
            (Amendment::Type, revision.type_name.map(|it| Some(it.to_owned()))),
            (Amendment::User, revision.user.map(|it| it.map(str::to_owned))),
            (Amendment::Timestamp, revision.timestamp.map(|it| Some(it.unix_ms().to_string()))),
        ];
        let is_replaced = |name: &str| {
            revision.removed_properties.contains(&name)
                || revision.set_properties.iter().any(|(it, _)| it == name)
        };
        let mut amendments = Vec::new();
        for (tag, text) in envelope.all_amendments() {
            let is_stale = match tag == Amendment::Property as u8 {
                true => conversion::read_property(text).is_none_or(|(name, _)| is_replaced(name)),
                false => changes.iter().any(|(it, change)| *it as u8 == tag && change.is_some()),
            };
            if !is_stale {
                put_amendment(&mut amendments, tag, text);
            }
        }
        for (tag, change) in changes {
            change.flatten().inspect(|text| put_amendment(&mut amendments, tag as u8, text));
        }
        // A null hides a user property of that name.
        let is_users =
            |name: &&&str| Properties(&message.properties).users().any(|it| it.0 == **name);
        let removed =
            revision.removed_properties.iter().filter(is_users).map(|it| (*it, &Value::Null));
        for (name, value) in
            revision.set_properties.iter().map(|(it, value)| (&**it, value)).chain(removed)
        {
            let text = conversion::spell_property(name, value);
            put_amendment(&mut amendments, Amendment::Property as u8, &text);
        }
        let mut revised = Vec::new();
        Envelope { amendments: &amendments, ..envelope }.write(&mut revised);
        Some(Message { envelope: revised.into(), ..message.clone() })
    }

    fn edit(&self, message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
        crate::editing::edit(message, edit)
    }

    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        if message.blob.is_some()
            && Properties(&message.properties).number(PAYLOAD_FORMAT) == Some(1)
        {
            return Err(Unconvertible::BodyNeeded);
        }
        conversion::to_neutral(message)
            .ok_or_else(|| Unconvertible::Because("its MQTT envelope is damaged".into()))
    }

    fn reply(&self, request: &Message, reply: &Reply<'_>) -> Option<Message> {
        let entries =
            reply.entries.iter().map(|(name, it)| (name.clone(), Item::Value(it.clone())));
        let neutral = Neutral {
            destination: Some(reply.destination.clone()),
            correlation_id: self.field(request, Field::CorrelationId).to_text(),
            arrived_at: Some(reply.timestamp),
            body: Body::Map(entries.collect()),
            ..Neutral::default()
        };
        let message = conversion::from_neutral(neutral, Envelope::open(request)?.spelling());
        let (id, type_name) = (Some(reply.id), Some(reply.type_name));
        self.revise(&message, &Revision { id, type_name, ..Revision::default() })
    }
}
