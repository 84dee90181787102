//! Map bodies as XML or JSON, in the shapes that Classic's XStream gives them.
//!
//! Both spell one tree: a `map` of `entry` elements, each with a `string` for its key and an
//! element for its value, which is named after the value's type.

mod json;
#[cfg(test)]
mod tests;
mod xml;

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrymq_message::{Item, Value};

use crate::codec::MAX_WHOLE_BODY_BYTES;
use crate::conversion::spell;

pub(crate) const TRANSFORMATION: &str = "transformation";
pub(crate) const TRANSFORMATION_ERROR: &str = "transformation-error";
/// Other protocols give a key's length in 16 bits, and may spell it longer.
const MAX_KEY_BYTES: usize = 16 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Notation {
    Xml,
    Json,
}

impl Notation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Xml => "jms-map-xml",
            Self::Json => "jms-map-json",
        }
    }

    pub fn name_for_advisories(self) -> &'static str {
        match self {
            Self::Xml => "jms-advisory-xml",
            Self::Json => "jms-advisory-json",
        }
    }

    pub fn of_map(transformation: &str) -> Option<Self> {
        [Self::Xml, Self::Json].into_iter().find(|it| it.name() == transformation)
    }

    /// A subscription gets maps and advisories in the notation of whichever transformation it names.
    pub fn of_subscription(transformation: &str) -> Self {
        if transformation.ends_with("json") { Self::Json } else { Self::Xml }
    }
}

/// Classic ignores any other name.
pub(crate) fn known_transformation(name: &str) -> Option<&'static str> {
    const KNOWN: [&str; 9] = [
        "jms-byte",
        "jms-xml",
        "jms-json",
        "jms-map-xml",
        "jms-map-json",
        "jms-object-xml",
        "jms-object-json",
        "jms-advisory-xml",
        "jms-advisory-json",
    ];
    KNOWN.into_iter().find(|it| *it == name)
}

struct Element<'a> {
    name: &'a str,
    text: Cow<'a, str>,
    /// JSON has it in quotes.
    is_text: bool,
    children: Vec<Element<'a>>,
}

impl<'a> Element<'a> {
    fn leaf(name: &'static str, text: Cow<'a, str>) -> Self {
        let is_text = matches!(name, "string" | "char" | "byte-array");
        Self { name, text, is_text, children: Vec::new() }
    }

    fn parent(name: &'static str, children: impl IntoIterator<Item = Self>) -> Self {
        Self { name, text: "".into(), is_text: false, children: children.into_iter().collect() }
    }

    fn of_map(entries: &'a [(String, Item)]) -> Self {
        let entry = |(key, item): &'a (String, Item)| {
            Self::parent("entry", [Self::leaf("string", key.into()), Self::of(item)])
        };
        Self::parent("map", entries.iter().map(entry))
    }

    /// An object's fields are elements of their names. One that starts with `@` is an attribute.
    fn of_field(name: &'a str, item: &'a Item) -> Self {
        let element = match item {
            Item::Map(fields) => {
                Self::parent("", fields.iter().map(|(name, it)| Self::of_field(name, it)))
            }
            other => Self::of(other),
        };
        Self { name, ..element }
    }

    fn of(item: &'a Item) -> Self {
        let value = match item {
            Item::Map(entries) => return Self::of_map(entries),
            Item::List(items) => return Self::parent("list", items.iter().map(Self::of)),
            Item::Value(value) => value,
        };
        let name = match value {
            Value::Null => return Self::parent("null", []),
            Value::Bool(_) => "boolean",
            Value::Byte(_) => "byte",
            Value::Char(_) => "char",
            Value::Short(_) => "short",
            Value::Int(_) => "int",
            Value::Long(_) => "long",
            Value::Float(_) => "float",
            Value::Double(_) => "double",
            Value::Text(_) => "string",
            Value::Bytes(_) => "byte-array",
        };
        Self::leaf(name, spell(value))
    }
}

pub(crate) fn write_map(entries: &[(String, Item)], notation: Notation) -> String {
    match notation {
        Notation::Xml => xml::write(&Element::of_map(entries)),
        Notation::Json => json::write(&Element::of_map(entries)),
    }
}

pub(crate) fn write_object(class: &str, fields: &Item, notation: Notation) -> String {
    match notation {
        Notation::Xml => xml::write(&Element::of_field(class, fields)),
        Notation::Json => json::write(&Element::of_field(class, fields)),
    }
}

pub(crate) fn write_list(items: &[Item], notation: Notation) -> String {
    let list = Element::parent("list", items.iter().map(Element::of));
    match notation {
        Notation::Xml => xml::write(&list),
        Notation::Json => json::write_in_order(&list),
    }
}

/// The children of an `entry`, as names and texts.
type Entry = Vec<(String, String)>;

/// Reads a map of the types that JMS has, so not a nested one. The error says why it is not that.
pub(crate) fn read_map(body: &[u8], notation: Notation) -> Result<Vec<(String, Item)>, String> {
    let entries = match notation {
        _ if body.len() > MAX_WHOLE_BODY_BYTES => Err("it is larger than 1 MiB".to_owned()),
        Notation::Xml => xml::read(body),
        Notation::Json => json::read(body),
    };
    let typed = |entry: Entry| match <[_; 2]>::try_from(entry) {
        Ok([(_, key), _]) if key.len() > MAX_KEY_BYTES => Err("a key is over 16 KiB".to_owned()),
        Ok([(kind, key), (value_kind, value)]) if kind == "string" => {
            let value = read_value(&value_kind, value);
            let value =
                value.ok_or("a value is not of the type that it names, or of none in JMS")?;
            Ok((key, Item::Value(value)))
        }
        _ => Err("an entry is not a string and a value".to_owned()),
    };
    let entries = entries.and_then(|entries| entries.into_iter().map(typed).collect());
    entries.map_err(|cause| format!("the body is not {}: {cause}", notation.name()))
}

fn read_value(kind: &str, text: String) -> Option<Value> {
    let trimmed = text.trim();
    Some(match kind {
        "string" => Value::Text(text),
        "null" => Value::Null,
        "boolean" => Value::Bool(trimmed.parse().ok()?),
        "byte" => Value::Byte(trimmed.parse().ok()?),
        "short" => Value::Short(trimmed.parse().ok()?),
        "int" => Value::Int(trimmed.parse().ok()?),
        "long" => Value::Long(trimmed.parse().ok()?),
        "float" => Value::Float(trimmed.parse().ok()?),
        "double" => Value::Double(trimmed.parse().ok()?),
        "char" => Value::Char(text.encode_utf16().next().unwrap_or(0)),
        "byte-array" => {
            let digits: String = text.split_whitespace().collect();
            Value::Bytes(BASE64_STANDARD.decode(digits).ok()?.into())
        }
        _ => return None,
    })
}
