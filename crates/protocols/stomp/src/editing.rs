//! Writes a plugin's changes into a STOMP message.

use ferrymq_message::{Edit, Message, Value};

use crate::conversion::{
    CORRELATION_ID, JMS_CORRELATION_ID, JMS_TYPE, MESSAGE_TYPE, REPLY_TO, TYPE, is_of_frame,
};
use crate::envelope::{Envelope, amend};
use crate::maps::TRANSFORMATION;

/// Beside those of the frame, these are not properties.
const HEADERS: [&str; 8] = [
    CORRELATION_ID,
    TYPE,
    REPLY_TO,
    "persistent",
    "priority",
    "expires",
    "timestamp",
    "original-destination",
];

pub(crate) fn edit(message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
    let mut envelope = Envelope::of(message).ok_or("the message is malformed")?;
    let (mut set, mut removed) = (edit.set_properties.clone(), edit.removed_properties.clone());
    if set.iter().any(|(name, _)| is_of_frame(name.as_bytes()) || HEADERS.contains(&&**name)) {
        return Err("STOMP has a header with the name of one of the properties");
    }
    // STOMP has no null.
    let nulls = edit.set_properties.iter().filter(|(_, value)| *value == Value::Null);
    removed.extend(nulls.map(|(name, _)| name.as_str()));
    set.retain(|(_, value)| *value != Value::Null);
    for (name, synonym, text) in [
        (TYPE, JMS_TYPE, edit.type_name),
        (CORRELATION_ID, JMS_CORRELATION_ID, edit.correlation_id),
    ] {
        set.extend(text.map(|text| (name.to_owned(), Value::Text(text.to_owned()))));
        removed.extend(text.map(|_| synonym));
    }
    let Some(body) = edit.body else {
        let mut lines = amend(&message.properties, &set, &removed);
        let (body, blob) = (message.body.clone(), message.blob.clone());
        return Ok(Message { body, blob, ..envelope.seal(message.header, &mut lines, &[]) });
    };
    envelope.is_bytes = !body.is_text();
    envelope.is_counted = envelope.is_bytes || body.content().contains(&0);
    removed.extend([TRANSFORMATION, MESSAGE_TYPE]);
    if envelope.is_counted && body.is_text() {
        set.push((MESSAGE_TYPE.to_owned(), Value::Text("text".to_owned())));
    }
    let mut lines = amend(&message.properties, &set, &removed);
    Ok(envelope.seal(message.header, &mut lines, body.content()))
}
