use bytes::Bytes;
use ferrymq_message::{
    BlobId, BlobRef, Body, Destination, Edit, Field as Named, Format, Header, Item, Message,
    Neutral, NewBody, Operand, Overlay, Priority, Revision, Target, Timestamp, Unconvertible,
    Value,
};

use super::*;
use crate::address::Place;
use crate::codec::{Binary, Encoded};
use crate::envelope::{Envelope, broker_header};
use crate::sections::Head;
use crate::{AmqpFormat, restamping};

fn stored(bytes: &[u8]) -> Message {
    let (head, rest) = Head::scan(bytes).unwrap();
    let properties = head.properties().unwrap();
    let reply_to = properties.reply_to.text();
    let envelope = Envelope {
        arrived_ms: 9,
        sender: Binary(&[0xab]),
        number: 7,
        destination: Place { name: "to", ..Place::default() },
        reply_to: reply_to.as_ref().map(|it| Place::parse(it, None, &Default::default())),
        ..Envelope::default()
    };
    let header = broker_header(&head.header().unwrap(), &properties, 9);
    envelope.seal(header, &head.parts(), rest, &mut Vec::new())
}

fn with_type(content_type: &str, body: &[u8]) -> Vec<u8> {
    let length = content_type.len() as u8;
    let properties =
        [0, 0x53, 0x73, 0xc0, length + 9, 7, 0x40, 0x40, 0x40, 0x40, 0x40, 0x40, 0xa3, length];
    [&properties, content_type.as_bytes(), body].concat()
}

#[test]
fn every_body_header_and_property_comes_back() {
    let values = [
        Value::Null,
        Value::Bool(true),
        Value::Byte(-1),
        Value::Char(0xe9),
        Value::Short(-2),
        Value::Int(-3),
        Value::Long(-4),
        Value::Float(0.5),
        Value::Double(0.25),
        Value::Text("\0🚢".into()),
        Value::Bytes(Bytes::from_static(b"\0\xff")),
    ];
    let items: Vec<Item> = values.iter().cloned().map(Item::Value).collect();
    let mut properties: Vec<_> =
        values.iter().enumerate().map(|(at, it)| (format!("p{at}"), it.clone())).collect();
    properties.push(("JMS_AMQP_MA_x-opt-mine".into(), Value::Int(1)));
    properties.push((REPLY_TO_GROUP.into(), Value::Text("back".into())));
    for body in [
        Body::Empty,
        Body::NoText,
        Body::Text("é".repeat(200)),
        Body::Bytes(Bytes::from_static(b"\0\xff")),
        Body::Bytes(Bytes::new()),
        Body::Map(vec![
            ("a".into(), Item::List(items.clone())),
            ("b".into(), Item::Map(Vec::new())),
        ]),
        Body::Stream(items),
        Body::Object(Bytes::from_static(b"\xac\xed")),
    ] {
        let sent = Neutral {
            header: Header {
                durable: true,
                priority: Priority::HIGHEST,
                expires_at: Timestamp::from_unix_ms(99),
                ..Header::default()
            },
            id: "ID:AB:7".into(),
            senders_id: Some("ID:sender:1".into()),
            destination: Some(Destination::anycast("to").into()),
            reply_to: Some(Target {
                destination: Destination::multicast("back"),
                is_temporary: true,
            }),
            type_name: Some("type".into()),
            group_sequence: -1,
            user: Some("user".into()),
            timestamp: Timestamp::from_unix_ms(5),
            arrived_at: Timestamp::from_unix_ms(9),
            properties: properties.clone(),
            body,
            ..Neutral::default()
        };
        let (head, rest) = from_neutral(&sent, 0, 9);
        let mut back = to_neutral(&stored(&[&head, &rest[..]].concat())).unwrap();
        back.properties.retain(|(_, value)| *value != Value::Text(JAVA_OBJECT.into()));
        assert_eq!(back, sent);
    }
}

