//! Reads a packet's fields. Each length is checked against the bytes that remain.

use bytes::Bytes;
use ferrymq_broker::Xid;

use super::Wide;

/// From these counts of UTF-16 units on, a string is in its second and its third form.
pub(super) const SHORT_STRING_UNITS: usize = 9;
pub(super) const LONG_STRING_UNITS: usize = 0xfff;

/// Says what is wrong with a packet, or a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

const TRUNCATED: Malformed = Malformed("a field runs past its end");

type Read<T> = Result<T, Malformed>;

#[derive(Debug, Clone)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    pub fn take(&mut self, count: usize) -> Read<&'a [u8]> {
        self.0.split_off(..count).ok_or(TRUNCATED)
    }

    pub fn array<const N: usize>(&mut self) -> Read<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(*bytes)
    }

    pub fn i8(&mut self) -> Read<i8> {
        self.array().map(i8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Read<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Read<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Read<i64> {
        self.array().map(i64::from_be_bytes)
    }

    pub fn bool(&mut self) -> Read<bool> {
        Ok(self.i8()? != 0)
    }

    pub fn length(&mut self) -> Read<usize> {
        self.i32()?.try_into().map_err(|_| Malformed("a length is negative"))
    }

    pub fn bytes(&mut self) -> Read<&'a [u8]> {
        let length = self.length()?;
        self.take(length)
    }

    pub fn wide(&mut self) -> Read<Wide<'a>> {
        self.bytes().map(Wide)
    }

    pub fn name(&mut self) -> Read<String> {
        self.wide().map(Wide::decode)
    }

    /// A Java string, whose form depends on its length.
    pub fn string(&mut self) -> Read<String> {
        let units = match self.length()? {
            count @ ..SHORT_STRING_UNITS => (0..count).map(|_| self.u16()).collect::<Read<_>>()?,
            SHORT_STRING_UNITS..LONG_STRING_UNITS => {
                let length = self.u16()?;
                units_of(self.take(length.into())?)?
            }
            _ => return self.name(),
        };
        Ok(String::from_utf16_lossy(&units))
    }

    pub fn nullable<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<Option<T>> {
        if self.bool()? { read(self).map(Some) } else { Ok(None) }
    }

    /// A field that a later version added at the end.
    pub fn later<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<Option<T>> {
        if self.0.is_empty() { Ok(None) } else { read(self).map(Some) }
    }

    pub fn xid(&mut self) -> Read<Xid> {
        let format = self.i32()?;
        let branch = Bytes::copy_from_slice(self.bytes()?);
        Ok(Xid { format, branch, global: Bytes::copy_from_slice(self.bytes()?) })
    }
}

/// UTF-8's scheme, applied to each UTF-16 unit.
fn units_of(bytes: &[u8]) -> Read<Vec<u16>> {
    let (mut reader, mut units) = (Reader(bytes), Vec::with_capacity(bytes.len()));
    while let Ok([first]) = reader.array() {
        let (bits, more) = match first {
            ..0x80 => (first, 0),
            0xc0..0xe0 => (first & 0x1f, 1),
            0xe0..0xf0 => (first & 0x0f, 2),
            _ => return Err(Malformed("a string has a byte that starts no character")),
        };
        let join = |unit: u16, byte: &u8| unit << 6 | u16::from(byte & 0x3f);
        units.push(reader.take(more)?.iter().fold(bits.into(), join));
    }
    Ok(units)
}
