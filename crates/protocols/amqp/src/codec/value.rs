//! Reads the type system (part 1). A value's length follows from its first bytes, so one is
//! skipped in constant time, and opened only when asked.

use std::borrow::Cow;
use std::fmt;

use bytes::Buf;

use super::validation::MAX_DEPTH;
use super::{DecodeError, descriptor};

/// The format codes that are written. One whose name ends in 8 has a wide form, 0x10 above it.
pub mod code {
    pub const DESCRIBED: u8 = 0x00;
    pub const NULL: u8 = 0x40;
    pub const TRUE: u8 = 0x41;
    pub const FALSE: u8 = 0x42;
    pub const UINT_0: u8 = 0x43;
    pub const LIST_0: u8 = 0x45;
    pub const UBYTE: u8 = 0x50;
    pub const BYTE: u8 = 0x51;
    pub const SMALL_UINT: u8 = 0x52;
    pub const SMALL_ULONG: u8 = 0x53;
    pub const USHORT: u8 = 0x60;
    pub const SHORT: u8 = 0x61;
    pub const UINT: u8 = 0x70;
    pub const INT: u8 = 0x71;
    pub const FLOAT: u8 = 0x72;
    pub const CHAR: u8 = 0x73;
    pub const ULONG: u8 = 0x80;
    pub const LONG: u8 = 0x81;
    pub const DOUBLE: u8 = 0x82;
    pub const TIMESTAMP: u8 = 0x83;
    pub const UUID: u8 = 0x98;
    pub const BINARY_8: u8 = 0xa0;
    pub const STRING_8: u8 = 0xa1;
    pub const SYMBOL_8: u8 = 0xa3;
    pub const LIST_8: u8 = 0xc0;
    pub const MAP_8: u8 = 0xc1;
    pub const ARRAY_8: u8 = 0xe0;
    pub const WIDE: u8 = 0x10;
}

