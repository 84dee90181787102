//! Writes a plugin's changes into an AMQP message. Sections that they do not touch keep their bytes.

use ferrymq_message::{Edit, Format, Message, NewBody, Priority, Revision, Value};

use super::bodies::{Meaning, UTF_8, meaning};
use super::values::put_value;
use super::{BODY_KIND, body_kind, ids};
use crate::AmqpFormat;
use crate::codec::descriptor::{APPLICATION_PROPERTIES, DATA, VALUE};
use crate::codec::{
    Compound, DecodeError, Encoded, Field, Properties, code, put_descriptor, put_sized,
};
use crate::envelope::{Envelope, Opened};
use crate::restamping::put_annotations;
use crate::sections::Head;

pub(crate) fn edit(message: &Message, edit: &Edit<'_>) -> Result<Message, &'static str> {
    let revision = Revision { type_name: edit.type_name, ..Revision::default() };
    let revised = AmqpFormat.revise(message, &revision);
    revised.and_then(|it| edited(&it, edit).ok()).ok_or("the message is malformed")
}

fn edited(message: &Message, edit: &Edit<'_>) -> Result<Message, DecodeError> {
    let Opened { envelope, head } = Opened::of(message)?;
    let (mut header, mut fields) = (head.header()?, head.properties()?);
    let sent_priority =
        header.priority.map_or(Priority::DEFAULT, |it| Priority::clamped(it.into()));
    if sent_priority != message.header.priority {
        header.priority = Some(message.header.priority.level());
    }
    let (mut out, mut correlation_id) = (header.to_vec(), Vec::new());
    if let Some(id) = edit.correlation_id {
        ids::put_id(&mut correlation_id, id);
        fields.correlation_id = Encoded::of(&correlation_id);
    }
    let lead = match edit.body {
        Some(body) => describe_body(body, &head, &mut fields, &mut out),
        None => {
            out.extend_from_slice(head.annotations.bytes);
            head.lead_bytes().to_vec()
        }
    };
    match edit.body.is_some() || edit.correlation_id.is_some() {
        true => fields.write(&mut out),
        false => out.extend_from_slice(head.properties.bytes),
    }
    put_application_properties(&mut out, &head, edit);

    // What the broker has set under these names would hide the new values.
    let mut amendments = Vec::new();
    kept_entries(&mut amendments, envelope.amendments, edit).end();
    let amendments = Some(Encoded::of(&amendments)).filter(|it| it.entries().next().is_some());
    let envelope = Envelope { amendments: amendments.unwrap_or_default(), ..envelope };
    let content = edit.body.map_or(&[][..], NewBody::content);
    let sealed = envelope.seal(message.header, &[&out, &lead], content, &mut Vec::new());
    Ok(match edit.body {
        Some(_) => sealed,
        None => Message { body: message.body.clone(), blob: message.blob.clone(), ..sealed },
    })
}

/// Writes the annotations, and returns the start of the body's section.
fn describe_body(
    body: NewBody<'_>,
    head: &Head<'_>,
    fields: &mut Properties<'_>,
    out: &mut Vec<u8>,
) -> Vec<u8> {
    let sent_kind = head.annotations.value.get(BODY_KIND).and_then(Encoded::integer);
    let sent_as = meaning(sent_kind, &fields.content_type.text().unwrap_or_default());
    // Its consumers expect text in the section that its sender chose.
    let was_data = sent_as == UTF_8 && head.lead.is_some_and(|it| it.descriptor == DATA);
    let is_data = was_data || !body.is_text();
    if !is_data || sent_as == Meaning::Object {
        (fields.content_type, fields.content_encoding) = Default::default();
    }
    let kind = if body.is_text() { body_kind::TEXT } else { body_kind::BYTES };
    let mut encoded = Vec::new();
    put_value(&mut encoded, &Value::Byte(kind as i8));
    put_annotations(out, head.annotations.value, &[], &[(BODY_KIND.to_owned(), encoded)]);

    let mut lead = Vec::new();
    let (descriptor, narrow) =
        if is_data { (DATA, code::BINARY_8) } else { (VALUE, code::STRING_8) };
    put_descriptor(&mut lead, descriptor);
    put_sized(&mut lead, narrow, body.content().len());
    lead
}

fn put_application_properties(out: &mut Vec<u8>, head: &Head<'_>, edit: &Edit<'_>) {
    if edit.set_properties.is_empty() && edit.removed_properties.is_empty() {
        return out.extend_from_slice(head.application.bytes);
    }
    put_descriptor(out, APPLICATION_PROPERTIES);
    let mut map = kept_entries(out, head.application.value, edit);
    for (name, value) in &edit.set_properties {
        map.put(&name.as_str());
        map.put_with(|out| put_value(out, value));
    }
    map.end();
}

/// Starts a map with the entries of `map` that stay.
fn kept_entries<'a>(out: &'a mut Vec<u8>, map: Encoded<'_>, edit: &Edit<'_>) -> Compound<'a> {
    let mut kept = Compound::new(out, code::MAP_8);
    for (name, value) in
        map.entries().filter(|it| !it.0.text().is_some_and(|it| edit.replaces(&it)))
    {
        kept.put(&name);
        kept.put(&value);
    }
    kept
}
