//! Between MQTT's messages and the neutral form.

use std::borrow::Cow;

use bytes::Bytes;
use ferrymq_broker::RETAINED_PROPERTY;
use ferrymq_message::{
    Body, Destination, Format, Item, Message, Neutral, Operand, Target, Timestamp, Value,
};
use foldhash::HashSet;

use crate::MqttFormat;
use crate::codec::properties::{
    CONTENT_TYPE, CORRELATION_DATA, MAX_BYTES, MAX_COUNT, PAYLOAD_FORMAT, RESPONSE_TOPIC, USER,
};
use crate::codec::writer::{is_string, put_binary};
use crate::codec::{Properties, Qos};
use crate::envelope::{Amendment, Envelope};
use crate::topics::Spelling;

/// The first two are Classic's.
pub(crate) const QOS_PROPERTY: &str = "ActiveMQ.MQTT.QoS";
pub(crate) const RETAIN_PROPERTY: &str = "ActiveMQ.Retain";
pub(crate) const CONTENT_TYPE_PROPERTY: &str = "content-type";

impl Envelope<'_> {
    pub fn id(&self) -> String {
        let own = || format!("ID:mqtt-{:x}:{}", self.connection, self.number);
        self.amendment(Amendment::Id).map_or_else(own, str::to_owned)
    }

    pub fn timestamp_ms(&self) -> u64 {
        self.amendment(Amendment::Timestamp)
            .and_then(|it| it.parse().ok())
            .unwrap_or(self.arrived_ms)
    }

    pub fn spelling(&self) -> Spelling {
        self.amendment(Amendment::Spelling).and_then(Spelling::parse).unwrap_or(Spelling::CLASSIC)
    }

    pub fn destination(&self) -> Target {
        let amended = self.amendment(Amendment::Destination).and_then(read_target);
        amended.unwrap_or_else(|| self.spelling().destination(self.topic).into())
    }

    pub fn original_destination(&self) -> Option<Target> {
        self.amendment(Amendment::OriginalDestination).and_then(read_target)
    }
}

fn read_target(uri: &str) -> Option<Target> {
    let (scheme, name) = uri.split_once("://")?;
    let make =
        if scheme.ends_with("topic") { Destination::multicast } else { Destination::anycast };
    Some(Target { destination: make(name), is_temporary: scheme.starts_with("temp-") })
}

/// For an [`Amendment::Property`]. The broker sets no other types than these.
pub(crate) fn spell_property(name: &str, value: &Value) -> String {
    let letter = match value {
        Value::Null => 'n',
        Value::Bool(_) => 'b',
        Value::Int(_) => 'i',
        Value::Long(_) => 'l',
        _ => 't',
    };
    format!("{letter}{name}\0{}", spell(value))
}

pub(crate) fn read_property(text: &str) -> Option<(&str, Operand<'_>)> {
    let (letter, rest) = text.split_at_checked(1)?;
    let (name, value) = rest.split_once('\0')?;
    let value = match letter {
        "n" => Operand::Null,
        "b" => Operand::Bool(value.parse().ok()?),
        "i" => Operand::Int(value.parse().ok()?),
        "l" => Operand::Long(value.parse().ok()?),
        _ => Operand::Text(value.into()),
    };
    Some((name, value))
}

/// As other protocols see them. Of those with one name, the first counts.
pub(crate) fn properties(message: &Message) -> impl Iterator<Item = (&str, Operand<'_>)> {
    let sent = Properties(&message.properties);
    let own = Envelope::open(message).into_iter().flat_map(|envelope| {
        let amended = envelope.all_amendments().filter(|it| it.0 == Amendment::Property as u8);
        let retain = if envelope.is_retained { Operand::Bool(true) } else { Operand::Null };
        let flags = [(QOS_PROPERTY, Operand::Int(envelope.qos as i32)), (RETAIN_PROPERTY, retain)];
        amended.filter_map(|(_, text)| read_property(text)).chain(flags)
    });
    let content_type = sent.text(CONTENT_TYPE).map(|it| (CONTENT_TYPE_PROPERTY, it));
    let texts = content_type.into_iter().chain(sent.users());
    own.chain(texts.map(|(name, text)| (name, Operand::Text(text.into()))))
}

