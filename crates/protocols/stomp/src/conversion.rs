//! Between STOMP's messages and the neutral form, as Classic maps them.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use ferrymq_message::{Body, Item, Message, Neutral, Timestamp, Unconvertible, Value};
use foldhash::HashSet;

use crate::codec::{Headers, Lines, text};
use crate::envelope::{Envelope, Place};
use crate::maps::{self, Notation, TRANSFORMATION, TRANSFORMATION_ERROR};

pub(crate) const CORRELATION_ID: &str = "correlation-id";
pub(crate) const JMS_CORRELATION_ID: &str = "JMSCorrelationID";
pub(crate) const TYPE: &str = "type";
pub(crate) const JMS_TYPE: &str = "JMSType";
pub(crate) const GROUP: &str = "JMSXGroupID";
const GROUP_SEQUENCE: &str = "JMSXGroupSeq";
pub(crate) const REPLY_TO: &str = "reply-to";
pub(crate) const MESSAGE_TYPE: &str = "amq-msg-type";

/// Whether a header describes a frame or a delivery, so that no message may bring its own.
pub(crate) fn is_of_frame(name: &[u8]) -> bool {
    matches!(
        name,
        b"destination"
            | b"content-length"
            | b"receipt"
            | b"transaction"
            | b"message-id"
            | b"subscription"
            | b"ack"
            | b"redelivered"
    )
}

/// Whether another protocol's property would pass for what the broker says of a message.
fn is_the_brokers(name: &str) -> bool {
    is_of_frame(name.as_bytes()) || matches!(name, "JMSXUserID" | "persistent")
}

/// Whether a stored line is a property to JMS, and not one of its headers.
pub(crate) fn is_property(message: &Message, name: &str) -> bool {
    match name {
        CORRELATION_ID | JMS_CORRELATION_ID | TYPE | JMS_TYPE | GROUP | GROUP_SEQUENCE => false,
        REPLY_TO => Envelope::of(message).is_some_and(|it| it.reply_to.is_none()),
        _ => true,
    }
}

pub(crate) fn correlation_id<'a>(headers: &Headers<'a>) -> Option<Cow<'a, str>> {
    headers.text(CORRELATION_ID).or_else(|| headers.text(JMS_CORRELATION_ID))
}

pub(crate) fn type_name<'a>(headers: &Headers<'a>) -> Option<Cow<'a, str>> {
    headers.text(TYPE).or_else(|| headers.text(JMS_TYPE))
}

pub(crate) fn group_sequence(headers: &Headers<'_>) -> i32 {
    headers.text(GROUP_SEQUENCE).and_then(|it| it.trim().parse().ok()).unwrap_or(0)
}

/// How the body of a message is to be read as a map, if its sender has asked for that.
pub(crate) fn map_notation(envelope: &Envelope<'_>, lines: &[u8]) -> Option<Notation> {
    let name = Headers::stored(lines).text(TRANSFORMATION).filter(|_| !envelope.is_bytes)?;
    Notation::of_map(&name)
}

/// The map that a text body is to become, or why it stays text against its sender's wish.
fn transform(body: &[u8], name: Option<&str>) -> Option<Result<Vec<(String, Item)>, String>> {
    let name = maps::known_transformation(name?).filter(|it| *it != "jms-byte")?;
    let refusal = || format!("a SEND cannot have {name}; use jms-map-xml or jms-map-json");
    Some(Notation::of_map(name).ok_or_else(refusal).and_then(|it| maps::read_map(body, it)))
}

pub(crate) fn to_neutral(message: &Message) -> Result<Neutral, Unconvertible> {
    let malformed = || Unconvertible::Because("its envelope is malformed".into());
    let envelope = Envelope::of(message).ok_or_else(malformed)?;
    let (headers, mut seen) = (Headers::stored(&message.properties), HashSet::default());
    let named = headers.clone().map(|(name, value)| (text(name), value));
    let mut properties: Vec<(String, Value)> = named
        .filter(|(name, _)| {
            !name.is_empty() && is_property(message, name) && seen.insert(name.clone())
        })
        .map(|(name, value)| (name.into_owned(), Value::Text(text(value).into_owned())))
        .collect();

    let body = match (&message.blob, envelope.is_bytes) {
        (Some(blob), true) => Body::Large(blob.clone()),
        (Some(_), false) => return Err(Unconvertible::BodyNeeded),
        (None, true) => Body::Bytes(message.body.clone()),
        (None, false) => match transform(&message.body, headers.text(TRANSFORMATION).as_deref()) {
            Some(Ok(entries)) => Body::Map(entries),
            failed => {
                if let Some(Err(cause)) = failed {
                    properties.retain(|(name, _)| name != TRANSFORMATION_ERROR);
                    properties.push((TRANSFORMATION_ERROR.to_owned(), Value::Text(cause)));
                }
                Body::Text(String::from_utf8_lossy(&message.body).into_owned())
            }
        },
    };
    let time = |unix_ms: i64| unix_ms.try_into().ok().and_then(Timestamp::from_unix_ms);
    Ok(Neutral {
        header: message.header,
        id: envelope.id.to_owned(),
        senders_id: None,
        destination: Some(envelope.destination.to_target()),
        original_destination: envelope.original_destination.map(Place::to_target),
        reply_to: envelope.reply_to.map(Place::to_target),
        correlation_id: correlation_id(&headers).map(Cow::into_owned),
        type_name: type_name(&headers).map(Cow::into_owned),
        group: headers.text(GROUP).map(Cow::into_owned),
        group_sequence: group_sequence(&headers),
        user: envelope.user.map(str::to_owned),
        timestamp: time(envelope.timestamp_ms),
        arrived_at: time(envelope.arrived_ms),
        properties,
        body,
        advice: None,
    })
}

