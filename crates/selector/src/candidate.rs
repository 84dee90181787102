//! What the names in a selector stand for.

use ferrymq_message::{Field, Format, Message, Overlay, Timestamp};

use crate::datum::Datum;
use crate::number::Number;

/// A message as it stands in one queue.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub format: &'a dyn Format,
    pub message: &'a Message,
    /// Its properties win over the message's.
    pub overlay: Option<&'a Overlay>,
    pub expires_at: Option<Timestamp>,
    /// How often the message has been delivered before.
    pub delivery_count: u32,
}

pub enum Variable {
    Property(Box<str>),
    Field(Field),
    DeliveryMode,
    Priority,
    Expiration,
    Redelivered,
    DeliveryCount,
    FirstOfGroup,
    Durability,
    Size,
    Address,
    SendingConnection,
}

/// The property in which Artemis's JMS client names its connection.
const SENDING_CONNECTION: &str = "__AMQ_CID";

impl Variable {
    pub fn of_artemis(name: &str) -> Option<Self> {
        Some(match name {
            "AMQUserID" => Self::Field(Field::MessageId),
            "AMQTimestamp" => Self::Field(Field::Timestamp),
            "AMQGroupID" | "_AMQ_GROUP_ID" => Self::Field(Field::Group),
            "AMQPriority" => Self::Priority,
            "AMQExpiration" => Self::Expiration,
            "AMQDurable" => Self::Durability,
            "AMQSize" => Self::Size,
            "AMQAddress" => Self::Address,
            SENDING_CONNECTION => Self::SendingConnection,
            _ => return None,
        })
    }

    pub fn named(name: &str) -> Self {
        match name {
            "JMSMessageID" => Self::Field(Field::MessageId),
            "JMSCorrelationID" => Self::Field(Field::CorrelationId),
            "JMSType" => Self::Field(Field::Type),
            "JMSTimestamp" => Self::Field(Field::Timestamp),
            "JMSDestination" => Self::Field(Field::Destination),
            "JMSReplyTo" => Self::Field(Field::ReplyTo),
            "JMSXGroupID" => Self::Field(Field::Group),
            "JMSXGroupSeq" => Self::Field(Field::GroupSequence),
            "JMSXUserID" => Self::Field(Field::UserId),
            "JMSActiveMQBrokerInTime" => Self::Field(Field::BrokerInTime),
            "JMSDeliveryMode" => Self::DeliveryMode,
            "JMSPriority" => Self::Priority,
            "JMSExpiration" => Self::Expiration,
            "JMSRedelivered" => Self::Redelivered,
            "JMSXDeliveryCount" => Self::DeliveryCount,
            "JMSXGroupFirstForConsumer" => Self::FirstOfGroup,
            _ => Self::Property(name.into()),
        }
    }
}

impl<'a> Candidate<'a> {
    pub(crate) fn read(&self, variable: &Variable) -> Datum<'a> {
        let header = &self.message.header;
        match variable {
            Variable::Property(name) => self.property(name),
            Variable::Field(field) => self.field(*field),
            Variable::DeliveryMode if header.durable => Datum::Text("PERSISTENT".into()),
            Variable::DeliveryMode => Datum::Text("NON_PERSISTENT".into()),
            Variable::Priority => Datum::Number(Number::Int(header.priority.level().into())),
            Variable::Expiration => {
                let unix_ms = self.expires_at.map_or(0, Timestamp::unix_ms);
                Datum::Number(Number::Long(unix_ms.try_into().unwrap_or(i64::MAX)))
            }
            Variable::Redelivered => Datum::Bool(self.delivery_count > 0),
            Variable::DeliveryCount => {
                Datum::Number(Number::narrowest(i64::from(self.delivery_count) + 1))
            }
            // It is set only once a consumer has been chosen.
            Variable::FirstOfGroup => Datum::Bool(false),
            Variable::Durability if header.durable => Datum::Text("DURABLE".into()),
            Variable::Durability => Datum::Text("NON_DURABLE".into()),
            Variable::Size => {
                Datum::Number(Number::narrowest(self.message.whole_size_bytes() as i64))
            }
            Variable::Address => {
                let moved_to = self.overlay.map(|it| it.destination.clone());
                let at =
                    moved_to.or_else(|| Some(self.format.destination(self.message)?.destination));
                at.map_or(Datum::Null, |it| Datum::Text(it.address.to_string().into()))
            }
            // noLocal asks for "not this connection", which other protocols' messages must pass.
            Variable::SendingConnection => match self.property(SENDING_CONNECTION) {
                Datum::Null => Datum::Text("".into()),
                value => value,
            },
        }
    }

    fn property(&self, name: &str) -> Datum<'a> {
        let overlaid = self.overlay.and_then(|it| it.properties.iter().find(|it| it.0 == name));
        match overlaid {
            Some((_, value)) => value.into(),
            None => self.format.property(self.message, name).into(),
        }
    }

    fn field(&self, field: Field) -> Datum<'a> {
        let moved_from =
            self.overlay.filter(|it| it.origin != it.destination && !it.origin.is_topic());
        match self.format.field(self.message, field).into() {
            Datum::Text(sent_to) if field == Field::Destination => {
                match moved_from.map(|it| &it.origin.address) {
                    Some(queue) if sent_to.strip_prefix("temp-queue://") != Some(queue) => {
                        Datum::Text(format!("queue://{queue}").into())
                    }
                    _ => Datum::Text(sent_to),
                }
            }
            Datum::Null if field == Field::UserId => self.property("JMSXUserID"),
            value => value,
        }
    }
}