#[test]
fn a_body_without_an_annotation_is_judged_by_its_sections_and_content_type() {
    let (text, bytes) =
        (|it: &str| Body::Text(it.into()), |it: &'static [u8]| Body::Bytes(it.into()));
    let int = |it| Item::Value(Value::Int(it));
    for (message, expected) in [
        (Vec::new(), bytes(b"")),
        (b"\0\x53\x77\x40".into(), Body::NoText),
        (b"\0\x53\x77\xa3\x01s".into(), text("s")),
        (b"\0\x53\x77\xa0\x01b".into(), bytes(b"b")),
        (b"\0\x53\x77\x54\x05".into(), Body::Stream(vec![int(5)])),
        (b"\0\x53\x77\xe0\x04\x02\x54\x01\x02".into(), Body::Stream(vec![int(1), int(2)])),
        (b"\0\x53\x77\xc1\x05\x02\x54\x01\x54\x02".into(), Body::Map(vec![("1".into(), int(2))])),
        (
            b"\0\x53\x76\xc0\x03\x01\x54\x01\0\x53\x76\xc0\x03\x01\x54\x02".into(),
            Body::Stream(vec![int(1), int(2)]),
        ),
        (b"\0\x53\x75\xa0\x01a\0\x53\x75\xa0\x01b\0\x53\x78\xc1\x01\0".into(), bytes(b"ab")),
        (with_type("application/json", b"\0\x53\x75\xa0\x02\xc3\xa9"), text("é")),
        (with_type("text/plain; charset=ISO-8859-1", b"\0\x53\x75\xa0\x01\xe9"), text("é")),
        (with_type("text/plain;charset=utf-16", b"\0\x53\x75\xa0\x04\xff\xfe\xe9\0"), text("é")),
        (with_type("text/plain", b"\0\x53\x75\xa0\x01\xe9"), bytes(b"\xe9")),
        (with_type("image/png", b"\0\x53\x75\xa0\x01a"), bytes(b"a")),
        (with_type(JAVA_OBJECT, b"\0\x53\x75\xa0\x01a"), Body::Object(b"a"[..].into())),
    ] {
        assert_eq!(
            to_neutral(&stored(&message)).unwrap().body,
            expected,
            "{}",
            message.escape_ascii()
        );
    }
}

#[test]
fn a_large_body_is_streamed_only_if_it_is_one_binary() {
    let blob = BlobRef::new(BlobId(1), 256);
    let body = |lead: &[u8]| {
        to_neutral(&Message { blob: Some(blob.clone()), ..stored(lead) }).map(|it| it.body)
    };
    assert_eq!(body(b"\0\x53\x75\xb0\0\0\x01\0"), Ok(Body::Large(blob.clone())));
    assert_eq!(body(b"\0\x53\x75\xb0\0\0\0\x80"), Err(Unconvertible::BodyNeeded));
    assert_eq!(body(b"\0\x53\x77\xb1\0\0\x01\0"), Err(Unconvertible::BodyNeeded));
}

#[test]
fn numbers_that_java_lacks_get_a_type_that_holds_them() {
    for (bytes, expected) in [
        (&b"\x50\x7f"[..], Value::Byte(127)),
        (b"\x50\x80", Value::Short(128)),
        (b"\x60\xff\xff", Value::Int(65535)),
        (b"\x70\xff\xff\xff\xff", Value::Long(u32::MAX.into())),
        (b"\x80\xff\xff\xff\xff\xff\xff\xff\xff", Value::Text(u64::MAX.to_string())),
        (b"\x73\0\x01\xf6\xa2", Value::Text("🚢".into())),
    ] {
        assert_eq!(values::scalar(Encoded::of(bytes)), Some(expected));
    }
}

#[test]
fn ids_of_each_type_are_spelled_as_the_jms_mapping_says() {
    let uuid = [&[0x98][..], &[0xab; 16]].concat();
    for (bytes, spelled) in [
        (&b"\xa1\x04ID:a"[..], "ID:a"),
        (b"\xa1\x01a", "ID:AMQP_NO_PREFIX:a"),
        (b"\xa1\x0fID:AMQP_ULONG:1", "ID:AMQP_STRING:ID:AMQP_ULONG:1"),
        (b"\x53\x07", "ID:AMQP_ULONG:7"),
        (b"\xa0\x02\x00\xfe", "ID:AMQP_BINARY:00FE"),
        (&uuid, "ID:AMQP_UUID:abababab-abab-abab-abab-abababababab"),
    ] {
        assert_eq!(ids::message_id(Encoded::of(bytes)).unwrap(), spelled);
        let mut back = Vec::new();
        ids::put_id(&mut back, spelled);
        assert_eq!(back, bytes);
    }
    let mut kept = Vec::new();
    ids::put_id(&mut kept, "ID:AMQP_BINARY:é");
    assert_eq!(Encoded::of(&kept).text().unwrap(), "ID:AMQP_BINARY:é");
}

/// With an expiry at 99, the property a = 1 in its long form, and a body.
const BARE: &[u8] = b"\0\x53\x73\xd0\0\0\0\x15\0\0\0\x09@@@@@@@@\x83\0\0\0\0\0\0\0\x63\
    \0\x53\x74\xc1\x09\x02\xa1\x01a\x71\0\0\0\x01\0\x53\x77\xa1\x01x";

#[test]
fn the_stored_bytes_never_change() {
    let message = stored(&[b"\0\x53\x71\xc1\x01\0", BARE].concat());
    assert_eq!(
        message.envelope,
        &b"\0\x53\x01\xc0\x15\x05@\x53\x09\xa0\x01\xab\x53\x07\xa1\x0aqueue://to"[..]
    );
    assert_eq!([&message.properties[..], &message.body], [&BARE[..BARE.len() - 1], b"x"]);
}

#[test]
fn what_the_broker_sets_leaves_the_bare_message_alone() {
    let revision = Revision {
        set_properties: vec![("job".into(), Value::Int(2))],
        removed_properties: &["a"],
        destination: Some(Destination::anycast("next").into()),
        ..Revision::default()
    };
    let message = AmqpFormat.revise(&stored(BARE), &revision).unwrap();
    let seen = ["job", "a"].map(|name| AmqpFormat.property(&message, name));
    assert_eq!(seen, [Operand::Int(2), Operand::Null]);
    assert_eq!(to_neutral(&message).unwrap().properties, [("job".into(), Value::Int(2))]);
    assert_eq!(AmqpFormat.field(&message, Named::Destination), Operand::Text("queue://to".into()));

    let mut overlay = Overlay::new(Destination::anycast("dead"), Destination::anycast("next"));
    overlay.set_property("cause", Value::Text("why".into()));
    let deliver =
        |expires_at| restamping::for_delivery(&message, 3, expires_at, Some(&overlay), 10).unwrap();
    let delivered = deliver(message.header.expires_at);
    assert!(delivered.ends_with(&BARE[..BARE.len() - 1]));
    let head = Head::scan(&delivered).unwrap().0;
    assert_eq!(head.header().unwrap().delivery_count, Some(3));
    let names: Vec<_> =
        head.annotations.value.entries().map(|(name, _)| name.text().unwrap()).collect();
    assert_eq!(names, ["x-opt-job", "x-opt-ORIG-ADDRESS", "x-opt-cause"]);

    // Otherwise a JMS client would drop an expired dead letter.
    assert_eq!(stored(&deliver(None)).header.expires_at, None);
}

#[test]
fn an_edit_is_written_into_the_senders_own_sections() {
    let text = |name: &str| (name.to_owned(), Value::Text("old".into()));
    let sent = Neutral {
        properties: vec![text("card"), text("kept"), text("path")],
        body: Body::Map(vec![("a".into(), Item::Value(Value::Null))]),
        ..Neutral::default()
    };
    let (head, rest) = from_neutral(&sent, 0, 9);
    let stamp = Revision { set_properties: vec![text("path")], ..Revision::default() };
    let mut message = AmqpFormat.revise(&stored(&[&head[..], &rest].concat()), &stamp).unwrap();
    message.header.priority = Priority::HIGHEST;
    let edit = Edit {
        correlation_id: Some("c"),
        type_name: Some("t"),
        set_properties: vec![("path".into(), Value::Int(1))],
        removed_properties: vec!["card"],
        body: None,
    };
    for (body, expected) in [
        (None, sent.body),
        (Some(NewBody::Text("new")), Body::Text("new".into())),
        (Some(NewBody::Bytes(b"new")), Body::Bytes("new".into())),
    ] {
        let edited = AmqpFormat.edit(&message, &Edit { body, ..edit.clone() }).unwrap();
        let as_a_consumer_gets_it = stored(&[&edited.properties[..], &edited.body].concat());
        for got in [edited, as_a_consumer_gets_it].map(|it| to_neutral(&it).unwrap()) {
            assert_eq!(got.properties, [text("kept"), ("path".into(), Value::Int(1))]);
            assert_eq!((got.correlation_id, got.type_name), (Some("c".into()), Some("t".into())));
            assert_eq!((got.header.priority, &got.body), (Priority::HIGHEST, &expected));
        }
    }
}

#[test]
fn edited_text_stays_in_a_data_section_if_it_came_in_one() {
    let edit = Edit { body: Some(NewBody::Text("[]")), ..Edit::default() };
    let sent = stored(&with_type("application/json", b"\0\x53\x75\xa0\x02{}"));
    let edited = AmqpFormat.edit(&sent, &edit).unwrap();
    assert!(edited.properties.ends_with(b"application/json\0\x53\x75\xa0\x02"));
    assert_eq!(to_neutral(&edited).unwrap().body, Body::Text("[]".into()));
}