pub(crate) fn to_neutral(message: &Message) -> Option<Neutral> {
    let (envelope, sent) = (Envelope::open(message)?, Properties(&message.properties));
    let mut seen = HashSet::default();
    let firsts = properties(message).filter(|(name, _)| !name.is_empty() && seen.insert(*name));
    let properties = firsts.filter_map(|(name, operand)| {
        let value = match operand {
            Operand::Bool(value) => Value::Bool(value),
            Operand::Int(value) => Value::Int(value),
            Operand::Long(value) => Value::Long(value),
            other => Value::Text(other.to_text()?),
        };
        Some((name.to_owned(), value))
    });
    let is_text = sent.number(PAYLOAD_FORMAT) == Some(1);
    let text = is_text.then(|| str::from_utf8(&message.body).ok()).flatten();
    Some(Neutral {
        header: message.header,
        id: envelope.id(),
        senders_id: None,
        destination: Some(envelope.destination()),
        original_destination: envelope.original_destination(),
        reply_to: MqttFormat.reply_to(message),
        correlation_id: sent.text(CORRELATION_DATA).map(str::to_owned),
        type_name: envelope.amendment(Amendment::Type).map(str::to_owned),
        user: envelope.amendment(Amendment::User).map(str::to_owned),
        timestamp: Timestamp::from_unix_ms(envelope.timestamp_ms()),
        arrived_at: Timestamp::from_unix_ms(envelope.arrived_ms),
        properties: properties.collect(),
        body: match (&message.blob, text) {
            (Some(blob), _) => Body::Large(blob.clone()),
            (None, Some(text)) => Body::Text(text.into()),
            (None, None) => Body::Bytes(message.body.clone()),
        },
        ..Neutral::default()
    })
}

/// A large body stays a blob.
pub(crate) fn from_neutral(neutral: Neutral, spelling: Spelling) -> Message {
    let find = |name| neutral.properties.iter().find(|(it, _)| it == name).map(|(_, it)| spell(it));
    let usual = if neutral.header.durable { Qos::ExactlyOnce } else { Qos::AtLeastOnce };
    // A virtual topic's queue stands for the topic that fed it.
    let candidates = [&neutral.destination, &neutral.original_destination];
    let topic = candidates.into_iter().flatten().find(|it| it.destination.is_topic());
    let address = topic.or(neutral.destination.as_ref()).map_or("", |it| &it.destination.address);
    let envelope = Envelope {
        qos: find(QOS_PROPERTY).and_then(|it| Qos::of(it.parse().ok()?)).unwrap_or(usual),
        is_retained: find(RETAIN_PROPERTY).is_some_and(|it| it == "true"),
        arrived_ms: neutral.arrived_at.map_or(0, Timestamp::unix_ms),
        connection: 0,
        number: 0,
        topic: &Some(spelling.topic(address)).filter(|it| is_string(it)).unwrap_or_default(),
        client_id: &[],
        amendments: &spelling.amendments(),
    };
    let sealed = envelope.seal(Properties(&encode_properties(&neutral, spelling)), &[]);
    let blob = neutral.blob().cloned();
    let body = match neutral.body {
        Body::Empty | Body::NoText | Body::Large(_) => Bytes::new(),
        Body::Text(text) => text.into(),
        Body::Bytes(bytes) | Body::Object(bytes) => bytes,
        Body::Map(entries) => spell_item(&Item::Map(entries)).into_owned().into(),
        Body::Stream(items) => spell_item(&Item::List(items)).into_owned().into(),
    };
    Message { header: neutral.header, body, blob, ..sealed }
}

/// What MQTT cannot spell, or has no room for, is left out.
fn encode_properties(neutral: &Neutral, spelling: Spelling) -> Vec<u8> {
    let mut out = Vec::new();
    if matches!(neutral.body, Body::Text(_) | Body::Map(_) | Body::Stream(_)) {
        out.extend([PAYLOAD_FORMAT, 1]);
    }
    let mut put = |id: u8, texts: &[&str]| {
        if out.len() < MAX_BYTES && texts.iter().all(|it| is_string(it)) {
            out.push(id);
            texts.iter().for_each(|text| put_binary(&mut out, text));
        }
    };
    if let Some(Target { destination, is_temporary: false }) = &neutral.reply_to
        && destination.is_topic()
        && !destination.address.is_empty()
    {
        put(RESPONSE_TOPIC, &[&spelling.topic(&destination.address)]);
    }
    neutral.correlation_id.iter().for_each(|id| put(CORRELATION_DATA, &[id]));
    if let Some((_, value)) = neutral.properties.iter().find(|it| it.0 == CONTENT_TYPE_PROPERTY) {
        put(CONTENT_TYPE, &[&spell(value)]);
    }
    let mapped = [QOS_PROPERTY, RETAIN_PROPERTY, RETAINED_PROPERTY, CONTENT_TYPE_PROPERTY];
    for (name, value) in neutral.properties.iter().take(MAX_COUNT) {
        if !mapped.contains(&&**name) && *value != Value::Null {
            put(USER, &[name, &spell(value)]);
        }
    }
    out
}

pub(crate) fn spell(value: &Value) -> Cow<'_, str> {
    value.spell(|bytes| bytes.iter().map(|it| format!("{it:02x}")).collect())
}

/// As Java prints a map or a list.
fn spell_item(item: &Item) -> Cow<'_, str> {
    match item {
        Item::Value(value) => spell(value),
        Item::List(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(spell_item)).join(", ")).into()
        }
        Item::Map(entries) => {
            let entries = entries.iter().map(|(name, it)| format!("{name}={}", spell_item(it)));
            format!("{{{}}}", Vec::from_iter(entries).join(", ")).into()
        }
    }
}
