//! Between OpenWire's messages and the neutral form.

use bytes::{Buf, Bytes};
use ferrymq_message::{Body, Message, Neutral, Target, Timestamp, Unconvertible, Value};
use simd_cesu8::mutf8;

use crate::codec::primitive_map::{self, decode_string};
use crate::codec::{DecodeError, MessageId, MessageKind, ProducerId, Text, WireMessage, items};
use crate::envelope;
use crate::format::inflate;

const LENGTH_BYTES: usize = 4;

impl From<DecodeError> for Unconvertible {
    fn from(cause: DecodeError) -> Self {
        Self::Because(format!("it is malformed: {cause}"))
    }
}

pub(crate) fn to_neutral(message: &Message) -> Result<Neutral, Unconvertible> {
    let wire = envelope::open(message, None)?;
    let text = |text: &Option<Text>| text.as_ref().map(|it| it.decode().into_owned());
    let time = |unix_ms: i64| unix_ms.try_into().ok().and_then(Timestamp::from_unix_ms);
    let mut properties = primitive_map::decode(&message.properties)?;
    if let Some(url) = wire.blob.as_ref().and_then(|blob| text(&blob.url)) {
        properties.push(("blobUrl".to_owned(), Value::Text(url)));
    }
    Ok(Neutral {
        header: message.header,
        id: wire.id.as_ref().and_then(MessageId::printed).unwrap_or_default(),
        senders_id: None,
        destination: wire.destination.as_ref().map(Target::from),
        original_destination: wire.original_destination.as_ref().map(Target::from),
        reply_to: wire.reply_to.as_ref().map(Target::from),
        correlation_id: text(&wire.correlation_id),
        type_name: text(&wire.jms_type),
        group: text(&wire.group),
        group_sequence: wire.group_sequence,
        user: text(&wire.user_id),
        timestamp: time(wire.timestamp_ms),
        arrived_at: time(wire.broker_in_ms),
        properties,
        advice: crate::advice::describe(&wire),
        body: read_body(&wire, message)?,
    })
}

fn read_body(wire: &WireMessage, message: &Message) -> Result<Body, Unconvertible> {
    let mut content = match (wire.kind, &message.blob) {
        (MessageKind::Plain | MessageKind::Blob, _) => return Ok(Body::Empty),
        (MessageKind::Bytes, Some(blob)) if !wire.is_compressed => {
            return Ok(Body::Large(blob.clone()));
        }
        (_, Some(_)) => return Err(Unconvertible::BodyNeeded),
        (_, None) => message.body.clone(),
    };
    if wire.is_compressed && !content.is_empty() {
        // A bytes message alone has its plain length in front.
        let start = if wire.kind == MessageKind::Bytes { LENGTH_BYTES } else { 0 };
        let inflated = content.get(start..).and_then(|it| inflate(it, Neutral::MAX_BODY_BYTES));
        let most = Neutral::MAX_BODY_BYTES;
        let cause = || format!("its compressed body is damaged, or inflates to over {most} bytes");
        content = inflated.ok_or_else(|| Unconvertible::Because(cause()))?.into();
    }
    Ok(match wire.kind {
        MessageKind::Text => match content.try_get_i32().map(usize::try_from) {
            Ok(Ok(length)) => Body::Text(
                decode_string(content.get(..length).ok_or(DecodeError::Truncated)?).into(),
            ),
            // No content, or a length of -1, is Java's null.
            _ => Body::NoText,
        },
        MessageKind::Map => Body::Map(items::decode_map(&content)?),
        MessageKind::Stream => Body::Stream(items::decode_stream(&content)?),
        MessageKind::Object => Body::Object(content),
        _ => Body::Bytes(content),
    })
}

