//! Values and bodies, in no protocol's encoding.

use ferrymq_message as stored;

/// A property, or a part of a map or stream body.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Value {
    Null,
    Bool(bool),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// A property's can be no higher than U+FFFF.
    Char(char),
    String(String),
    Bytes(Vec<u8>),
    /// Only in a body.
    Map(Vec<(String, Value)>),
    /// Only in a body.
    List(Vec<Value>),
}

impl Value {
    /// If it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// An integer of any width, or a string that spells one, as STOMP and MQTT send them.
    pub fn to_integer(&self) -> Option<i64> {
        match self {
            Self::String(text) => text.trim().parse().ok(),
            other => other.to_stored()?.as_integer(),
        }
    }

    /// `None` if no property can hold it.
    pub(crate) fn to_stored(&self) -> Option<stored::Value> {
        Some(match self {
            Self::Null => stored::Value::Null,
            Self::Bool(it) => stored::Value::Bool(*it),
            Self::Byte(it) => stored::Value::Byte(*it),
            Self::Short(it) => stored::Value::Short(*it),
            Self::Int(it) => stored::Value::Int(*it),
            Self::Long(it) => stored::Value::Long(*it),
            Self::Float(it) => stored::Value::Float(*it),
            Self::Double(it) => stored::Value::Double(*it),
            Self::Char(it) => stored::Value::Char((*it).try_into().ok()?),
            Self::String(it) => stored::Value::Text(it.clone()),
            Self::Bytes(it) => stored::Value::Bytes(it.clone().into()),
            Self::Map(_) | Self::List(_) => return None,
        })
    }

    pub(crate) fn of(value: stored::Value) -> Self {
        match value {
            stored::Value::Null => Self::Null,
            stored::Value::Bool(it) => it.into(),
            stored::Value::Byte(it) => it.into(),
            stored::Value::Short(it) => it.into(),
            stored::Value::Int(it) => it.into(),
            stored::Value::Long(it) => it.into(),
            stored::Value::Float(it) => it.into(),
            stored::Value::Double(it) => it.into(),
            stored::Value::Char(it) => {
                char::from_u32(it.into()).unwrap_or(char::REPLACEMENT_CHARACTER).into()
            }
            stored::Value::Text(it) => it.into(),
            stored::Value::Bytes(it) => Self::Bytes(it.into()),
        }
    }

    fn of_item(item: stored::Item) -> Self {
        match item {
            stored::Item::Value(value) => Self::of(value),
            stored::Item::Map(entries) => Self::Map(of_entries(entries)),
            stored::Item::List(items) => Self::List(of_items(items)),
        }
    }
}

fn of_entries(entries: Vec<(String, stored::Item)>) -> Vec<(String, Value)> {
    entries.into_iter().map(|(name, item)| (name, Value::of_item(item))).collect()
}

fn of_items(items: Vec<stored::Item>) -> Vec<Value> {
    items.into_iter().map(Value::of_item).collect()
}

macro_rules! value_from {
    ($($variant:ident($source:ty)),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(Bool(bool), Byte(i8), Short(i16), Int(i32), Long(i64), Float(f32), Double(f64));
value_from!(Char(char), String(String), String(&str), Bytes(Vec<u8>), Bytes(&[u8]));

/// What a message carries, as a JMS consumer would get it. A compressed body is inflated.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Body {
    /// Nothing, or a text that is null.
    Empty,
    /// Text.
    Text(String),
    /// Bytes, which is what MQTT sends unless it marks its payload as text.
    Bytes(Vec<u8>),
    /// Values by name.
    Map(Vec<(String, Value)>),
    /// Values in order.
    Stream(Vec<Value>),
    /// An object in Java's serialized form.
    Object(Vec<u8>),
    /// It is so large that it was streamed to the store, or it is malformed. A plugin that must
    /// see every body refuses such a message.
    Unreadable,
}

impl Body {
    pub(crate) fn of(body: stored::Body) -> Self {
        match body {
            stored::Body::Empty | stored::Body::NoText => Self::Empty,
            stored::Body::Text(text) => Self::Text(text),
            stored::Body::Bytes(bytes) => Self::Bytes(bytes.into()),
            stored::Body::Map(entries) => Self::Map(of_entries(entries)),
            stored::Body::Stream(items) => Self::Stream(of_items(items)),
            stored::Body::Object(bytes) => Self::Object(bytes.into()),
            stored::Body::Large(_) => Self::Unreadable,
        }
    }
}
