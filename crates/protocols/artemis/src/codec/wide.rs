//! Artemis's `SimpleString`: UTF-16, little-endian. It is compared without being decoded.

use std::fmt;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Wide<'a>(pub &'a [u8]);

impl Wide<'_> {
    pub fn encode(text: &str) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(2 * text.len());
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        bytes
    }

    /// A lone surrogate becomes U+FFFD.
    pub fn decode(self) -> String {
        let mut text = String::with_capacity(self.0.len() / 2);
        let characters = char::decode_utf16(self.units());
        text.extend(characters.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)));
        text
    }

    pub fn is(self, text: &str) -> bool {
        // Only ASCII has as many units as bytes.
        (self.0.len() == 2 * text.len() || !text.is_ascii()) && self.units().eq(text.encode_utf16())
    }

    fn units(self) -> impl Iterator<Item = u16> {
        self.0.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair))
    }
}

impl fmt::Debug for Wide<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.decode().fmt(f)
    }
}
