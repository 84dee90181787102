//! To and from the neutral form, and what the broker reads and changes.

use std::borrow::Cow;

use bytes::Bytes;
use ferrymq_broker::Outgoing;
use ferrymq_message::{
    Body, Destination, Field, Format, FormatTag, Header, Item, Message, MintedId, Neutral, Operand,
    Reply, Revision, Target, Timestamp, Unconvertible, Value,
};

use super::{Rig, script};
use crate::MqttFormat;
use crate::codec::{Head, Packet, Version};
use crate::envelope::Envelope;

/// Another protocol, whose envelope names the kind of its body.
pub struct TextFormat;

impl Format for TextFormat {
    fn tag(&self) -> FormatTag {
        FormatTag(200)
    }

    fn field<'a>(&self, _: &'a Message, _: Field) -> Operand<'a> {
        Operand::Null
    }

    fn property<'a>(&self, _: &'a Message, _: &str) -> Operand<'a> {
        Operand::Null
    }

    fn text<'a>(&self, _: &'a Message, _: usize) -> Option<Cow<'a, str>> {
        None
    }

    fn destination(&self, _: &Message) -> Option<Target> {
        Some(Destination::multicast("t.1").into())
    }

    fn reply_to(&self, _: &Message) -> Option<Target> {
        None
    }

    fn revise(&self, _: &Message, _: &Revision<'_>) -> Option<Message> {
        None
    }

    fn neutral(&self, message: &Message) -> Result<Neutral, Unconvertible> {
        let plain = Neutral {
            header: message.header,
            destination: self.destination(message),
            ..Neutral::default()
        };
        let one = Item::Value(Value::Double(1.0));
        Ok(match &message.envelope[..] {
            b"text" => Neutral {
                body: Body::Text("é".into()),
                reply_to: Some(Destination::multicast("r.1").into()),
                correlation_id: Some("c".into()),
                properties: vec![
                    ("n".into(), Value::Int(1)),
                    ("bad\0".into(), Value::Int(2)),
                    ("content-type".into(), Value::Text("a/b".into())),
                ],
                ..plain
            },
            b"map" => {
                Neutral { body: Body::Map(vec![("a".into(), Item::List(vec![one]))]), ..plain }
            }
            b"qos" => {
                Neutral { properties: vec![("ActiveMQ.MQTT.QoS".into(), Value::Int(0))], ..plain }
            }
            b"large" => Neutral { body: Body::Large(message.blob.clone().unwrap()), ..plain },
            _ => return Err(Unconvertible::Because("it is damaged".into())),
        })
    }

    fn reply(&self, _: &Message, _: &Reply<'_>) -> Option<Message> {
        None
    }
}

#[test]
fn other_protocols_messages_are_converted() {
    let mut rig = Rig::new(Version::V5);
    rig.check(&[("sub t/+@2", "suback 2")]);
    let mut sender = rig.endpoint.broker.connect("sender".into());
    for (kind, durable, heard) in [
        ("text", true, "t/1 é qos=2 id=1 utf8=1 reply=r/1 correlation=c type=a/b user=n:1"),
        ("damaged", false, ""),
        ("map", false, "t/1 {a=[1.0]} qos=1 id=2 utf8=1"),
        ("qos", true, "t/1 (0 bytes)"),
        ("large", false, "t/1 (2000000 bytes) qos=1 id=3"),
    ] {
        let blob = (kind == "large").then(|| {
            let mut upload = sender.begin_upload().unwrap();
            assert_eq!(sender.upload(&mut upload, &vec![7; 2_000_000]), Ok(2_000_000));
            upload.finish().unwrap()
        });
        let (header, format) = (Header { durable, ..Header::default() }, TextFormat.tag());
        let message = Message {
            header,
            format,
            envelope: kind.into(),
            properties: Bytes::new(),
            body: Bytes::new(),
            blob,
        };
        let route = sender.route(&Destination::multicast("t.1")).unwrap();
        sender.send(Outgoing::new(route, message), None).unwrap();
        assert_eq!(rig.settle(), heard);
    }
}

