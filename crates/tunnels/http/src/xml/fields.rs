//! How each type of field is read and written. A field that is null has no element.

use bytes::Bytes;
use ferrymq_uri::safe_text::shorten;

use super::document::Node;
use super::{Exceptions, Output, XmlError};
use crate::codec::{Text, Throwable};

pub const PACKAGE: &str = "org.apache.activemq.command.";
const THROWABLE: &str = "java.lang.Throwable";
/// A frame counts an array's members in a Java `short`.
const MAX_ARRAY_LENGTH: usize = i16::MAX as usize;

/// One class of [`PACKAGE`], or a choice of several.
pub trait Object: Sized {
    const EXPECTED: &str;
    /// The class of a field that names none.
    const IMPLIED: &str = "";

    fn class(&self) -> &'static str;

    /// `None` if `class` is not of this type.
    fn read(class: &str, node: Node<'_>) -> Result<Option<Self>, XmlError>;

    fn write(&self, output: &mut Output);
}

pub fn read_object<T: Object>(node: Node<'_>, class: Option<&str>) -> Result<T, XmlError> {
    node.spend(size_of::<T>())?;
    let object = match class.map_or(Some(T::IMPLIED), |class| class.strip_prefix(PACKAGE)) {
        Some(class) => T::read(class, node)?,
        None => None,
    };
    object.ok_or_else(|| match class {
        Some(class) => XmlError::UnknownClass { class: shorten(class), expected: T::EXPECTED },
        None => node.bad_value(T::EXPECTED),
    })
}

impl<T: Object> Object for Box<T> {
    const EXPECTED: &str = T::EXPECTED;

    fn class(&self) -> &'static str {
        T::class(self)
    }

    fn read(class: &str, node: Node<'_>) -> Result<Option<Self>, XmlError> {
        let Some(object) = T::read(class, node)? else { return Ok(None) };
        node.spend(size_of::<T>())?;
        Ok(Some(Box::new(object)))
    }

    fn write(&self, output: &mut Output) {
        T::write(self, output);
    }
}

pub trait Field: Sized {
    fn read(node: Node<'_>) -> Result<Self, XmlError>;

    fn write(&self, name: &str, output: &mut Output);
}

macro_rules! primitives {
    ($($type:ty: $expected:literal),*) => {$(
        impl Field for $type {
            fn read(node: Node<'_>) -> Result<Self, XmlError> {
                node.parse($expected)
            }

            fn write(&self, name: &str, output: &mut Output) {
                output.element(name, |output| output.plain(self));
            }
        }
    )*};
}

primitives!(bool: "a boolean", i8: "a byte", i32: "an int", i64: "a long");

impl Field for Text {
    fn read(node: Node<'_>) -> Result<Self, XmlError> {
        Self::whole(node.text()?).ok_or_else(|| node.bad_value("a text of less than 32767 bytes"))
    }

    fn write(&self, name: &str, output: &mut Output) {
        output.element(name, |output| output.text(&self.decode()));
    }
}

impl Field for Bytes {
    fn read(node: Node<'_>) -> Result<Self, XmlError> {
        node.bytes()
    }

    fn write(&self, name: &str, output: &mut Output) {
        output.element(name, |output| output.base64(self));
    }
}

impl<T: Field> Field for Option<T> {
    fn read(node: Node<'_>) -> Result<Self, XmlError> {
        if node.class() == Some("null") { Ok(None) } else { T::read(node).map(Some) }
    }

    fn write(&self, name: &str, output: &mut Output) {
        if let Some(value) = self {
            value.write(name, output);
        }
    }
}

impl<T: Object> Field for T {
    fn read(node: Node<'_>) -> Result<Self, XmlError> {
        read_object(node, node.class())
    }

    fn write(&self, name: &str, output: &mut Output) {
        output.typed_element(name, &[PACKAGE, self.class()], |output| Object::write(self, output));
    }
}

/// Leaves nulls out, as a frame's reader does.
impl<T: Object> Field for Vec<T> {
    fn read(node: Node<'_>) -> Result<Self, XmlError> {
        let members = node.children()?;
        if members.len() > MAX_ARRAY_LENGTH {
            return Err(XmlError::TooManyElements(MAX_ARRAY_LENGTH));
        }
        let members = members.filter(|member| member.name() != "null");
        members.map(|member| read_object(member, Some(member.name()))).collect()
    }

    fn write(&self, name: &str, output: &mut Output) {
        output.element(name, |output| self.iter().for_each(|member| output.item(member)));
    }
}

/// Two strings. Its stack trace and its causes are passed over.
impl Field for Throwable {
    fn read(node: Node<'_>) -> Result<Self, XmlError> {
        let class = node.class().unwrap_or(THROWABLE);
        node.spend(class.len())?;
        let message = node.child("detailMessage")?.map(Node::text).transpose()?;
        Ok(Self { class: Some(class.into()), message: message.map(Text::from) })
    }

    fn write(&self, name: &str, output: &mut Output) {
        let class = self.class.as_ref().map_or(THROWABLE.into(), Text::decode);
        let class: &[&str] = match (output.exceptions, class.strip_prefix("javax.jms.")) {
            (Exceptions::Bare, _) => return output.element(name, |_| {}),
            (Exceptions::Message, _) => &[],
            (Exceptions::Jakarta, Some(simple_name)) => &["jakarta.jms.", simple_name],
            _ => &[&class],
        };
        output.typed_element(name, class, |output| self.message.write("detailMessage", output));
    }
}

/// The fields that need no special treatment.
pub trait Fields: Default {
    /// Passes over a field that it does not know, as XStream does: versions of ActiveMQ differ.
    fn read_field(&mut self, node: Node<'_>) -> Result<(), XmlError>;

    fn write_fields(&self, output: &mut Output);

    fn read_fields(node: Node<'_>) -> Result<Self, XmlError> {
        let mut object = Self::default();
        node.children()?.try_for_each(|field| object.read_field(field))?;
        Ok(object)
    }
}

/// Each row is `field: elementName`.
macro_rules! fields {
    ($type:ty { $($($field:ident).+: $element:ident,)* }) => {
        impl Fields for $type {
            fn read_field(&mut self, node: Node<'_>) -> Result<(), XmlError> {
                match node.name() {
                    $(stringify!($element) => self.$($field).+ = Field::read(node)?,)*
                    _ => {}
                }
                Ok(())
            }

            fn write_fields(&self, output: &mut Output) {
                $(Field::write(&self.$($field).+, stringify!($element), output);)*
            }
        }
    };
}

pub(super) use fields;
