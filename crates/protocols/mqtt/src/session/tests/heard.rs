//! Puts the broker's packets into words, and insists that they are well formed.

use bytes::Buf;

use super::script::PROPERTIES;
use crate::codec::{Version, kind};

/// The same in every CONNACK, or free text.
const UNSHOWN: [&str; 3] = ["aliases", "size", "why"];

fn varint(rest: &mut &[u8]) -> usize {
    let byte = usize::from(rest.get_u8());
    if byte < 0x80 { byte } else { byte - 0x80 + (varint(rest) << 7) }
}

fn text(rest: &mut &[u8]) -> String {
    let length = rest.get_u16().into();
    String::from_utf8_lossy(rest.split_off(..length).unwrap()).into_owned()
}

fn properties(version: Version, rest: &mut &[u8]) -> Vec<String> {
    let length = if version == Version::V5 { varint(rest) } else { 0 };
    let (rest, mut words) = (&mut rest.split_off(..length).unwrap(), Vec::new());
    while let Ok(id) = rest.try_get_u8() {
        let (name, _, form) = PROPERTIES.iter().find(|it| it.1 == id).unwrap();
        let value = match form {
            't' => text(rest),
            'p' => format!("{}:{}", text(rest), text(rest)),
            'v' => varint(rest).to_string(),
            width => rest.get_uint(width.to_digit(10).unwrap() as usize).to_string(),
        };
        words.extend((!UNSHOWN.contains(name)).then(|| format!("{name}={value}")));
    }
    words
}

pub fn describe(version: Version, mut packet: &[u8]) -> String {
    let (first_byte, rest) = (packet.get_u8(), &mut packet);
    assert_eq!(varint(rest), rest.len(), "a frame has no more than one packet");
    let flag = |is_set: bool, word: &str| is_set.then(|| word.to_owned());
    let code = |code: u8| (code != 0).then(|| format!("{code:#x}"));
    let mut words = vec![kind::name(first_byte).to_lowercase()];
    match first_byte {
        0x30..=0x3f => {
            let (qos, topic) = (first_byte >> 1 & 3, text(rest));
            let id = (qos > 0).then(|| format!("qos={qos} id={}", rest.get_u16()));
            let (properties, payload) = (properties(version, rest), std::mem::take(rest));
            let payload = match payload.len() {
                1..64 => String::from_utf8_lossy(payload).into_owned(),
                length => format!("({length} bytes)"),
            };
            words = vec![topic, payload];
            words.extend(
                [id, flag(first_byte & 1 != 0, "retain"), flag(first_byte & 8 != 0, "dup")]
                    .into_iter()
                    .flatten(),
            );
            words.extend(properties);
        }
        kind::CONNACK => {
            words.extend([None, flag(true, "present")][usize::from(rest.get_u8())].clone());
            words.extend(code(rest.get_u8()));
            words.extend(properties(version, rest));
        }
        kind::DISCONNECT => {
            words.extend(code(rest.get_u8()));
            words.extend(properties(version, rest));
        }
        kind::SUBACK | kind::UNSUBACK => {
            words.extend(Some(rest.get_u16()).filter(|id| *id != 1).map(|id| format!("id={id}")));
            words.extend(properties(version, rest));
            let codes =
                std::mem::take(rest).iter().filter(|it| first_byte == kind::SUBACK || **it != 0);
            words.extend(codes.map(|it| format!("{it:x}")));
        }
        kind::PINGRESP => {}
        kind::PUBACK | kind::PUBREC | kind::PUBREL | kind::PUBCOMP => {
            words.push(rest.get_u16().to_string());
            words.extend(rest.try_get_u8().ok().and_then(code));
        }
        other => panic!("the broker sent {other:#x}"),
    }
    assert_eq!(*rest, b"", "after {words:?}");
    words.join(" ")
}
