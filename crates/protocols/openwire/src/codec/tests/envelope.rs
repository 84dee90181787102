//! The envelope is a stored format: what is pinned here is in users' journals.

use bytes::Bytes;
use ferrymq_message::{
    Destination, FormatTag, GroupHash, Header, Overlay, Priority, Timestamp, Value,
};

use super::*;
use crate::envelope::{Sealer, open};

/// The sample blob message, which has every field.
const PINNED: &str = "
    1d 00000000 00
    01 7b 01 0004 49443a63 0000000000000003 0000000000100000
    01 64 01 000a c3a9c080eda0bdedb880
    00
    01 65 01 000a c3a9c080eda0bdedb880
    01 6e 01 0004 76696577 01 7b 01 0004 49443a63 0000000000000003 0000000000100000
        0000000000000006 0000010000000000
    01 70 00000005 01 00000001 67 01 00000000
    01 0005 67726f7570 00000007 01 0000 01 0000000000000008 09
    01 66 01 000a c3a9c080eda0bdedb880
    000000000000000a 01 0004 74797065
    01 00000000 01 00000000
    01 0c fffffff9 01 01 7a 01 0004 49443a63 ffffffffffffffff 0000000000000002 fffffffffffffffe
    01 7a 01 0004 49443a63 ffffffffffffffff 0000000000000002
    01 0000000b
    01 0002 01 7c 01 0004 49443a62 01 7c 01 0004 49443a62
    000000000000000c 01 0004 75736572 01 01
    01 0002 01 7c 01 0004 49443a62 01 7c 01 0004 49443a62
    000000000000000d 000000000000000e 01
    01 0003 75726c 01 0004 6d696d65 01";

fn sample() -> WireMessage {
    let blob = samples(12).into_iter().find_map(|command| match command {
        Command::Message(message) if message.kind == MessageKind::Blob => Some(*message),
        _ => None,
    });
    blob.unwrap()
}

#[test]
fn stored_form_never_changes_and_drops_only_what_belongs_to_the_connection() {
    let stored = Sealer::default().seal(&mut sample());
    assert_eq!((stored.format, &stored.envelope[..]), (FormatTag(1), &hex(PINNED)[..]));
    assert_eq!((&stored.properties[..], &stored.body[..]), (&[0; 4][..], &b"body"[..]));
    let header = Header {
        durable: true,
        priority: Priority::HIGHEST,
        expires_at: Timestamp::from_unix_ms(8),
        group: Some(GroupHash::of(b"group")),
        correlation: Some(ferrymq_message::CorrelationHash::of("")),
    };
    assert_eq!(stored.header, header);
    let expected = WireMessage { header: CommandHeader::default(), transaction: None, ..sample() };
    assert_eq!(open(&stored, None), Ok(Box::new(expected)));
}

#[test]
fn null_and_empty_stay_apart() {
    let (parts, mut sealer) = ([None, Some(Bytes::new()), Some("x".into())], Sealer::default());
    for (content, properties) in parts.iter().flat_map(|a| parts.iter().map(move |b| (a, b))) {
        let (content, properties) = (content.clone(), properties.clone());
        let wire = WireMessage { content, properties, ..Default::default() };
        assert_eq!(open(&sealer.seal(&mut wire.clone()), None), Ok(Box::new(wire)));
    }
}

#[test]
fn overlay_changes_destination_and_properties_and_nothing_else() {
    let entry = |name: &str, value| (name.to_owned(), Value::Int(value));
    let overlay = Overlay {
        destination: Destination::anycast("DLQ"),
        origin: Destination::multicast("T"),
        properties: vec![entry("cause", 3)],
    };
    let cases = [
        (None, vec![entry("cause", 3)]),
        (Some([entry("cause", 1), entry("own", 2)]), vec![entry("own", 2), entry("cause", 3)]),
    ];
    for (sent, laid_over) in cases {
        let properties = sent.map(|entries| primitive_map::encode(&entries));
        let stored = Sealer::default().seal(&mut WireMessage { properties, ..sample() });
        let place = |kind, name: &str| Some(WireDestination { kind, name: name.into() });
        let expected = WireMessage {
            destination: place(DestinationKind::Queue, "DLQ"),
            original_destination: place(DestinationKind::Topic, "T"),
            properties: Some(primitive_map::encode(&laid_over)),
            ..*open(&stored, None).unwrap()
        };
        assert_eq!(open(&stored, Some(&overlay)), Ok(Box::new(expected)));
    }
}
