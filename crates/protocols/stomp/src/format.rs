//! How the broker reads, changes and answers a STOMP message.

use std::borrow::Cow;

use ferrymq_message::{
    CorrelationHash, Edit, Field, Format, FormatTag, Header, Item, Message, Neutral, Operand,
    Reply, Revision, Target, Unconvertible, Value,
};

use crate::codec::{Headers, Lines};
use crate::conversion::{self, CORRELATION_ID, GROUP, TYPE};
use crate::envelope::{Envelope, FORMAT, Place, amend};
use crate::maps::{self, Notation};

#[derive(Debug, Clone, Copy, Default)]
pub struct StompFormat;

impl Format for StompFormat {
    fn tag(&self) -> FormatTag {
        FORMAT
    }

    fn name(&self) -> &'static str {
        "stomp"
    }

    fn field<'a>(&self, message: &'a Message, field: Field) -> Operand<'a> {
        let Some(envelope) = Envelope::of(message) else { return Operand::Null };
        let headers = Headers::stored(&message.properties);
        let uri = |place: Place<'_>| Cow::Owned(place.to_target().to_uri());
        let text = match field {
            Field::Timestamp => return Operand::Long(envelope.timestamp_ms),
            Field::BrokerInTime => return Operand::Long(envelope.arrived_ms),
            Field::GroupSequence => return Operand::Int(conversion::group_sequence(&headers)),
            Field::CorrelationId => conversion::correlation_id(&headers),
            Field::Type => conversion::type_name(&headers),
            Field::Group => headers.text(GROUP),
            Field::UserId => envelope.user.map(Cow::Borrowed),
            Field::MessageId => Some(envelope.id.into()),
            Field::ReplyTo => envelope.reply_to.map(uri),
            Field::Destination => {
                Some(uri(envelope.original_destination.unwrap_or(envelope.destination)))
            }
        };
        text.map_or(Operand::Null, Operand::Text)
    }

    fn property<'a>(&self, message: &'a Message, name: &str) -> Operand<'a> {
        let value = Headers::stored(&message.properties).text(name);
        value
            .filter(|_| conversion::is_property(message, name))
            .map_or(Operand::Null, Operand::Text)
    }

    fn text<'a>(&self, message: &'a Message, max_bytes: usize) -> Option<Cow<'a, str>> {
        let is_at_hand = message.blob.is_none() && message.body.len() <= max_bytes;
        is_at_hand.then(|| str::from_utf8(&message.body).ok())?.map(Cow::Borrowed)
    }

    fn destination(&self, message: &Message) -> Option<Target> {
        Some(Envelope::of(message)?.destination.to_target())
    }

    fn reply_to(&self, message: &Message) -> Option<Target> {
        Envelope::of(message)?.reply_to.map(Place::to_target)
    }

    fn revise(&self, message: &Message, revision: &Revision<'_>) -> Option<Message> {
        let (mut envelope, id) = (Envelope::of(message)?, revision.id.map(|id| id.to_string()));
        envelope.id = id.as_deref().unwrap_or(envelope.id);
        let destination = revision.destination.as_ref().map(Place::from);
        if let Some(destination) = destination.filter(|it| *it != envelope.destination) {
            envelope.original_destination = Some(envelope.destination);
            envelope.destination = destination;
        }
        envelope.timestamp_ms =
            revision.timestamp.map_or(envelope.timestamp_ms, |at| at.unix_ms() as i64);
        envelope.user = revision.user.unwrap_or(envelope.user);

        let mut set = revision.set_properties.clone();
        set.extend(revision.type_name.map(|it| (TYPE.to_owned(), Value::Text(it.to_owned()))));
        let mut lines = amend(&message.properties, &set, revision.removed_properties);
        let (body, blob) = (message.body.clone(), message.blob.clone());
        Some(Message { body, blob, ..envelope.seal(message.header, &mut lines, &[]) })
    }

    fn edit(&self, message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
        crate::editing::edit(message, edit)
    }

    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        conversion::to_neutral(message)
    }

    fn reply(&self, request: &Message, reply: &Reply<'_>) -> Option<Message> {
        let (id, now_ms) = (reply.id.to_string(), reply.timestamp.unix_ms() as i64);
        let envelope = Envelope {
            timestamp_ms: now_ms,
            arrived_ms: now_ms,
            id: &id,
            destination: reply.destination.into(),
            ..Envelope::default()
        };
        let correlation_id = conversion::correlation_id(&Headers::stored(&request.properties));
        let correlation = correlation_id.as_deref().map(CorrelationHash::of);
        let mut lines = Vec::new();
        let mut out = Lines::stored(&mut lines);
        correlation_id.iter().for_each(|id| out.put(CORRELATION_ID, id.as_bytes()));
        out.put(TYPE, reply.type_name);
        out.put(maps::TRANSFORMATION, Notation::Json.name());
        let entries = reply.entries.iter().map(|(key, it)| (key.clone(), Item::Value(it.clone())));
        let body = maps::write_map(&entries.collect::<Vec<_>>(), Notation::Json);
        Some(envelope.seal(
            Header { correlation, ..Header::default() },
            &mut lines,
            body.as_bytes(),
        ))
    }
}