/// For a [`Body::Large`] the content is empty, and stands for the blob.
pub fn from_neutral(neutral: &Neutral) -> Box<WireMessage> {
    let text = |text: &Option<String>| text.as_deref().map(Text::from);
    let unix_ms = |time: Option<Timestamp>| time.map_or(0, |it| it.unix_ms() as i64);
    let (kind, content) = match &neutral.body {
        Body::Empty => (MessageKind::Plain, None),
        Body::NoText => (MessageKind::Text, None),
        Body::Text(text) => (MessageKind::Text, Some(text_content(text))),
        Body::Bytes(bytes) => (MessageKind::Bytes, Some(bytes.clone())),
        Body::Large(_) => (MessageKind::Bytes, Some(Bytes::new())),
        Body::Map(entries) => (MessageKind::Map, Some(items::encode_map(entries))),
        Body::Stream(values) => (MessageKind::Stream, Some(items::encode_stream(values))),
        Body::Object(bytes) => (MessageKind::Object, Some(bytes.clone())),
    };
    let (id, properties) = (message_id(neutral), &neutral.properties);
    Box::new(WireMessage {
        kind,
        producer: id.producer.clone(),
        id: Some(id),
        destination: neutral.destination.as_ref().map(Into::into),
        original_destination: neutral.original_destination.as_ref().map(Into::into),
        reply_to: neutral.reply_to.as_ref().map(Into::into),
        correlation_id: text(&neutral.correlation_id),
        jms_type: text(&neutral.type_name),
        group: text(&neutral.group),
        group_sequence: neutral.group_sequence,
        user_id: text(&neutral.user),
        is_persistent: neutral.header.durable,
        priority: neutral.header.priority.level() as i8,
        expiration_ms: unix_ms(neutral.header.expires_at),
        timestamp_ms: unix_ms(neutral.timestamp),
        broker_in_ms: unix_ms(neutral.arrived_at),
        content,
        properties: (!properties.is_empty()).then(|| primitive_map::encode(properties)),
        ..WireMessage::default()
    })
}

pub(crate) fn text_content(text: &str) -> Bytes {
    let text = mutf8::encode(text);
    [&(text.len() as u32).to_be_bytes(), &*text].concat().into()
}

/// A failover client rejects a message whose producer and sequence it has seen.
fn message_id(neutral: &Neutral) -> MessageId {
    let printed = neutral.id.as_str();
    let split = printed.rsplit_once(':').and_then(|(sender, it)| Some((sender, it.parse().ok()?)));
    let (sender, producer_sequence) = split.unwrap_or((printed, 1));
    let producer = Some(ProducerId { connection: Some(sender.into()), value: 0, session: 0 });
    MessageId {
        text_view: Some(neutral.shown_id().into()),
        producer,
        producer_sequence,
        broker_sequence: 0,
    }
}

#[cfg(test)]
mod tests {
    use ferrymq_message::{Destination, Header, Item, Priority};

    use super::*;
    use crate::envelope::Sealer;

    #[test]
    fn every_body_and_header_comes_back() {
        let text = Item::Value(Value::Text("\0🚢".into()));
        let nested =
            Item::Map(vec![("é".into(), Item::List(vec![text.clone(), Item::Value(Value::Null)]))]);
        for body in [
            Body::Empty,
            Body::NoText,
            Body::Text("\0🚢".into()),
            Body::Bytes(Bytes::from_static(b"\0\xff")),
            Body::Map(vec![("a".into(), nested), ("b".into(), Item::Value(Value::Long(-1)))]),
            Body::Stream(vec![text, Item::Value(Value::Double(0.5))]),
            Body::Object(Bytes::from_static(b"\xac\xed")),
        ] {
            let neutral = Neutral {
                header: Header { durable: true, priority: Priority::HIGHEST, ..Header::default() },
                id: "ID:sender:7".into(),
                destination: Some(Destination::anycast("to").into()),
                reply_to: Some(Target {
                    destination: Destination::multicast("back"),
                    is_temporary: true,
                }),
                type_name: Some("type".into()),
                timestamp: Timestamp::from_unix_ms(5),
                properties: vec![("n".into(), Value::Int(1))],
                body,
                ..Neutral::default()
            };
            let message = Sealer::default().seal(&mut from_neutral(&neutral));
            assert_eq!(to_neutral(&message), Ok(neutral));
        }
    }

    #[test]
    fn a_damaged_body_is_refused() {
        for (kind, is_compressed) in
            [(MessageKind::Text, false), (MessageKind::Map, false), (MessageKind::Bytes, true)]
        {
            let content = Some(Bytes::from_static(b"\0\0\0\x09short"));
            let mut wire = WireMessage { kind, is_compressed, content, ..WireMessage::default() };
            let refusal = to_neutral(&Sealer::default().seal(&mut wire));
            assert!(matches!(refusal, Err(Unconvertible::Because(_))), "{refusal:?}");
        }
    }
}
