use std::io::Read;

use ferrymq_message::{Field, Format, Message, Operand, Value};

use crate::OpenWireFormat;
use crate::codec::{
    DestinationKind, MessageId, MessageKind, ProducerId, WireDestination, WireMessage,
    primitive_map,
};
use crate::envelope::Sealer;

fn seal(mut wire: WireMessage) -> Message {
    Sealer::default().seal(&mut wire)
}

fn text(text: &str) -> Operand<'_> {
    Operand::Text(text.into())
}

#[test]
fn headers_read_as_java_prints_them() {
    let producer = Some(ProducerId { connection: Some("ID:c".into()), session: 1, value: 2 });
    let named = |kind| Some(WireDestination { kind, name: "a".into() });
    let message = seal(WireMessage {
        id: Some(MessageId { producer, producer_sequence: 3, ..Default::default() }),
        destination: named(DestinationKind::Queue),
        reply_to: named(DestinationKind::TemporaryTopic),
        correlation_id: Some("é\0😀".into()),
        jms_type: Some("car".into()),
        group: Some("".into()),
        group_sequence: -1,
        timestamp_ms: 5,
        broker_in_ms: 6,
        ..Default::default()
    });
    for (field, expected) in [
        (Field::MessageId, text("ID:c:1:2:3")),
        (Field::Destination, text("queue://a")),
        (Field::ReplyTo, text("temp-topic://a")),
        (Field::CorrelationId, text("é\0😀")),
        (Field::Group, text("")),
        (Field::GroupSequence, Operand::Int(-1)),
        (Field::Timestamp, Operand::Long(5)),
        (Field::BrokerInTime, Operand::Long(6)),
        (Field::UserId, Operand::Null),
    ] {
        assert_eq!(OpenWireFormat.field(&message, field), expected);
    }
}

#[test]
fn properties_are_promoted_and_a_damaged_map_has_none() {
    for (value, expected) in [
        (Value::Null, Operand::Null),
        (Value::Bool(true), Operand::Bool(true)),
        (Value::Byte(-1), Operand::Int(-1)),
        (Value::Short(-2), Operand::Int(-2)),
        (Value::Int(3), Operand::Int(3)),
        (Value::Long(4), Operand::Long(4)),
        (Value::Float(0.5), Operand::Float(0.5)),
        (Value::Double(1.5), Operand::Double(1.5)),
        (Value::Text("é".into()), text("é")),
        (Value::Char(65), Operand::Opaque),
        (Value::Bytes("b".into()), Operand::Opaque),
    ] {
        let map = primitive_map::encode(&[("a".into(), Value::Int(0)), ("b".into(), value)]);
        let mut message = seal(WireMessage { properties: Some(map), ..Default::default() });
        assert_eq!(OpenWireFormat.property(&message, "b"), expected);
        assert_eq!(OpenWireFormat.property(&message, "c"), Operand::Null);
        message.properties.truncate(message.properties.len() - 1);
        assert_eq!(OpenWireFormat.property(&message, "b"), Operand::Null);
    }
}

#[test]
fn text_and_bytes_bodies_are_read_up_to_the_limit() {
    let deflate = |bytes: &[u8]| {
        let mut deflated = Vec::new();
        let mut encoder = flate2::read::ZlibEncoder::new(bytes, Default::default());
        encoder.read_to_end(&mut deflated).unwrap();
        deflated
    };
    let counted = b"\0\0\0\x04<a/>";
    for (kind, is_compressed, body, expected) in [
        (MessageKind::Text, false, counted.to_vec(), Some("<a/>")),
        (MessageKind::Text, true, deflate(counted), Some("<a/>")),
        (MessageKind::Bytes, false, b"<a/>".to_vec(), Some("<a/>")),
        (MessageKind::Bytes, true, [&counted[..4], &deflate(b"<a/>")].concat(), Some("<a/>")),
        (MessageKind::Text, false, counted[..7].to_vec(), None),
        (MessageKind::Text, false, vec![0xff; 4], None),
        (MessageKind::Text, true, counted.to_vec(), None),
        (MessageKind::Bytes, false, vec![0xff], None),
        (MessageKind::Object, false, counted.to_vec(), None),
    ] {
        let content = Some(body.into());
        let message = seal(WireMessage { kind, is_compressed, content, ..Default::default() });
        assert_eq!(OpenWireFormat.text(&message, 4).as_deref(), expected);
        assert_eq!(OpenWireFormat.text(&message, 3), None);
    }
}
