//! Header lines, and their escapes in each version (STOMP 1.2, "Value Encoding").
//!
//! Names and values are bytes, so that those which are not UTF-8 pass through unchanged.

use std::borrow::Cow;

use memchr::memchr;

pub(crate) type Text<'a> = Cow<'a, [u8]>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Version {
    /// Has no escapes. CONNECT and CONNECTED are spelled so in every version.
    V1_0,
    V1_1,
    V1_2,
}

impl Version {
    pub const NEWEST_FIRST: [Self; 3] = [Self::V1_2, Self::V1_1, Self::V1_0];

    pub fn name(self) -> &'static str {
        match self {
            Self::V1_0 => "1.0",
            Self::V1_1 => "1.1",
            Self::V1_2 => "1.2",
        }
    }
}

pub(crate) fn text(bytes: Text<'_>) -> Cow<'_, str> {
    match bytes {
        Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
        Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
    }
}

/// Reads lines that each end in a line feed, as names and values.
#[derive(Clone)]
pub(crate) struct Headers<'a> {
    rest: &'a [u8],
    version: Version,
    has_escapes: bool,
}

impl<'a> Headers<'a> {
    pub fn new(lines: &'a [u8], version: Version) -> Self {
        let has_escapes = version > Version::V1_0 && memchr(b'\\', lines).is_some();
        Self { rest: lines, version, has_escapes }
    }

    /// Of a stored message.
    pub fn stored(lines: &'a [u8]) -> Self {
        Self::new(lines, Version::V1_2)
    }

    /// The first of a name counts.
    pub fn get(&self, name: &str) -> Option<Text<'a>> {
        self.clone().find(|(own, _)| **own == *name.as_bytes()).map(|(_, value)| value)
    }

    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name).map(text)
    }

    /// An undefined escape stands for itself, as in Classic.
    fn unescape(&self, spelled: &'a [u8]) -> Text<'a> {
        if !self.has_escapes || !spelled.contains(&b'\\') {
            return spelled.into();
        }
        let (mut plain, mut rest) = (Vec::with_capacity(spelled.len()), spelled);
        while let [first, after @ ..] = rest {
            let (byte, after) = match rest {
                [b'\\', b'n', after @ ..] => (b'\n', after),
                [b'\\', b'c', after @ ..] => (b':', after),
                [b'\\', b'\\', after @ ..] => (b'\\', after),
                [b'\\', b'r', after @ ..] if self.version == Version::V1_2 => (b'\r', after),
                _ => (*first, after),
            };
            plain.push(byte);
            rest = after;
        }
        plain.into()
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = (Text<'a>, Text<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        let end = memchr(b'\n', self.rest)?;
        let line = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        let colon = line.iter().position(|byte| *byte == b':')?;
        let (name, value) = (&line[..colon], &line[colon + 1..]);
        let value = match self.version {
            // Its specification pads values in its examples.
            Version::V1_0 => value.trim_ascii(),
            Version::V1_1 => value,
            Version::V1_2 => value.strip_suffix(b"\r").unwrap_or(value),
        };
        Some((self.unescape(name), self.unescape(value)))
    }
}

/// Appends header lines. Whatever a name or a value holds, it never ends a line or a frame.
pub(crate) struct Lines<'a> {
    out: &'a mut Vec<u8>,
    version: Version,
}

impl<'a> Lines<'a> {
    pub fn new(out: &'a mut Vec<u8>, version: Version) -> Self {
        Self { out, version }
    }

    pub fn stored(out: &'a mut Vec<u8>) -> Self {
        Self::new(out, Version::V1_2)
    }

    pub fn of_frame(command: &str, out: &'a mut Vec<u8>, version: Version) -> Self {
        out.extend_from_slice(command.as_bytes());
        out.push(b'\n');
        Self::new(out, version)
    }

    /// For a name that needs no escapes.
    pub fn put(&mut self, name: &'static str, value: impl AsRef<[u8]>) {
        self.put_joined(name, &[value.as_ref()]);
    }

    pub fn put_joined(&mut self, name: &'static str, parts: &[&[u8]]) {
        self.out.extend_from_slice(name.as_bytes());
        self.out.push(b':');
        parts.iter().for_each(|part| self.escape(part, false));
        self.out.push(b'\n');
    }

    pub fn put_number(&mut self, name: &'static str, number: impl itoa::Integer) {
        self.put(name, itoa::Buffer::new().format(number));
    }

    pub fn put_any(&mut self, name: &[u8], value: &[u8]) {
        self.escape(name, true);
        self.out.push(b':');
        self.escape(value, false);
        self.out.push(b'\n');
    }

    /// Lines without an escape are the same in every version.
    pub fn put_stored(&mut self, lines: &[u8]) {
        if self.version == Version::V1_2 || memchr(b'\\', lines).is_none() {
            return self.out.extend_from_slice(lines);
        }
        Headers::stored(lines).for_each(|(name, value)| self.put_any(&name, &value));
    }

    pub fn end(self) {
        self.out.push(b'\n');
    }

    fn escape(&mut self, mut plain: &[u8], is_name: bool) {
        let is_special = |byte: &u8| matches!(byte, 0 | b'\n' | b'\r' | b':' | b'\\');
        while let Some(at) = plain.iter().position(is_special) {
            let spelled: &[u8] = match (plain[at], self.version) {
                // No version can spell it.
                (0, _) => "\u{fffd}".as_bytes(),
                (b'\n', _) => b"\\n",
                (b'\r', Version::V1_0 | Version::V1_2) => b"\\r",
                (b':', version) if is_name || version > Version::V1_0 => b"\\c",
                (b'\\', Version::V1_1 | Version::V1_2) => b"\\\\",
                _ => &plain[at..=at],
            };
            self.out.extend_from_slice(&plain[..at]);
            self.out.extend_from_slice(spelled);
            plain = &plain[at + 1..];
        }
        self.out.extend_from_slice(plain);
    }
}
