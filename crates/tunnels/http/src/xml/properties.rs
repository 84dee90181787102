//! Turns properties that came as Java objects into the primitive map that a frame carries.

use bytes::{BufMut, Bytes};
use ferrymq_message::Value;
use ferrymq_uri::safe_text::shorten;

use super::XmlError;
use super::document::Node;
use super::message::read_slice;
use crate::codec::primitive_map;

pub fn marshal(map: Node<'_>) -> Result<Bytes, XmlError> {
    let mut marshalled = Vec::new();
    put_map(map, &mut marshalled)?;
    Ok(marshalled.into())
}

/// Java marshals NUL and characters beyond U+FFFF in a form that it misreads. Classic's tunnel
/// hides that by also sending the objects; here the strings are put in the form that Java reads.
pub fn in_standard_utf8(marshalled: Bytes) -> Bytes {
    /// Amending takes time for each change and each entry.
    const MAX_CHANGES: usize = 256;
    let is_modified = |pair: &[u8]| matches!(pair, [0xc0, 0x80] | [0xed, 0xa0..=0xbf]);
    if !marshalled.windows(2).any(is_modified) {
        return marshalled;
    }
    let is_misread = |character: char| character == '\0' || character > '\u{ffff}';
    let mut changes = Vec::new();
    let visited = primitive_map::visit(&marshalled, |entry| {
        if let (Ok(name), Some(Value::Text(text))) = (str::from_utf8(entry.name), entry.value())
            && text.contains(is_misread)
            && changes.len() < MAX_CHANGES
        {
            changes.push((name.to_owned(), Value::Text(text)));
        }
    });
    // The session refuses a malformed map, and says why.
    visited.and_then(|()| primitive_map::amend(&marshalled, &changes, &[])).unwrap_or(marshalled)
}

fn put_map(map: Node<'_>, output: &mut Vec<u8>) -> Result<(), XmlError> {
    let entries = map.children()?;
    output.put_u32(entries.len() as u32);
    for entry in entries {
        let mut parts = entry.children()?;
        let (Some(name), Some(value)) = (parts.next(), parts.next()) else {
            return Err(entry.bad_value("a name and a value"));
        };
        let name = name.text()?;
        output.put_u16(name.len().try_into().map_err(|_| entry.bad_value("a name that fits"))?);
        output.put_slice(name.as_bytes());
        put_value(value, output)?;
    }
    Ok(())
}

fn put_value(node: Node<'_>, output: &mut Vec<u8>) -> Result<(), XmlError> {
    let value = match node.name() {
        "null" => Value::Null,
        "boolean" => Value::Bool(node.parse("a boolean")?),
        "byte" => Value::Byte(node.parse("a byte")?),
        "short" => Value::Short(node.parse("a short")?),
        "int" => Value::Int(node.parse("an int")?),
        "long" => Value::Long(node.parse("a long")?),
        "float" => Value::Float(node.parse("a float")?),
        "double" => Value::Double(node.parse("a double")?),
        // XStream writes NUL as nothing.
        "char" => Value::Char(node.text()?.encode_utf16().next().unwrap_or(0)),
        "string" => Value::Text(node.text()?.to_owned()),
        "byte-array" => Value::Bytes(node.bytes()?),
        // A string that Java has unmarshalled and nobody has asked for yet.
        "org.fusesource.hawtbuf.UTF8Buffer" => {
            Value::Text(primitive_map::decode_string(&read_slice(node)?).into_owned())
        }
        "map" | "linked-hash-map" => {
            output.put_u8(primitive_map::MAP);
            return put_map(node, output);
        }
        "list" | "linked-list" => {
            let mut members = node.children()?;
            output.put_u8(primitive_map::LIST);
            output.put_u32(members.len() as u32);
            return members.try_for_each(|member| put_value(member, output));
        }
        class => {
            let expected = "a property's value";
            return Err(XmlError::UnknownClass { class: shorten(class), expected });
        }
    };
    primitive_map::put_value(output, &value);
    Ok(())
}