/// One value whose length has been checked, and nothing else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Encoded<'a> {
    code: u8,
    /// All that follows the code.
    payload: &'a [u8],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Ubyte(u8),
    Ushort(u16),
    Uint(u32),
    Ulong(u64),
    Byte(i8),
    Short(i16),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Decimal(&'a [u8]),
    Char(u32),
    Timestamp(i64),
    Uuid(u128),
    Binary(&'a [u8]),
    /// A string or a symbol. What only passes through need not be UTF-8.
    Text(&'a [u8]),
    /// A list or an array.
    List(Items<'a>),
    /// Keys and values in turn.
    Map(Items<'a>),
    Described(u64, Encoded<'a>),
}

/// The elements of a compound value that have not been read yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Items<'a> {
    left: u32,
    rest: &'a [u8],
    /// The one code of an array's elements.
    shared_code: Option<u8>,
}

impl Default for Encoded<'_> {
    fn default() -> Self {
        Self { code: code::NULL, payload: &[] }
    }
}

impl<'a> Encoded<'a> {
    #[inline]
    pub fn take(rest: &mut &'a [u8]) -> Result<Self, DecodeError> {
        Self::take_payload(take_byte(rest)?, rest)
    }

    /// For what this crate has just written.
    pub fn of(mut written: &'a [u8]) -> Self {
        Self::take(&mut written).unwrap_or_default()
    }

    #[inline]
    fn take_payload(code: u8, rest: &mut &'a [u8]) -> Result<Self, DecodeError> {
        let length = match code {
            code::DESCRIBED => described_length(rest)?,
            _ => primitive_length(code, rest)?,
        };
        Ok(Self { code, payload: rest.split_off(..length).ok_or(DecodeError::Truncated)? })
    }

    pub fn is_null(self) -> bool {
        self.code == code::NULL
    }

    pub fn is_compound(self) -> bool {
        self.code == code::DESCRIBED || self.code >= code::LIST_8
    }

    pub(super) fn copy_to(self, out: &mut Vec<u8>) {
        out.push(self.code);
        out.extend_from_slice(self.payload);
    }

    #[inline]
    pub fn value(self) -> Result<Value<'a>, DecodeError> {
        // The payload has the length that its code calls for, so none of these reads fails.
        let mut bytes = self.payload;
        Ok(match self.code {
            0x00 => return self.open_described(),
            0x40 => Value::Null,
            0x41 | 0x42 => Value::Bool(self.code == code::TRUE),
            0x43 => Value::Uint(0),
            0x44 => Value::Ulong(0),
            0x45 => Value::List(Items::default()),
            0x50 => Value::Ubyte(bytes.get_u8()),
            0x51 => Value::Byte(bytes.get_i8()),
            0x52 => Value::Uint(bytes.get_u8().into()),
            0x53 => Value::Ulong(bytes.get_u8().into()),
            0x54 => Value::Int(bytes.get_i8().into()),
            0x55 => Value::Long(bytes.get_i8().into()),
            0x56 => Value::Bool(bytes.get_u8() != 0),
            0x60 => Value::Ushort(bytes.get_u16()),
            0x61 => Value::Short(bytes.get_i16()),
            0x70 => Value::Uint(bytes.get_u32()),
            0x71 => Value::Int(bytes.get_i32()),
            0x72 => Value::Float(bytes.get_f32()),
            0x73 => Value::Char(bytes.get_u32()),
            0x74 | 0x84 | 0x94 => Value::Decimal(bytes),
            0x80 => Value::Ulong(bytes.get_u64()),
            0x81 => Value::Long(bytes.get_i64()),
            0x82 => Value::Double(bytes.get_f64()),
            0x83 => Value::Timestamp(bytes.get_i64()),
            0x98 => Value::Uuid(bytes.get_u128()),
            0xa0 | 0xb0 => Value::Binary(self.content()),
            0xa1 | 0xb1 | 0xa3 | 0xb3 => Value::Text(self.content()),
            0xc0 | 0xd0 | 0xe0 | 0xf0 => Value::List(self.items()?),
            0xc1 | 0xd1 => Value::Map(self.items()?),
            unknown => return Err(DecodeError::UnknownType(unknown)),
        })
    }

    /// The bytes of a string or a symbol.
    pub fn text_bytes(self) -> Option<&'a [u8]> {
        matches!(self.code & !code::WIDE, code::STRING_8 | code::SYMBOL_8).then(|| self.content())
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        self.text_bytes().map(String::from_utf8_lossy)
    }

    /// Of any width and sign, or a timestamp.
    pub fn integer(self) -> Option<i64> {
        match self.value().ok()? {
            Value::Ubyte(it) => Some(it.into()),
            Value::Ushort(it) => Some(it.into()),
            Value::Uint(it) => Some(it.into()),
            Value::Ulong(it) => it.try_into().ok(),
            Value::Byte(it) => Some(it.into()),
            Value::Short(it) => Some(it.into()),
            Value::Int(it) => Some(it.into()),
            Value::Long(it) | Value::Timestamp(it) => Some(it),
            _ => None,
        }
    }

    /// Those of a map, as far as it is well-formed. Any other value has none.
    pub fn entries(self) -> impl Iterator<Item = (Self, Self)> + Clone {
        let mut items =
            if let Ok(Value::Map(items)) = self.value() { items } else { Items::default() };
        std::iter::from_fn(move || Some((items.next()?.ok()?, items.next()?.ok()?)))
    }

    /// The value of a map's first entry with this key.
    pub fn get(self, key: &str) -> Option<Self> {
        let is_it = |(name, _): &(Self, Self)| name.text_bytes() == Some(key.as_bytes());
        self.entries().find(is_it).map(|(_, value)| value)
    }

    /// The number that this value stands for as a descriptor.
    pub fn as_descriptor(self) -> u64 {
        match (self.code, self.payload) {
            (code::SMALL_ULONG, [code]) => (*code).into(),
            (code::ULONG, mut bytes) => bytes.get_u64(),
            _ => self.text_bytes().map_or(descriptor::UNKNOWN, descriptor::named),
        }
    }

    fn content(self) -> &'a [u8] {
        &self.payload[size_width(self.code)..]
    }

    fn open_described(self) -> Result<Value<'a>, DecodeError> {
        let mut rest = self.payload;
        Ok(Value::Described(Self::take(&mut rest)?.as_descriptor(), Self::take(&mut rest)?))
    }

    fn items(self) -> Result<Items<'a>, DecodeError> {
        let mut rest = self.content();
        let left = take_size(self.code, &mut rest)?;
        let is_array = self.code >= code::ARRAY_8;
        let mut shared_code = None;
        // Some encoders give an empty array no constructor.
        if is_array && left > 0 {
            // What describes its elements does not matter here.
            while *shared_code.insert(take_byte(&mut rest)?) == code::DESCRIBED {
                Self::take(&mut rest)?;
            }
        } else if left as usize > rest.len() {
            return Err(DecodeError::Truncated);
        } else if self.code & !code::WIDE == code::MAP_8 && left % 2 == 1 {
            return Err(DecodeError::OddMap);
        }
        Ok(Items { left, rest, shared_code })
    }
}

