use std::borrow::Cow;

use bytes::Bytes;

/// A property's value, in no protocol's encoding.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Byte(i8),
    /// A UTF-16 code unit.
    Char(u16),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Text(String),
    Bytes(Bytes),
}

impl Value {
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }

    /// As Java prints it, but for the notation of exponents. Each protocol spells bytes its own way.
    pub fn spell(&self, spell_bytes: impl FnOnce(&[u8]) -> String) -> Cow<'_, str> {
        let as_java = |number: String| number.replace("inf", "Infinity");
        Cow::Owned(match self {
            Self::Text(text) => return text.into(),
            Self::Null => return "null".into(),
            Self::Bool(value) => value.to_string(),
            Self::Byte(value) => value.to_string(),
            Self::Short(value) => value.to_string(),
            Self::Int(value) => value.to_string(),
            Self::Long(value) => value.to_string(),
            Self::Float(value) => as_java(format!("{value:?}")),
            Self::Double(value) => as_java(format!("{value:?}")),
            Self::Char(unit) => String::from_utf16_lossy(&[*unit]),
            Self::Bytes(bytes) => spell_bytes(bytes),
        })
    }

    /// The value of an integer of any width.
    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Byte(value) => Some(value.into()),
            Self::Short(value) => Some(value.into()),
            Self::Int(value) => Some(value.into()),
            Self::Long(value) => Some(value),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_spelled_as_in_java() {
        for (value, expected) in [
            (Value::Null, "null"),
            (Value::Byte(-1), "-1"),
            (Value::Float(2.0), "2.0"),
            (Value::Double(f64::NEG_INFINITY), "-Infinity"),
            (Value::Char(0xd800), "\u{fffd}"),
            (Value::Bytes(Bytes::from_static(b"ab")), "2 bytes"),
        ] {
            assert_eq!(value.spell(|it| format!("{} bytes", it.len())), expected);
        }
    }
}