/// The envelope, the lines and the body. That is empty for a [`Body::Large`].
pub(crate) fn from_neutral(
    neutral: &Neutral,
    wanted: Option<Notation>,
) -> (Envelope<'_>, Vec<u8>, Bytes) {
    let (mut lines, notation) = (Vec::new(), wanted.unwrap_or(Notation::Json));
    let (body, remark): (Bytes, _) = match &neutral.body {
        Body::Empty if let Some((class, fields)) = &neutral.advice => {
            let body = maps::write_object(class, fields, notation);
            (body.into(), Some((TRANSFORMATION, notation.name_for_advisories())))
        }
        Body::Empty | Body::NoText | Body::Large(_) => (Bytes::new(), None),
        Body::Text(text) => {
            (text.clone().into(), text.contains('\0').then_some((MESSAGE_TYPE, "text")))
        }
        Body::Bytes(bytes) => (bytes.clone(), None),
        Body::Map(entries) => {
            (maps::write_map(entries, notation).into(), Some((TRANSFORMATION, notation.name())))
        }
        Body::Stream(items) => (maps::write_list(items, notation).into(), None),
        Body::Object(bytes) => {
            let cause = "Java objects are never deserialised; the body is the serialised object";
            (bytes.clone(), wanted.map(|_| (TRANSFORMATION_ERROR, cause)))
        }
    };
    let is_bytes = matches!(neutral.body, Body::Bytes(_) | Body::Large(_) | Body::Object(_));
    let envelope = Envelope {
        is_bytes,
        is_counted: is_bytes || body.contains(&0),
        timestamp_ms: neutral.timestamp.map_or(0, |at| at.unix_ms() as i64),
        id: neutral.shown_id(),
        destination: neutral.destination.as_ref().map(Place::from).unwrap_or_default(),
        original_destination: neutral.original_destination.as_ref().map(Place::from),
        reply_to: neutral.reply_to.as_ref().map(Place::from),
        user: neutral.user.as_deref(),
        ..Envelope::default()
    };

    let mut out = Lines::stored(&mut lines);
    let Neutral { correlation_id, type_name, group, group_sequence, .. } = neutral;
    for (name, value) in [(CORRELATION_ID, correlation_id), (TYPE, type_name), (GROUP, group)] {
        value.iter().for_each(|value| out.put(name, value));
    }
    if *group_sequence != 0 {
        out.put_number(GROUP_SEQUENCE, *group_sequence);
    }
    if let Some(place) = envelope.reply_to.filter(|it| !it.is_temporary) {
        out.put_joined(REPLY_TO, &[place.prefix().as_bytes(), place.name.as_bytes()]);
    }
    remark.iter().for_each(|(name, value)| out.put(name, value));
    for (name, value) in &neutral.properties {
        if !is_the_brokers(name) && remark.is_none_or(|(taken, _)| taken != name) {
            out.put_any(name.as_bytes(), spell(value).as_bytes());
        }
    }
    (envelope, lines, body)
}

pub(crate) fn spell(value: &Value) -> Cow<'_, str> {
    value.spell(|bytes| BASE64_STANDARD.encode(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_property_cannot_pass_for_a_header_of_the_broker() {
        let names = ["JMSXUserID", "persistent", "content-length", "ack", "a\nack"];
        let properties = names.map(|name| (name.to_owned(), Value::Text("1".into()))).into();
        let neutral = Neutral { properties, ..Neutral::default() };
        assert_eq!(from_neutral(&neutral, None).1, b"a\\nack:1\n");
    }
}
