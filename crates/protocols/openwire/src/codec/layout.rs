//! Turns one description of a structure into its type, its reader and its writer.

use super::{DecodeError, Reader, Writer};

/// Something with a type code of its own on the wire.
pub trait Structure: Sized {
    fn code(&self) -> u8;

    /// Refuses a `code` that is not of this type, so that a field holds only what belongs there.
    fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError>;

    /// A large structure reads itself in place.
    fn read_boxed(code: u8, reader: &mut Reader<'_>) -> Result<Box<Self>, DecodeError> {
        Self::read(code, reader).map(Box::new)
    }

    fn write(&self, writer: &mut Writer);
}

impl<T: Structure> Structure for Box<T> {
    fn code(&self) -> u8 {
        T::code(self)
    }

    fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        T::read_boxed(code, reader)
    }

    fn write(&self, writer: &mut Writer) {
        T::write(self, writer);
    }
}

/// How every command starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct CommandHeader {
    pub id: i32,
    /// Alone decides whether the command is answered.
    pub response_required: bool,
}

/// Each field is `name: Type = encoding`, in wire order, where the encoding names a method of
/// both `Reader` and `Writer`. `since N` marks a field that version N added.
macro_rules! fields {
    ($(#[$meta:meta])* $name:ident $(+ { $($(#[$extra_meta:meta])* $extra:ident: $extra_type:ty,)* })? {
        $($(#[$field_meta:meta])* $field:ident: $type:ty = $encoding:ident $(since $version:literal)?,)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub struct $name {
            $($($(#[$extra_meta])* pub $extra: $extra_type,)*)?
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl $name {
            #[inline(always)]
            fn read_fields(&mut self, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
                $(if true $(&& reader.version() >= $version)? {
                    self.$field = reader.$encoding()?;
                })*
                Ok(())
            }

            fn write_fields(&self, writer: &mut Writer) {
                $(if true $(&& writer.version() >= $version)? {
                    writer.$encoding(&self.$field);
                })*
            }
        }
    };
}

/// Structures with one type code each: `Name = code { fields }`.
macro_rules! structures {
    ($($(#[$meta:meta])* $name:ident = $code:literal { $($fields:tt)* })*) => {$(
        $crate::codec::layout::fields! { $(#[$meta])* $name { $($fields)* } }

        impl $name {
            pub const CODE: u8 = $code;
        }

        impl Structure for $name {
            fn code(&self) -> u8 {
                Self::CODE
            }

            #[inline]
            fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                if code != Self::CODE {
                    let expected = concat!("a ", stringify!($name));
                    return Err(DecodeError::UnexpectedType { found: code, expected });
                }
                let mut structure = Self::default();
                structure.read_fields(reader)?;
                Ok(structure)
            }

            fn write(&self, writer: &mut Writer) {
                self.write_fields(writer);
            }
        }
    )*};
}

/// One of several structures: `Name, "what it is" { Variant(Type) = codes, }`.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident, $expected:literal {
        $($variant:ident($type:ty) = $codes:pat,)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub enum $name {
            $($variant($type),)*
        }

        impl Structure for $name {
            fn code(&self) -> u8 {
                match self {
                    $(Self::$variant(inner) => inner.code(),)*
                }
            }

            fn read(code: u8, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                match code {
                    $($codes => <$type>::read(code, reader).map(Self::$variant),)*
                    found => Err(DecodeError::UnexpectedType { found, expected: $expected }),
                }
            }

            fn write(&self, writer: &mut Writer) {
                match self {
                    $(Self::$variant(inner) => inner.write(writer),)*
                }
            }
        }
    };
}

pub(super) use {choice, fields, structures};
