//! The broker's side: it shows its own messages to a hook, and takes the changes back. Internal.

use std::sync::Arc;

use ferrymq_message as stored;
use stored::{CorrelationHash, Edit, Format, NewBody, Overlay, Target, Timestamp};

use crate::message::Touched;
use crate::{Body, Destination, Message, Value};

const MAX_CHANGED_PROPERTIES: usize = 256;
const MAX_NAME_BYTES: usize = 255;
/// Every protocol can hold this much, however it spells it.
const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_BODY_BYTES: usize = 16 << 20;
/// Protocols keep the user, the group, the schedule and the duplicate id under such names.
const RESERVED_PREFIXES: [&str; 4] = ["JMS", "AMQ_", "_AMQ", "__AMQ"];

#[derive(Clone)]
pub(crate) struct Source {
    format: &'static dyn Format,
    message: stored::Message,
    overlay: Option<Arc<Overlay>>,
}

#[derive(Clone, Default)]
pub(crate) struct Head {
    pub id: String,
    pub reply_to: Option<Destination>,
    pub correlation_id: Option<String>,
    pub type_name: Option<String>,
    pub group: Option<String>,
    pub user: Option<String>,
    pub timestamp: Option<Timestamp>,
    pub properties: Vec<(String, Value)>,
}

impl Source {
    /// It is read from a copy without the body, which may be large, compressed or malformed.
    pub fn head(&self) -> Head {
        let emptying = Edit { body: Some(NewBody::Bytes(&[])), ..Edit::default() };
        let emptied = self.format.edit(&self.message, &emptying);
        let neutral = self.format.neutral(emptied.as_ref().unwrap_or(&self.message));
        let Ok(mut neutral) = neutral else { return Head::default() };
        self.overlay.iter().for_each(|overlay| neutral.lay_over(overlay));
        Head {
            id: neutral.senders_id.unwrap_or(neutral.id),
            reply_to: neutral.reply_to.map(Destination),
            correlation_id: neutral.correlation_id,
            type_name: neutral.type_name,
            group: neutral.group,
            user: neutral.user,
            timestamp: neutral.timestamp,
            properties: neutral.properties.into_iter().map(|it| (it.0, Value::of(it.1))).collect(),
        }
    }

    pub fn body(&self) -> Body {
        self.format.neutral(&self.message).map_or(Body::Unreadable, |it| Body::of(it.body))
    }

    pub fn body_bytes(&self) -> u64 {
        self.message.body.len() as u64 + self.message.blob_bytes()
    }
}

/// A destination as a hook sees it.
pub fn show_destination(target: &Target) -> Destination {
    Destination(target.clone())
}

/// A message at `target` as a hook sees it. Without a `format`, only its header can be read.
pub fn show_message(
    format: Option<&'static dyn Format>,
    message: &stored::Message,
    overlay: Option<Arc<Overlay>>,
    target: &Target,
) -> Message {
    let source = format.map(|format| Source { format, message: message.clone(), overlay });
    Message { header: message.header, source, ..Message::new(show_destination(target)) }
}

/// `original` as a hook has changed it, if it has. An error completes "its change is refused,
/// because ".
pub fn changed(
    shown: &Message,
    original: &stored::Message,
) -> Result<Option<stored::Message>, String> {
    let source = shown.source.as_ref().filter(|it| is_same(&it.message, original));
    let Some(Source { format, .. }) = source else {
        return Err("it has put another message in its place; use the setters".to_owned());
    };
    let Message { header, touched, .. } = shown;
    if *header == original.header && *touched == Touched::default() {
        return Ok(None);
    } else if touched.properties.len() > MAX_CHANGED_PROPERTIES {
        return Err(format!("it changes more than {MAX_CHANGED_PROPERTIES} properties"));
    }
    let mut edit = Edit {
        correlation_id: touched.correlation_id.then(|| shown.correlation_id()).flatten(),
        type_name: touched.type_name.then(|| shown.type_name()).flatten(),
        body: touched.body.then(|| new_body(shown)).transpose()?,
        ..Edit::default()
    };
    for text in edit.correlation_id.iter().chain(&edit.type_name) {
        check_size("a header", text.len(), MAX_VALUE_BYTES)?;
    }
    for name in &touched.properties {
        check_name(name)?;
        match shown.property(name) {
            Some(value) => edit.set_properties.push((name.clone(), stored_value(name, value)?)),
            None => edit.removed_properties.push(name),
        }
    }
    let correlation = edit.correlation_id.map(CorrelationHash::of).or(header.correlation);
    let header = stored::Header { correlation, ..*header };
    let edited = format.edit(&stored::Message { header, ..original.clone() }, &edit);
    edited.map(Some).map_err(str::to_owned)
}

/// A hook could assign a message that it has kept, which has another sender's user in it.
fn is_same(one: &stored::Message, other: &stored::Message) -> bool {
    let places = |it: &stored::Message| {
        [&it.envelope, &it.properties, &it.body].map(|part| part.as_ptr_range())
    };
    places(one) == places(other)
}

fn new_body(shown: &Message) -> Result<NewBody<'_>, String> {
    check_size("the body", shown.body_bytes() as usize, MAX_BODY_BYTES)?;
    Ok(match shown.body() {
        Body::Text(text) => NewBody::Text(text),
        Body::Bytes(bytes) => NewBody::Bytes(bytes),
        _ => NewBody::Bytes(&[]),
    })
}

fn check_name(name: &str) -> Result<(), String> {
    check_size("a property's name", name.len(), MAX_NAME_BYTES)?;
    if name.is_empty() {
        Err("a property's name is empty".to_owned())
    } else if name.chars().any(|it| it.is_control() || it.len_utf16() > 1) {
        Err("a property's name has a control character, or one above U+FFFF".to_owned())
    } else if RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
        Err(format!("the property '{name}' is the broker's; choose another name"))
    } else {
        Ok(())
    }
}

fn stored_value(name: &str, value: &Value) -> Result<stored::Value, String> {
    let size_bytes = match value {
        Value::String(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        _ => 0,
    };
    check_size(&format!("the property '{name}'"), size_bytes, MAX_VALUE_BYTES)?;
    let cause = || format!("the property '{name}' is a map, a list or a character above U+FFFF");
    value.to_stored().ok_or_else(cause)
}

fn check_size(thing: &str, size_bytes: usize, limit_bytes: usize) -> Result<(), String> {
    match size_bytes <= limit_bytes {
        true => Ok(()),
        false => Err(format!("{thing} has {size_bytes} bytes, and the limit is {limit_bytes}")),
    }
}
