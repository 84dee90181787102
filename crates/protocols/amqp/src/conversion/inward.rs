//! From a stored AMQP message to the neutral form.

use std::borrow::Cow;

use ferrymq_message::{Message, Neutral, Timestamp, Unconvertible, Value as Jms};
use foldhash::HashSet;

use super::values::scalar;
use super::*;
use crate::address::Place;
use crate::codec::{Encoded, Properties, Value};
use crate::envelope::{Opened, time};
use crate::sections::Head;

pub(crate) fn to_neutral(message: &Message) -> Result<Neutral, Unconvertible> {
    let Opened { envelope, head } = Opened::of(message)?;
    let fields = head.properties()?;
    let (body, footer) = bodies::read(message, &head, &fields)?;

    let (mut properties, mut seen) = (Vec::new(), HashSet::default());
    let mut add = |name: String, value: Encoded<'_>, keeps_null: bool| {
        let value = scalar(value).filter(|it| keeps_null || *it != Jms::Null);
        if seen.insert(name.clone()) {
            properties.extend(value.map(|value| (name, value)));
        }
    };
    for (map, prefix, keeps_null) in [
        (envelope.amendments, "", false),
        (head.application.value, "", true),
        (head.annotations.value, ANNOTATION_PREFIX, false),
        (footer, FOOTER_PREFIX, false),
    ] {
        let named = map.entries().filter_map(|(key, value)| Some((key.text()?, value)));
        for (name, value) in named.filter(|(name, _)| !name.is_empty()) {
            // Those have become the kinds of the body and of the destinations.
            if prefix.is_empty() || ![BODY_KIND, DESTINATION_KIND, REPLY_TO_KIND].contains(&&*name)
            {
                add([prefix, &name].concat(), value, keeps_null);
            }
        }
    }
    for (name, value) in vendor_fields(&fields) {
        add(name.to_owned(), value, false);
    }

    let owned = |text: Option<Cow<'_, str>>| text.map(Cow::into_owned);
    Ok(Neutral {
        header: message.header,
        id: envelope.id(),
        senders_id: owned(ids::message_id(fields.message_id)),
        destination: Some(envelope.destination.to_target()),
        original_destination: envelope.original_destination.map(Place::to_target),
        reply_to: envelope.reply_to.map(Place::to_target),
        correlation_id: owned(ids::correlation_id(fields.correlation_id)),
        type_name: owned(fields.subject.text()),
        group: owned(fields.group_id.text()),
        group_sequence: group_sequence(&fields),
        user: owned(user(&fields)),
        timestamp: time(fields.creation_time),
        arrived_at: Timestamp::from_unix_ms(envelope.arrived_ms),
        properties,
        body,
        advice: None,
    })
}

/// Java's negative numbers are the upper half of the unsigned ones.
pub(crate) fn group_sequence(properties: &Properties<'_>) -> i32 {
    properties.group_sequence.integer().unwrap_or(0) as i32
}

pub(crate) fn user<'a>(properties: &Properties<'a>) -> Option<Cow<'a, str>> {
    match properties.user_id.value().ok()? {
        Value::Binary(name) if !name.is_empty() => Some(String::from_utf8_lossy(name)),
        _ => None,
    }
}

/// What a selector finds under a `JMS_AMQP_…` name.
pub(crate) fn vendor_property<'a>(head: &Head<'a>, name: &str) -> Option<Encoded<'a>> {
    match name.strip_prefix(ANNOTATION_PREFIX) {
        Some(annotation) => head.annotations.value.get(annotation),
        None if name.starts_with("JMS_AMQP_") => {
            let fields = vendor_fields(&head.properties().ok()?);
            fields.into_iter().find(|(known, _)| *known == name).map(|(_, value)| value)
        }
        None => None,
    }
}

fn vendor_fields<'a>(properties: &Properties<'a>) -> [(&'static str, Encoded<'a>); 3] {
    [
        (CONTENT_TYPE, properties.content_type),
        (CONTENT_ENCODING, properties.content_encoding),
        (REPLY_TO_GROUP, properties.reply_to_group_id),
    ]
}