impl<'a> Items<'a> {
    /// As the peer claims. An array of a type without bytes may have any number.
    pub fn left(&self) -> u32 {
        self.left
    }

    /// A list may leave out its last fields.
    #[inline]
    pub fn next_field(&mut self) -> Result<Encoded<'a>, DecodeError> {
        self.next().unwrap_or(Ok(Encoded::default()))
    }
}

impl<'a> Iterator for Items<'a> {
    type Item = Result<Encoded<'a>, DecodeError>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        let item = match self.shared_code {
            Some(code) => Encoded::take_payload(code, &mut self.rest),
            None => Encoded::take(&mut self.rest),
        };
        Some(item.inspect_err(|_| self.left = 0))
    }
}

/// For the trace, which is why it is short whatever the peer has sent.
impl fmt::Debug for Encoded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN_BYTES: usize = 256;
        match self.value() {
            Ok(Value::Text(bytes)) => {
                write!(f, "\"{}\"", bytes[..bytes.len().min(SHOWN_BYTES)].escape_ascii())
            }
            Ok(value) if !self.is_compound() && self.payload.len() <= 16 => value.fmt(f),
            _ => {
                let shown = &self.payload[..self.payload.len().min(SHOWN_BYTES)];
                write!(f, "{:#04x}:\"{}\"", self.code, shown.escape_ascii())
            }
        }
    }
}

fn take_byte(rest: &mut &[u8]) -> Result<u8, DecodeError> {
    rest.try_get_u8().map_err(|_| DecodeError::Truncated)
}

pub(super) fn size_width(code: u8) -> usize {
    if code & code::WIDE == 0 { 1 } else { 4 }
}

/// The length or count that follows a code of variable width.
#[inline]
pub fn take_size(code: u8, rest: &mut &[u8]) -> Result<u32, DecodeError> {
    match size_width(code) {
        1 => take_byte(rest).map(u32::from),
        _ => rest.try_get_u32().map_err(|_| DecodeError::Truncated),
    }
}

#[inline]
pub(super) fn primitive_length(code: u8, mut payload: &[u8]) -> Result<usize, DecodeError> {
    match code >> 4 {
        0x4 => Ok(0),
        category @ 0x5..=0x9 => Ok(1 << (category - 0x5)),
        0xa.. => Ok((take_size(code, &mut payload)? as usize).saturating_add(size_width(code))),
        _ => Err(DecodeError::UnknownType(code)),
    }
}

/// The descriptor and the value may each be described in turn.
fn described_length(payload: &[u8]) -> Result<usize, DecodeError> {
    let (mut rest, mut owed, mut depth) = (payload, 2, 0);
    while owed > 0 {
        match take_byte(&mut rest)? {
            code::DESCRIBED if depth == MAX_DEPTH => return Err(DecodeError::TooDeep),
            code::DESCRIBED => (owed, depth) = (owed + 1, depth + 1),
            code => {
                rest = rest.get(primitive_length(code, rest)?..).ok_or(DecodeError::Truncated)?;
                owed -= 1;
            }
        }
    }
    Ok(payload.len() - rest.len())
}
