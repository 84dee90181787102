//! Writes a packet's fields.

use ferrymq_broker::Xid;

use super::HEAD_BYTES;
use super::reader::{LONG_STRING_UNITS, SHORT_STRING_UNITS};

#[derive(Debug, Default)]
pub struct Writer(pub Vec<u8>);

/// Of a packet of `size_bytes` in all.
pub fn head(size_bytes: usize, kind: i8, channel: i64) -> [u8; HEAD_BYTES] {
    let mut head = [kind as u8; HEAD_BYTES];
    head[..4].copy_from_slice(&(size_bytes as u32 - 4).to_be_bytes());
    head[5..].copy_from_slice(&channel.to_be_bytes());
    head
}

pub fn packet(kind: i8, channel: i64, fill: impl FnOnce(&mut Writer) -> &mut Writer) -> Vec<u8> {
    let mut writer = Writer(Vec::with_capacity(64));
    fill(writer.raw(&[0; HEAD_BYTES]));
    let head = head(writer.0.len(), kind, channel);
    writer.0[..HEAD_BYTES].copy_from_slice(&head);
    writer.0
}

impl Writer {
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn i8(&mut self, value: i8) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn u16(&mut self, value: u16) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn i32(&mut self, value: i32) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn i64(&mut self, value: i64) -> &mut Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn bool(&mut self, value: bool) -> &mut Self {
        self.i8(value.into())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.i32(bytes.len() as i32).raw(bytes)
    }

    /// As a [`Wide`](super::Wide).
    pub fn name(&mut self, text: &str) -> &mut Self {
        let length = 2 * text.encode_utf16().count();
        self.i32(length as i32).0.reserve(length);
        self.0.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        self
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        let count = text.encode_utf16().count();
        self.i32(count as i32);
        match count {
            ..SHORT_STRING_UNITS => text.encode_utf16().fold(self, Self::u16),
            SHORT_STRING_UNITS..LONG_STRING_UNITS => {
                let mut bytes = Vec::with_capacity(text.len());
                for unit in text.encode_utf16() {
                    let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
                    match unit {
                        ..0x80 => bytes.push(unit as u8),
                        0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
                        _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
                    }
                }
                self.u16(bytes.len() as u16).raw(&bytes)
            }
            _ => self.name(text),
        }
    }

    pub fn null(&mut self) -> &mut Self {
        self.bool(false)
    }

    pub fn nullable<T>(
        &mut self,
        value: Option<T>,
        write: impl FnOnce(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        match value {
            Some(value) => write(self.bool(true), value),
            None => self.null(),
        }
    }

    pub fn xid(&mut self, xid: &Xid) -> &mut Self {
        self.i32(xid.format).bytes(&xid.branch).bytes(&xid.global)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Reader;
    use super::*;

    #[test]
    fn a_string_comes_back_in_each_of_its_three_forms() {
        for repeats in [0, 1, 2, 818, 819, 820] {
            let (text, mut writer) = ("\0é€🚢".repeat(repeats), Writer::default());
            let mut reader = Reader::new(&writer.string(&text).0);
            assert_eq!((reader.string(), reader.rest()), (Ok(text), &[][..]));
        }
        assert_eq!(Writer::default().string("é").0, b"\0\0\0\x01\0\xe9");
        assert_eq!(Writer::default().string("12345678é").0, b"\0\0\0\x09\0\x0a12345678\xc3\xa9");
    }
}
