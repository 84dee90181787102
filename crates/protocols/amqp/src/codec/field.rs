//! The Rust types that the fields of composites have.

use std::fmt;

use bytes::BufMut;

use super::{Compound, DecodeError, Encoded, Value, code, put_variable};

pub trait Field<'a>: Sized {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError>;
    fn write(&self, out: &mut Vec<u8>);

    fn to_vec(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }
}

/// Declares described lists (section 1.4). Fields beyond those named are passed over.
macro_rules! composite {
    ($(
        $(#[$about:meta])*
        $name:ident $(<$life:lifetime>)? = $descriptor:path {
            $($(#[$about_field:meta])* $field:ident: $kind:ty,)*
        }
    )*) => {$(
        $(#[$about])*
        #[derive(Debug, Clone, Copy, Default, PartialEq)]
        pub struct $name $(<$life>)? {
            $($(#[$about_field])* pub $field: $kind,)*
        }

        impl $(<$life>)? $name $(<$life>)? {
            /// From the list that its descriptor describes.
            #[inline]
            pub fn from_list(
                list: $crate::codec::Encoded<$($life)?>,
            ) -> Result<Self, $crate::codec::DecodeError> {
                use $crate::codec::{DecodeError, Field, Value};
                let Value::List(mut fields) = list.value()? else {
                    return Err(DecodeError::WrongType);
                };
                Ok(Self {$(
                    $field: Field::read(fields.next_field()?).map_err(|cause| match cause {
                        DecodeError::WrongType => DecodeError::BadField {
                            of: stringify!($name),
                            field: stringify!($field),
                        },
                        other => other,
                    })?,
                )*})
            }
        }

        impl<'a> $crate::codec::Field<'a> for $name $(<$life>)? {
            fn read(encoded: $crate::codec::Encoded<'a>) -> Result<Self, $crate::codec::DecodeError> {
                match encoded.value()? {
                    $crate::codec::Value::Described($descriptor, list) => Self::from_list(list),
                    _ => Err($crate::codec::DecodeError::WrongType),
                }
            }

            fn write(&self, out: &mut Vec<u8>) {
                $crate::codec::put_descriptor(out, $descriptor);
                let mut list = $crate::codec::Compound::new(out, $crate::codec::code::LIST_8);
                $(list.put(&self.$field);)*
                list.end_fields();
            }
        }
    )*};
}
pub(crate) use composite;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Symbol<'a>(pub &'a str);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Binary<'a>(pub &'a [u8]);

/// A field that may have no symbol, one, or an array of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symbols<'a> {
    Read(Encoded<'a>),
    Own(&'a [&'a str]),
}

impl<'a> Field<'a> for Encoded<'a> {
    fn read(encoded: Self) -> Result<Self, DecodeError> {
        Ok(encoded)
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.copy_to(out);
    }
}

impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    #[inline]
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        if encoded.is_null() { Ok(None) } else { T::read(encoded).map(Some) }
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => out.push(code::NULL),
        }
    }
}

/// Every boolean field has the default false.
impl Field<'_> for bool {
    #[inline]
    fn read(encoded: Encoded<'_>) -> Result<Self, DecodeError> {
        match encoded.value()? {
            Value::Null => Ok(false),
            Value::Bool(value) => Ok(value),
            _ => Err(DecodeError::WrongType),
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(if *self { code::TRUE } else { code::FALSE });
    }
}

macro_rules! unsigned {
    ($($kind:ty: |$value:ident, $out:ident| $write:expr;)*) => {$(
        impl Field<'_> for $kind {
            #[inline]
            fn read(encoded: Encoded<'_>) -> Result<Self, DecodeError> {
                let wide: u64 = match encoded.value()? {
                    Value::Ubyte(it) => it.into(),
                    Value::Ushort(it) => it.into(),
                    Value::Uint(it) => it.into(),
                    Value::Ulong(it) => it,
                    _ => return Err(DecodeError::WrongType),
                };
                wide.try_into().map_err(|_| DecodeError::WrongType)
            }

            fn write(&self, $out: &mut Vec<u8>) {
                let $value = *self;
                $write
            }
        }
    )*};
}

unsigned! {
    u8: |value, out| out.extend([code::UBYTE, value]);
    u16: |value, out| {
        out.push(code::USHORT);
        out.put_u16(value);
    };
    u32: |value, out| match u8::try_from(value) {
        Ok(0) => out.push(code::UINT_0),
        Ok(small) => out.extend([code::SMALL_UINT, small]),
        Err(_) => {
            out.push(code::UINT);
            out.put_u32(value);
        }
    };
    u64: |value, out| match u8::try_from(value) {
        Ok(small) => out.extend([code::SMALL_ULONG, small]),
        Err(_) => {
            out.push(code::ULONG);
            out.put_u64(value);
        }
    };
}

impl<'a> Field<'a> for &'a str {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        let text = encoded.text_bytes().and_then(|bytes| str::from_utf8(bytes).ok());
        text.ok_or(DecodeError::WrongType)
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_variable(out, code::STRING_8, self.as_bytes());
    }
}

impl<'a> Field<'a> for Symbol<'a> {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        Field::read(encoded).map(Self)
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_variable(out, code::SYMBOL_8, self.0.as_bytes());
    }
}

impl<'a> Field<'a> for Binary<'a> {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        match encoded.value()? {
            Value::Binary(bytes) => Ok(Self(bytes)),
            _ => Err(DecodeError::WrongType),
        }
    }

    fn write(&self, out: &mut Vec<u8>) {
        put_variable(out, code::BINARY_8, self.0);
    }
}

/// It may be a password.
impl fmt::Debug for Binary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("binary")
    }
}

impl Default for Symbols<'_> {
    fn default() -> Self {
        Self::Read(Encoded::default())
    }
}

impl Symbols<'_> {
    /// Only for a frame that has been validated.
    pub fn contains(self, symbol: &str) -> bool {
        let is_it = |it: Encoded<'_>| it.text_bytes() == Some(symbol.as_bytes());
        match self {
            Self::Own(symbols) => symbols.contains(&symbol),
            Self::Read(encoded) => match encoded.value() {
                Ok(Value::List(items)) => items.flatten().any(is_it),
                _ => is_it(encoded),
            },
        }
    }
}

impl<'a> Field<'a> for Symbols<'a> {
    fn read(encoded: Encoded<'a>) -> Result<Self, DecodeError> {
        Ok(Self::Read(encoded))
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Read(encoded) => encoded.write(out),
            Self::Own([]) => out.push(code::NULL),
            Self::Own(symbols) => {
                let mut array = Compound::new(out, code::ARRAY_8);
                for (index, symbol) in symbols.iter().enumerate() {
                    array.put_with(|out| {
                        out.extend((index == 0).then_some(code::SYMBOL_8));
                        out.push(symbol.len() as u8);
                        out.extend_from_slice(symbol.as_bytes());
                    });
                }
                array.end();
            }
        }
    }
}