fn sealed(action: &str) -> Message {
    let bytes = script::encode(Version::V5, "a", action);
    let head = Head::read(&bytes).unwrap().unwrap();
    let packet = Packet::read(Version::V5, head, head.body(&bytes).unwrap());
    let Ok(Packet::Publish(it)) = packet else { panic!("{packet:?}") };
    let envelope = Envelope {
        qos: it.qos,
        is_retained: it.is_retained,
        arrived_ms: 5,
        connection: 0xab,
        number: 7,
        topic: it.topic,
        client_id: b"a",
        amendments: &[],
    };
    envelope.seal(it.properties, it.payload.0)
}

#[test]
fn the_stored_form_never_changes() {
    let message = sealed("pub t x qos=1 retain ttl=1 utf8=1 alias=1");
    let envelope = [
        &[5][..],
        &5_u64.to_be_bytes(),
        &0xab_u128.to_be_bytes(),
        &7_u64.to_be_bytes(),
        b"\0\x01t\0\x01a",
    ];
    assert_eq!(message.envelope, envelope.concat());
    assert_eq!((&message.properties[..], &message.body[..]), (&b"\x01\x01"[..], &b"x"[..]));
    assert_eq!(message.header.expires_at, Timestamp::from_unix_ms(1005));
}

#[test]
fn the_neutral_form_is_classics_with_the_properties_of_version_5() {
    let message = sealed("pub a/b.c x qos=2 retain reply=r/1 correlation=c user=k:1 user=k:2");
    let expected = Neutral {
        header: message.header,
        id: "ID:mqtt-ab:7".into(),
        destination: Some(Destination::multicast("a.b/c").into()),
        reply_to: Some(Destination::multicast("r.1").into()),
        correlation_id: Some("c".into()),
        timestamp: Timestamp::from_unix_ms(5),
        arrived_at: Timestamp::from_unix_ms(5),
        properties: vec![
            ("ActiveMQ.MQTT.QoS".into(), Value::Int(2)),
            ("ActiveMQ.Retain".into(), Value::Bool(true)),
            ("k".into(), Value::Text("1".into())),
        ],
        body: Body::Bytes("x".into()),
        ..Neutral::default()
    };
    assert_eq!(MqttFormat.neutral(&message), Ok(expected));
    assert!(message.header.durable && message.header.correlation.is_some());
    assert_eq!(MqttFormat.property(&message, "k"), Operand::Text("1".into()));
    assert_eq!(MqttFormat.neutral(&sealed("pub t é utf8=1")).unwrap().body, Body::Text("é".into()));
}

#[test]
fn revisions_add_up_and_leave_the_senders_bytes() {
    let message = sealed("pub t x user=k:1 user=gone:1");
    let first = Revision {
        id: Some(MintedId { node: "n", number: 1 }),
        destination: Some(Destination::anycast("q").into()),
        user: Some(Some("someone")),
        set_properties: vec![("k".into(), Value::Long(2))],
        removed_properties: &["gone"],
        ..Revision::default()
    };
    let second =
        Revision { user: Some(None), timestamp: Timestamp::from_unix_ms(9), ..Revision::default() };
    let revised =
        MqttFormat.revise(&MqttFormat.revise(&message, &first).unwrap(), &second).unwrap();
    let neutral = MqttFormat.neutral(&revised).unwrap();
    assert_eq!((&*neutral.id, neutral.user, neutral.timestamp), ("ID:n:1", None, second.timestamp));
    assert_eq!(neutral.destination, first.destination);
    assert_eq!(MqttFormat.field(&revised, Field::Destination), Operand::Text("topic://t".into()));
    assert_eq!(
        neutral.properties,
        [("k".into(), Value::Long(2)), ("ActiveMQ.MQTT.QoS".into(), Value::Int(0))]
    );
    assert_eq!(revised.properties, message.properties);
}
