//! Between Core's messages and the neutral form, as Artemis's JMS client reads them.

use ferrymq_message::{
    Destination, Message, Neutral, Overlay, RoutingType, Target, Timestamp, Unconvertible, Value,
};

use crate::codec::{Wide, properties, routing_byte, routing_type};
use crate::envelope::{Envelope, id_for};
use crate::{bodies, keys};

pub fn text(message: &Message, key: &str) -> Option<String> {
    properties::find(&message.properties, key)?.to_text()
}

fn integer(message: &Message, key: &str) -> Option<i64> {
    properties::find(&message.properties, key)?.to_integer()
}

pub fn group_sequence(message: &Message) -> i32 {
    integer(message, keys::GROUP_SEQUENCE).unwrap_or(0) as i32
}

/// A name without a scheme, as the Core API may give, is a queue's.
pub fn reply_to(message: &Message) -> Option<Target> {
    let uri = text(message, keys::REPLY_TO)?;
    let (destination, is_temporary) = match uri.split_once("://") {
        Some((scheme @ ("queue" | "temp-queue"), name)) => {
            (Destination::anycast(name), scheme != "queue")
        }
        Some((scheme @ ("topic" | "temp-topic"), name)) => {
            (Destination::multicast(name), scheme != "topic")
        }
        _ => (Destination::anycast(&uri), false),
    };
    Some(Target { destination, is_temporary })
}

pub fn original_destination(message: &Message) -> Option<Target> {
    let address = text(message, keys::ORIGINAL_ADDRESS)?.into();
    let routing = integer(message, keys::ORIGINAL_ROUTING_TYPE).and_then(routing_type);
    Some(Destination { address, routing: routing.unwrap_or(RoutingType::Anycast) }.into())
}

pub fn time(unix_ms: i64) -> Option<Timestamp> {
    unix_ms.try_into().ok().and_then(Timestamp::from_unix_ms)
}

pub fn unix_ms(time: Option<Timestamp>) -> i64 {
    time.map_or(0, |it| it.unix_ms().try_into().unwrap_or(i64::MAX))
}

/// The properties that say where a message is now, and where it was before.
pub fn whereabouts(now: &Destination, before: Option<&Destination>) -> Vec<(&'static str, Value)> {
    let mut properties = vec![(keys::ROUTING_TYPE, Value::Byte(routing_byte(now.routing)))];
    if let Some(before) = before.filter(|it| *it != now) {
        properties.push((keys::ORIGINAL_ADDRESS, Value::Text(before.address.to_string())));
        properties.push((keys::ORIGINAL_ROUTING_TYPE, Value::Byte(routing_byte(before.routing))));
    }
    properties
}

/// Those of `theirs` win over `ours` of the same names.
pub fn amend(
    stored: &[u8],
    ours: &[(&str, Value)],
    theirs: &[(String, Value)],
    removed: &[&str],
) -> Vec<u8> {
    let ours = ours.iter().filter(|(name, _)| theirs.iter().all(|(other, _)| other != name));
    let theirs = theirs.iter().map(|(name, value)| (name.as_str(), value));
    let set: Vec<_> = ours.map(|(name, value)| (*name, value)).chain(theirs).collect();
    properties::amend(stored, &set, removed)
}

/// Applies what a move has changed.
pub fn lay_over(message: &Message, overlay: &Overlay) -> Option<Message> {
    let (envelope, Overlay { destination, origin, .. }) = (Envelope::of(message)?, overlay);
    // An origin may be a wildcard, or a subscription.
    let sent_to = envelope.target().destination;
    let before = if origin.is_topic() && sent_to.is_topic() { &sent_to } else { origin };
    let moved = whereabouts(destination, Some(before).filter(|_| origin != destination));
    let address = Wide::encode(&destination.address);
    let envelope = envelope.addressed(&destination.clone().into(), Wide(&address));
    Some(envelope.reseal(message, &amend(&message.properties, &moved, &overlay.properties, &[])))
}

pub fn to_neutral(message: &Message) -> Result<Neutral, Unconvertible> {
    let malformed = || Unconvertible::Because("its envelope is malformed".into());
    let envelope = Envelope::of(message).ok_or_else(malformed)?;
    let properties = properties::entries(&message.properties)
        .filter(|(name, ..)| !keys::HEADERS.iter().any(|header| name.is(header)))
        .map(|(name, value, _)| (name.decode(), value.to_value()));
    Ok(Neutral {
        body: bodies::read(envelope.body_type, message, Neutral::MAX_BODY_BYTES)?,
        header: message.header,
        id: envelope.printed_id(),
        destination: Some(envelope.target()),
        original_destination: original_destination(message),
        reply_to: reply_to(message),
        correlation_id: text(message, keys::CORRELATION_ID),
        type_name: text(message, keys::TYPE),
        group: text(message, keys::GROUP),
        group_sequence: group_sequence(message),
        user: text(message, keys::USER),
        timestamp: time(envelope.timestamp_ms),
        arrived_at: time(envelope.arrived_ms),
        properties: properties.collect(),
        ..Neutral::default()
    })
}

