//! What an expression comes to, and how two such values compare.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::mem::discriminant;

use ferrymq_message::{Operand, Value};

use crate::budget::Failed;
use crate::number::Number;

pub enum Datum<'a> {
    /// Also the unknown of three-valued logic.
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Vec<Datum<'a>>),
    Opaque,
}

impl<'a> Datum<'a> {
    /// What is neither null nor a boolean counts as false.
    pub fn truth(&self) -> Option<bool> {
        (!self.is_null()).then_some(matches!(self, Self::Bool(true)))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Equal, and of one type.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Number(left), Self::Number(right)) => {
                discriminant(left) == discriminant(right) && left.compare(*right).is_eq()
            }
            (Self::List(left), Self::List(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(a, b)| a.is_same(b))
            }
            _ => false,
        }
    }

    /// Classic departs from SQL here: only a null on the left alone makes the answer unknown.
    pub fn equals(&self, other: &Self, converts_strings: bool) -> Option<bool> {
        match (self, other) {
            (Self::Null, _) => other.is_null().then_some(true),
            (Self::Text(_), Self::Text(_)) | (Self::List(_), _) => Some(self.is_same(other)),
            _ => Some(self.compare(other, converts_strings).is_some_and(Ordering::is_eq)),
        }
    }

    /// Nothing if the types do not go together.
    pub fn compare(&self, other: &Self, converts_strings: bool) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => Some(left.compare(*right)),
            (Self::Bool(left), Self::Bool(right)) => Some(left.cmp(right)),
            (Self::Text(left), Self::Text(right)) => {
                Some(left.encode_utf16().cmp(right.encode_utf16()))
            }
            _ if !converts_strings => None,
            (Self::Text(left), Self::Number(right)) => {
                Some(right.parse_alike(left)?.compare(*right))
            }
            (Self::Text(left), Self::Bool(right)) => {
                Some(left.eq_ignore_ascii_case("true").cmp(right))
            }
            (_, Self::Text(_)) => other.compare(self, true).map(Ordering::reverse),
            _ => None,
        }
    }

    /// As Java prints it.
    pub fn printed(self) -> Result<Cow<'a, str>, Failed> {
        Ok(match self {
            Self::Text(text) => text,
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string().into(),
            Self::Number(number) => number.to_string().into(),
            Self::List(items) => {
                let items: Result<Vec<_>, _> = items.into_iter().map(Self::printed).collect();
                format!("[{}]", items?.join(", ")).into()
            }
            Self::Opaque => return Err(Failed),
        })
    }
}

impl From<Option<bool>> for Datum<'_> {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Null, Self::Bool)
    }
}

impl<'a> From<Operand<'a>> for Datum<'a> {
    fn from(operand: Operand<'a>) -> Self {
        match operand {
            Operand::Null => Self::Null,
            Operand::Bool(value) => Self::Bool(value),
            Operand::Int(value) => Self::Number(Number::Int(value)),
            Operand::Long(value) => Self::Number(Number::Long(value)),
            Operand::Float(value) => Self::Number(Number::Float(value)),
            Operand::Double(value) => Self::Number(Number::Double(value)),
            Operand::Text(text) => Self::Text(text),
            Operand::Opaque => Self::Opaque,
        }
    }
}

impl<'a> From<&'a Value> for Datum<'a> {
    fn from(value: &'a Value) -> Self {
        match *value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(value),
            Value::Byte(value) => Self::Number(Number::Int(value.into())),
            Value::Short(value) => Self::Number(Number::Int(value.into())),
            Value::Int(value) => Self::Number(Number::Int(value)),
            Value::Long(value) => Self::Number(Number::Long(value)),
            Value::Float(value) => Self::Number(Number::Float(value)),
            Value::Double(value) => Self::Number(Number::Double(value)),
            Value::Text(ref text) => Self::Text(text.into()),
            Value::Char(_) | Value::Bytes(_) => Self::Opaque,
        }
    }
}
