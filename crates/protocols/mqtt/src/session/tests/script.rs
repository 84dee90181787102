//! Spells a client's packets from words, as in `pub a/b hello qos=1 id=7`.

use bytes::BufMut;

use crate::codec::writer::{packet, put_binary, put_varint};
use crate::codec::{Version, kind};

/// A property's name in scripts, its id, and its type: a number's width, `v`arint, `t`ext or `p`air.
pub const PROPERTIES: [(&str, u8, char); 20] = [
    ("utf8", 0x01, '1'),
    ("ttl", 0x02, '4'),
    ("type", 0x03, 't'),
    ("reply", 0x08, 't'),
    ("correlation", 0x09, 't'),
    ("tag", 0x0b, 'v'),
    ("expiry", 0x11, '4'),
    ("assigned", 0x12, 't'),
    ("server-alive", 0x13, '2'),
    ("method", 0x15, 't'),
    ("secret", 0x16, 't'),
    ("problems", 0x17, '1'),
    ("delay", 0x18, '4'),
    ("responses", 0x19, '1'),
    ("why", 0x1f, 't'),
    ("window", 0x21, '2'),
    ("aliases", 0x22, '2'),
    ("alias", 0x23, '2'),
    ("user", 0x26, 'p'),
    ("size", 0x27, '4'),
];

struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
    }

    fn number(&self, name: &str) -> Option<u16> {
        self.text(name).map(|it| it.parse().unwrap())
    }

    fn properties(&self, prefix: &str) -> Vec<u8> {
        let mut out = Vec::new();
        for (name, value) in self.0.iter().filter_map(|it| it.strip_prefix(prefix)?.split_once('='))
        {
            let Some((_, id, form)) = PROPERTIES.iter().find(|it| it.0 == name) else { continue };
            out.push(*id);
            match form {
                't' => put_binary(&mut out, value),
                'p' => value.split(':').for_each(|it| put_binary(&mut out, it)),
                'v' => put_varint(&mut out, value.parse().unwrap()),
                width => out.put_uint(value.parse().unwrap(), width.to_digit(10).unwrap() as usize),
            }
        }
        out
    }
}

/// `-` is nothing, and `x*3` is `xxx`.
fn literal(word: &str) -> String {
    match word.split_once('*').and_then(|(text, count)| Some((text, count.parse().ok()?))) {
        Some((text, count)) => text.repeat(count),
        None => word.strip_prefix('-').unwrap_or(word).to_owned(),
    }
}

pub fn encode(version: Version, client_id: &str, action: &str) -> Vec<u8> {
    let words = Words(action.split(' ').collect());
    let (id, properties) = (words.number("id").unwrap_or(1).to_be_bytes(), words.properties(""));
    let ending = |kind, fields: &[u8]| match words.number("reason") {
        Some(reason) => {
            packet(version, kind, &[fields, &[reason as u8]].concat(), &properties, &[])
        }
        None => packet(Version::V311, kind, fields, &[], &[]),
    };
    let ack = |kind| ending(kind, &words.0[1].parse::<u16>().unwrap().to_be_bytes());
    let mut fields = Vec::new();
    match words.0[0] {
        "hex" => words.0[1..].iter().map(|it| u8::from_str_radix(it, 16).unwrap()).collect(),
        "connect" => connect(version, words.text("as").unwrap_or(client_id), &words),
        "pub" => {
            let qos = words.number("qos").unwrap_or(0) as u8;
            put_binary(&mut fields, literal(words.0[1]));
            fields.extend(id.iter().filter(|_| qos > 0));
            let flags = u8::from(words.has("dup")) << 3 | qos << 1 | u8::from(words.has("retain"));
            packet(
                version,
                kind::PUBLISH | flags,
                &fields,
                &properties,
                literal(words.0[2]).as_bytes(),
            )
        }
        verb @ ("sub" | "unsub") => {
            // A filter's options follow an `@`.
            for word in words.0[1..].iter().filter(|it| !it.contains('=')) {
                let (filter, options) = word.split_once('@').unwrap_or((word, "0"));
                put_binary(&mut fields, literal(filter));
                fields.extend((verb == "sub").then(|| u8::from_str_radix(options, 16).unwrap()));
            }
            let kind = if verb == "sub" { kind::SUBSCRIBE } else { kind::UNSUBSCRIBE };
            packet(version, kind, &id, &properties, &fields)
        }
        "puback" => ack(kind::PUBACK),
        "pubrec" => ack(kind::PUBREC),
        "pubrel" => ack(kind::PUBREL),
        "pubcomp" => ack(kind::PUBCOMP),
        "ping" => vec![kind::PINGREQ, 0],
        "disconnect" => ending(kind::DISCONNECT, &[]),
        other => panic!("no such action: {other}"),
    }
}

/// `keep` asks for a session that never expires, and `resume` only clears Clean Start.
fn connect(version: Version, client_id: &str, words: &Words<'_>) -> Vec<u8> {
    let (name, level) = match version {
        Version::V31 => ("MQIsdp", 3),
        Version::V311 => ("MQTT", 4),
        Version::V5 => ("MQTT", 5),
    };
    let (mut fields, mut payload, mut properties) = (Vec::new(), Vec::new(), words.properties(""));
    let mut flags = if words.has("keep") || words.has("resume") { 0 } else { 0x02 };
    if words.has("keep") {
        properties.extend([0x11, 0xff, 0xff, 0xff, 0xff]);
    }
    put_binary(&mut payload, literal(client_id));
    if let Some(topic) = words.text("will") {
        flags |= 0x04
            | words.number("will.qos").unwrap_or(0) << 3
            | u16::from(words.has("will.retain")) << 5;
        if version == Version::V5 {
            put_varint(&mut payload, words.properties("will.").len());
            payload.extend(words.properties("will."));
        }
        [topic, "gone"].iter().for_each(|it| put_binary(&mut payload, it));
    }
    if words.has("login") {
        flags |= 0xc0;
        [words.text("name").unwrap_or("someone"), "secret"]
            .iter()
            .for_each(|it| put_binary(&mut payload, it));
    }
    put_binary(&mut fields, name);
    fields.extend(
        [words.number("level").unwrap_or(level), words.number("flags").unwrap_or(flags)]
            .map(|it| it as u8),
    );
    fields.put_u16(words.number("alive").unwrap_or(0));
    packet(version, kind::CONNECT, &fields, &properties, &payload)
}
