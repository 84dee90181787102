//! Writes a plugin's changes into a Core message.

use bytes::Bytes;
use ferrymq_message::{Edit, Message, NewBody, Priority, Value};

use crate::envelope::Envelope;
use crate::{bodies, conversion, keys};

pub fn edit(message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
    let mut envelope = Envelope::of(message).ok_or("the message is malformed")?;
    if edit.replaces(keys::FORCED_SEQUENCE) {
        return Err("Core has its own use for the name of one of the properties");
    }
    if Priority::clamped(envelope.priority.into()) != message.header.priority {
        envelope.priority = message.header.priority.level() as i8;
    }
    let (mut edited, mut removed) = (message.clone(), edit.removed_properties.clone());
    if let Some(body) = edit.body {
        (envelope.body_type, edited.body) = match body {
            NewBody::Text(text) => (bodies::TEXT, bodies::write_text(text)),
            NewBody::Bytes(bytes) => (bodies::BYTES, Bytes::copy_from_slice(bytes)),
        };
        (envelope.is_large, edited.blob) = (false, None);
        removed.extend([keys::COMPRESSED, keys::PLAIN_SIZE]);
    }
    let headers = [(keys::TYPE, edit.type_name), (keys::CORRELATION_ID, edit.correlation_id)];
    let headers = headers.into_iter().filter_map(|(key, it)| Some((key, Value::Text(it?.into()))));
    let headers = Vec::from_iter(headers);
    let properties =
        conversion::amend(&message.properties, &headers, &edit.set_properties, &removed);
    Ok(envelope.reseal(&edited, &properties))
}

#[cfg(test)]
mod tests {
    use ferrymq_message::{Body, Neutral};

    use super::*;

    #[test]
    fn a_new_body_is_neither_compressed_nor_large_and_the_rest_is_as_asked() {
        let flag = |name: &str| (name.to_owned(), Value::Bool(true));
        let sent = Neutral { properties: vec![flag("card"), flag("kept")], ..Neutral::default() };
        let sent = conversion::from_neutral(&sent).unwrap();
        let properties = conversion::amend(&sent.properties, &[], &[flag(keys::COMPRESSED)], &[]);
        let large = Envelope { is_large: true, ..Envelope::of(&sent).unwrap() };
        let mut message = large.reseal(&sent, &properties);
        message.header.priority = Priority::HIGHEST;

        let changes = Edit {
            correlation_id: Some("c"),
            type_name: Some("t"),
            set_properties: vec![flag("new")],
            removed_properties: vec!["card"],
            body: Some(NewBody::Text("text")),
        };
        let edited = edit(&message, &changes).unwrap();
        let (envelope, got) =
            (Envelope::of(&edited).unwrap(), conversion::to_neutral(&edited).unwrap());
        assert_eq!((envelope.is_large, envelope.priority), (false, 9));
        assert_eq!((got.correlation_id, got.type_name), (Some("c".into()), Some("t".into())));
        assert_eq!(got.body, Body::Text("text".into()));
        let names = got.properties.iter().map(|it| &*it.0).filter(|it| *it != keys::FOREIGN_ID);
        assert_eq!(Vec::from_iter(names), ["kept", "new"]);
    }
}
