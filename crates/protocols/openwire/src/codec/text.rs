//! Java's strings and throwables, as data.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use simd_cesu8::mutf8;

/// Ids mostly fit, and each frame has several: copying them is cheaper than counting references.
const INLINE_BYTES: usize = 62;

/// A string in the modified UTF-8 it came in, so that one which only passes through is unchanged.
#[derive(Clone, PartialEq, Eq)]
pub struct Text(Storage);

#[derive(Clone, PartialEq, Eq)]
enum Storage {
    /// Padded with zeros.
    Inline {
        length: u8,
        bytes: [u8; INLINE_BYTES],
    },
    Shared(Arc<[u8]>),
}

impl Text {
    /// Even if every byte doubles, the result fits the 15 bits that Java reads of a length.
    const MAX_SOURCE_BYTES: usize = 16_000;

    #[inline]
    pub(super) fn from_encoded(encoded: &[u8]) -> Self {
        let mut bytes = [0; INLINE_BYTES];
        let Some(start) = bytes.get_mut(..encoded.len()) else {
            return Self(Storage::Shared(encoded.into()));
        };
        start.copy_from_slice(encoded);
        Self(Storage::Inline { length: encoded.len() as u8, bytes })
    }

    /// `None` if it is too long for the wire, where `from` would cut it.
    pub fn whole(text: &str) -> Option<Self> {
        let encoded = mutf8::encode(text);
        (encoded.len() < i16::MAX as usize).then(|| Self::from_encoded(&encoded))
    }

    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Storage::Inline { length, bytes } => &bytes[..usize::from(*length)],
            Storage::Shared(bytes) => bytes,
        }
    }

    pub fn decode(&self) -> Cow<'_, str> {
        mutf8::decode_lossy(self.as_bytes())
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::from_encoded(&[])
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_bytes().hash(state);
    }
}

/// Cuts a text that is too long for the wire.
impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(Self::MAX_SOURCE_BYTES)];
        Self::from_encoded(&mutf8::encode(text))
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