/// An error says why Core cannot carry it.
pub fn from_neutral(neutral: &Neutral) -> Result<Message, &'static str> {
    let (body_type, body) = bodies::write(&neutral.body)?;
    let target = neutral.destination.clone().unwrap_or_else(|| Destination::anycast("").into());
    let address = Wide::encode(&target.destination.address);
    let envelope = Envelope {
        shows_id: true,
        body_type,
        priority: neutral.header.priority.level() as i8,
        timestamp_ms: unix_ms(neutral.timestamp),
        arrived_ms: unix_ms(neutral.arrived_at),
        id: id_for(neutral.shown_id()),
        ..Envelope::default()
    };
    let before = neutral.original_destination.as_ref().map(|it| &it.destination);
    let mut headers = whereabouts(&target.destination, before);
    let texts = [
        (keys::CORRELATION_ID, neutral.correlation_id.clone()),
        (keys::TYPE, neutral.type_name.clone()),
        (keys::REPLY_TO, neutral.reply_to.as_ref().map(Target::to_uri)),
        (keys::GROUP, neutral.group.clone()),
        (keys::USER, neutral.user.clone()),
        (
            keys::FOREIGN_ID,
            Some(neutral.shown_id().to_owned()).filter(|it| *it != envelope.printed_id()),
        ),
    ];
    headers.extend(texts.into_iter().filter_map(|(key, text)| Some((key, Value::Text(text?)))));
    if neutral.group_sequence != 0 {
        headers.push((keys::GROUP_SEQUENCE, Value::Int(neutral.group_sequence)));
    }
    if let Some(blob) = neutral.blob() {
        headers.push((keys::PLAIN_SIZE, Value::Long(blob.size_bytes() as i64)));
    }
    // Another protocol's property must not pass for what the broker says, or hide the message.
    let own = neutral.properties.iter().map(|(name, value)| (name.as_str(), value)).filter(|it| {
        !keys::HEADERS.contains(&it.0)
            && it.0 != keys::FORCED_SEQUENCE
            && headers.iter().all(|(header, _)| *header != it.0)
    });
    let properties = properties::encode(headers.iter().map(|(key, it)| (*key, it)).chain(own));
    let sealed = envelope.addressed(&target, Wide(&address)).seal(neutral.header, &properties, &[]);
    Ok(Message { body, blob: neutral.blob().cloned(), ..sealed })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use bytes::Bytes;
    use ferrymq_message::{Body, Header, Item, Priority};

    use super::*;

    fn with_body(body: Body) -> Neutral {
        Neutral {
            header: Header { durable: true, priority: Priority::HIGHEST, ..Header::default() },
            id: "ID:0a1b2c3d-0000-1111-2222-333344445555".into(),
            destination: Some(Destination::multicast("to").into()),
            reply_to: Some(Target {
                destination: Destination::anycast("back"),
                is_temporary: true,
            }),
            correlation_id: Some("é".into()),
            group: Some("group".into()),
            group_sequence: -1,
            timestamp: time(5),
            properties: vec![("n".into(), Value::Short(-1)), ("🚢".into(), Value::Null)],
            body,
            ..Neutral::default()
        }
    }

    #[test]
    fn every_body_and_header_comes_back() {
        let values =
            [Value::Text("\0🚢".repeat(9)), Value::Null, Value::Float(0.5), Value::Char(7)];
        let items = values.map(Item::Value);
        for body in [
            Body::Empty,
            Body::NoText,
            Body::Text("\0🚢".into()),
            Body::Bytes(Bytes::from_static(b"\0\xff")),
            Body::Map(items.iter().map(|it| (format!("{it:?}"), it.clone())).collect()),
            Body::Stream(items.to_vec()),
            Body::Object(Bytes::from_static(b"\xac\xed")),
        ] {
            let neutral = with_body(body);
            assert_eq!(to_neutral(&from_neutral(&neutral).unwrap()), Ok(neutral));
        }
    }

    #[test]
    fn an_id_that_is_no_uuid_is_kept_in_a_property_and_no_property_passes_for_a_header() {
        let properties = vec![(keys::USER.into(), Value::Text("admin".into()))];
        let neutral = Neutral { id: "ID:host:1".into(), properties, ..Neutral::default() };
        let message = from_neutral(&neutral).unwrap();
        assert_eq!(text(&message, keys::FOREIGN_ID), Some(neutral.id));
        assert_eq!(text(&message, keys::USER), None);
    }

    #[test]
    fn a_compressed_body_is_inflated_and_a_damaged_or_nested_one_refused() {
        let mut message = from_neutral(&with_body(Body::Text("text".into()))).unwrap();
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        encoder.write_all(&message.body).unwrap();
        message.properties = properties::encode([(keys::COMPRESSED, &Value::Bool(true))]).into();
        assert!(matches!(to_neutral(&message), Err(Unconvertible::Because(_))));
        message.body = encoder.finish().unwrap().into();
        assert_eq!(to_neutral(&message).unwrap().body, Body::Text("text".into()));
        assert!(bodies::read(bodies::TEXT, &message, 12).is_err());
        // Management looks at a large message without its body.
        message.body = Bytes::new();
        assert_eq!(to_neutral(&message).unwrap().body, Body::NoText);
        assert!(from_neutral(&with_body(Body::Stream(vec![Item::List(Vec::new())]))).is_err());
    }
}
