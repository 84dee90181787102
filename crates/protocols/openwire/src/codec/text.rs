//! Java's strings and throwables, as data.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use simd_cesu8::mutf8;

/// A string in the modified UTF-8 it came in, so that one which only passes through is unchanged.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Text(pub(super) Bytes);

impl Text {
    /// Even if every byte doubles, the result fits the 15 bits that Java reads of a length.
    const MAX_SOURCE_BYTES: usize = 16_000;

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn decode(&self) -> Cow<'_, str> {
        mutf8::decode_lossy(&self.0)
    }
}

/// Cuts a text that is too long for the wire.
impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(Self::MAX_SOURCE_BYTES)];
        Self(Bytes::copy_from_slice(&mutf8::encode(text)))
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.decode().fmt(f)
    }
}

/// Only ever text: nothing is looked up or built by its class name. Stack traces and causes are
/// passed over when reading.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Throwable {
    pub class: Option<Text>,
    pub message: Option<Text>,
}

/// As Java prints it.
impl fmt::Display for Throwable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.class.as_ref().map_or("java.lang.Throwable".into(), Text::decode))?;
        self.message.iter().try_for_each(|message| write!(f, ": {}", message.decode()))
    }
}
