//! A JMS id is text, and AMQP's has one of four types, which the JMS mapping spells with a prefix.

use std::borrow::Cow;

use bytes::BufMut;

use crate::codec::{Binary, Encoded, Field, Value, code};

const ID: &str = "ID:";
const TYPED: &str = "ID:AMQP_";
const TYPES: [&str; 5] = ["STRING", "NO_PREFIX", "UUID", "ULONG", "BINARY"];

pub(crate) fn message_id(id: Encoded<'_>) -> Option<Cow<'_, str>> {
    let spelled = correlation_id(id)?;
    Some(if spelled.starts_with(ID) {
        spelled
    } else {
        format!("{TYPED}NO_PREFIX:{spelled}").into()
    })
}

/// Unlike a message id, it may be any text.
pub(crate) fn correlation_id(id: Encoded<'_>) -> Option<Cow<'_, str>> {
    let typed = match id.value().ok()? {
        Value::Text(text) => match String::from_utf8_lossy(text) {
            text if split_typed(&text).is_none() => return Some(text),
            text => format!("{TYPED}STRING:{text}"),
        },
        Value::Uuid(uuid) => format!("{TYPED}UUID:{}", uuid_text(uuid)),
        Value::Ulong(number) => format!("{TYPED}ULONG:{number}"),
        Value::Binary(bytes) => format!("{TYPED}BINARY:{}", hex(bytes)),
        _ => return None,
    };
    Some(typed.into())
}

/// One whose prefix does not fit the rest stays a string.
pub(crate) fn put_id(out: &mut Vec<u8>, id: &str) {
    let typed = split_typed(id).and_then(|(kind, text)| {
        match kind {
            "UUID" => {
                let uuid = u128::from_str_radix(&text.replace('-', ""), 16).ok()?;
                out.push(code::UUID);
                out.put_u128(uuid);
            }
            "ULONG" => text.parse::<u64>().ok()?.write(out),
            "BINARY" => Binary(&unhex(text)?).write(out),
            _ => text.write(out),
        }
        Some(())
    });
    typed.unwrap_or_else(|| id.write(out));
}

fn split_typed(id: &str) -> Option<(&str, &str)> {
    id.strip_prefix(TYPED)?.split_once(':').filter(|(kind, _)| TYPES.contains(kind))
}

pub(crate) fn uuid_text(uuid: u128) -> String {
    let mut text = format!("{uuid:032x}");
    [20, 16, 12, 8].into_iter().for_each(|at| text.insert(at, '-'));
    text
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 0xf)]).collect()
}

fn unhex(text: &str) -> Option<Vec<u8>> {
    let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect()
}
