//! Rewrites what comes before a message's body, for what the broker has changed.
//!
//! The bare message keeps its bytes, unless its expiry or a header that a plugin sets has changed.
//! The broker's own properties travel as message annotations.

use ferrymq_broker::Schedule;
use ferrymq_message::{Message, Overlay, Revision, Timestamp};

use crate::codec::descriptor::MESSAGE_ANNOTATIONS;
use crate::codec::{
    Binary, Compound, DecodeError, Encoded, Field, Header, Properties, Symbol, code, put_descriptor,
};
use crate::conversion::values::{put_timestamp, put_value};
use crate::envelope::{Opened, expiry};

const ANNOTATION_PREFIX: &str = "x-opt-";
const RELATIVE_TIMING: [&str; 4] = [
    "x-opt-delivery-delay",
    "x-opt-delivery-period",
    "x-opt-delivery-repeat",
    "x-opt-delivery-cron",
];
/// Artemis's name for where a message was before it was moved.
const ORIGINAL_ADDRESS: &str = "ORIG-ADDRESS";
/// And for when it arrived.
const INGRESS_TIME: &str = "ingress-time";

/// In place of the message's stored `properties`, for one delivery.
pub(crate) fn for_delivery(
    message: &Message,
    delivery_count: u32,
    expires_at: Option<Timestamp>,
    overlay: Option<&Overlay>,
    now_ms: u64,
) -> Result<Vec<u8>, DecodeError> {
    let Opened { envelope, head } = Opened::of(message)?;
    let (mut header, mut out) = (head.header()?, Vec::new());
    let mut changed = None;
    if expires_at != message.header.expires_at {
        let changes = Changes::of_expiry(expires_at, now_ms, &mut header);
        changed = Some(changes.apply(head.properties()?));
    }
    if delivery_count > 0 {
        header.first_acquirer = false;
        header.delivery_count =
            Some(header.delivery_count.unwrap_or(0).saturating_add(delivery_count));
    }
    header.write(&mut out);

    let mut own: Vec<(String, Vec<u8>)> = Vec::new();
    let mut add = |name: &str, value: Vec<u8>| {
        let name = if name == "_AMQ_INGRESS_TIMESTAMP" { INGRESS_TIME } else { name };
        let name = [ANNOTATION_PREFIX, name].concat();
        own.retain(|(known, _)| *known != name);
        own.push((name, value));
    };
    for (name, value) in envelope.amendments.entries().filter(|(_, value)| !value.is_null()) {
        add(&name.text().unwrap_or_default(), value.to_vec());
    }
    if let Some(overlay) = overlay {
        if overlay.origin != overlay.destination {
            add(ORIGINAL_ADDRESS, Field::to_vec(&&*overlay.origin.address));
        }
        for (name, value) in &overlay.properties {
            let mut encoded = Vec::new();
            put_value(&mut encoded, value);
            add(name, encoded);
        }
    }
    put_annotations(&mut out, head.annotations.value, &[], &own);
    out.extend_from_slice(changed.as_deref().unwrap_or(head.properties.bytes));
    out.extend_from_slice(head.application.bytes);
    out.extend_from_slice(head.lead_bytes());
    Ok(out)
}

pub(crate) fn put_annotations(
    out: &mut Vec<u8>,
    senders: Encoded<'_>,
    removed: &[&str],
    own: &[(String, Vec<u8>)],
) {
    if senders.is_null() && own.is_empty() {
        return;
    }
    put_descriptor(out, MESSAGE_ANNOTATIONS);
    let mut map = Compound::new(out, code::MAP_8);
    for (key, value) in senders.entries() {
        let mut gone = own.iter().map(|(name, _)| name.as_str()).chain(removed.iter().copied());
        if gone.all(|name| key.text_bytes() != Some(name.as_bytes())) {
            map.put(&key);
            map.put(&value);
        }
    }
    for (name, value) in own {
        map.put(&Symbol(name));
        map.put(&Encoded::of(value));
    }
    map.end();
}

/// The `properties` to store after a revision. They agree with the message's header.
pub(crate) fn revised(
    message: &Message,
    Opened { envelope, head }: &Opened<'_>,
    revision: &Revision<'_>,
    id: Option<&str>,
) -> Result<Vec<u8>, DecodeError> {
    let (mut header, properties) = (head.header()?, head.properties()?);
    let mut changes = Changes::default();
    if message.header.expires_at != expiry(&header, &properties, envelope.arrived_ms) {
        let since_ms = revision.timestamp.map_or(envelope.arrived_ms, Timestamp::unix_ms);
        changes = Changes::of_expiry(message.header.expires_at, since_ms, &mut header);
    }
    changes.id = id.map(|id| Field::to_vec(&id));
    changes.created = revision.timestamp.map(|at| encoded_time(Some(at)));
    changes.subject = revision.type_name.map(|name| Field::to_vec(&name));
    changes.user = revision.user.map(|user| user.map(|it| Binary(it.as_bytes())).to_vec());
    header.durable = message.header.durable;

    let mut out = header.to_vec();
    // Otherwise the next broker would schedule it again.
    match revision.removed_properties.iter().any(|it| it.starts_with(Schedule::PROPERTY_PREFIX)) {
        true => put_annotations(&mut out, head.annotations.value, &RELATIVE_TIMING, &[]),
        false => out.extend_from_slice(head.annotations.bytes),
    }
    match changes == Changes::default() {
        true => out.extend_from_slice(head.properties.bytes),
        false => out.extend(changes.apply(properties)),
    }
    out.extend_from_slice(head.application.bytes);
    out.extend_from_slice(head.lead_bytes());
    Ok(out)
}

/// New values for fields of the properties section, encoded.
#[derive(Default, PartialEq)]
struct Changes {
    id: Option<Vec<u8>>,
    user: Option<Vec<u8>>,
    subject: Option<Vec<u8>>,
    expiry: Option<Vec<u8>>,
    created: Option<Vec<u8>>,
}

impl Changes {
    /// A JMS client drops a message whose stated expiry has passed, also from a dead-letter queue.
    fn of_expiry(expires_at: Option<Timestamp>, now_ms: u64, header: &mut Header) -> Self {
        header.ttl = expires_at.and_then(|at| time_to_live(at, now_ms));
        Self { expiry: Some(encoded_time(expires_at)), ..Self::default() }
    }

    fn apply<'a>(&'a self, mut properties: Properties<'a>) -> Vec<u8> {
        for (change, field) in [
            (&self.id, &mut properties.message_id),
            (&self.user, &mut properties.user_id),
            (&self.subject, &mut properties.subject),
            (&self.expiry, &mut properties.absolute_expiry_time),
            (&self.created, &mut properties.creation_time),
        ] {
            *field = change.as_deref().map_or(*field, Encoded::of);
        }
        properties.to_vec()
    }
}

/// `None` if the header cannot hold it.
pub(crate) fn time_to_live(expires_at: Timestamp, now_ms: u64) -> Option<u32> {
    expires_at.unix_ms().saturating_sub(now_ms).max(1).try_into().ok()
}

fn encoded_time(time: Option<Timestamp>) -> Vec<u8> {
    let mut out = Vec::new();
    put_timestamp(&mut out, time);
    out
}
