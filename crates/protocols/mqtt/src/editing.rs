//! Writes a plugin's changes into an MQTT message. Its properties become user properties.

use bytes::Bytes;
use ferrymq_message::{Edit, Format, Message, Revision, Value};

use crate::MqttFormat;
use crate::codec::Properties;
use crate::codec::properties::{
    CONTENT_TYPE, CORRELATION_DATA, Content, MAX_BYTES, MAX_COUNT, PAYLOAD_FORMAT, USER,
};
use crate::codec::writer::{is_string, put_binary};
use crate::conversion::{CONTENT_TYPE_PROPERTY, QOS_PROPERTY, RETAIN_PROPERTY, spell};

pub(crate) fn edit(message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
    if edit.replaces(QOS_PROPERTY) || edit.replaces(RETAIN_PROPERTY) {
        return Err("the properties for MQTT's QoS and retain flag cannot be changed");
    }
    let (properties, mut edited) = (properties(message, edit)?.into(), message.clone());
    if let Some(body) = edit.body {
        (edited.body, edited.blob) = (Bytes::copy_from_slice(body.content()), None);
    }
    // What the broker has set under these names would hide the new values. There are no user
    // properties meanwhile, which a removal would hide in turn.
    let set = edit.set_properties.iter().map(|(name, _)| name.as_str());
    let removed_properties = &Vec::from_iter(set.chain(edit.removed_properties.iter().copied()));
    let revision =
        Revision { type_name: edit.type_name, removed_properties, ..Revision::default() };
    let revised = MqttFormat.revise(&Message { properties: Bytes::new(), ..edited }, &revision);
    Ok(Message { properties, ..revised.ok_or("the message is malformed")? })
}

fn properties(message: &Message, edit: &Edit<'_>) -> Result<Vec<u8>, &'static str> {
    let mut out = Vec::with_capacity(message.properties.len());
    for property in Properties(&message.properties).iter() {
        let is_replaced = match (property.id, property.content) {
            (USER, Content::Pair(name, _)) => edit.replaces(name),
            (CONTENT_TYPE, _) => edit.replaces(CONTENT_TYPE_PROPERTY),
            (CORRELATION_DATA, _) => edit.correlation_id.is_some(),
            (PAYLOAD_FORMAT, _) => edit.body.is_some(),
            _ => false,
        };
        if !is_replaced {
            out.extend_from_slice(property.encoded);
        }
    }
    if edit.body.is_some_and(|it| it.is_text()) {
        out.extend([PAYLOAD_FORMAT, 1]);
    }
    if let Some(id) = edit.correlation_id {
        out.push(CORRELATION_DATA);
        put_binary(&mut out, id);
    }
    for (name, value) in edit.set_properties.iter().filter(|(_, value)| *value != Value::Null) {
        let text = spell(value);
        if !is_string(name) || !is_string(&text) {
            return Err("MQTT allows no NUL character in a property");
        } else if name == CONTENT_TYPE_PROPERTY {
            out.push(CONTENT_TYPE);
        } else {
            out.push(USER);
            put_binary(&mut out, name);
        }
        put_binary(&mut out, &*text);
    }
    if out.len() > MAX_BYTES || Properties(&out).iter().count() > MAX_COUNT {
        return Err("an MQTT message would have more than 1,000 properties, or 256 KiB of them");
    }
    Ok(out)
}
