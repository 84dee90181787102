//! As much of ASN.1's encodings as stores and certificates need. It borrows, and never allocates
//! by a declared length.

use std::borrow::Cow;

use crate::error::Flaw::Damaged;
use crate::error::Parsed;

pub const INTEGER: u8 = 0x02;
pub const BITS: u8 = 0x03;
pub const OCTETS: u8 = 0x04;
pub const OID: u8 = 0x06;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;
pub const FIELD_0: u8 = 0xa0;
const CONSTRUCTED: u8 = 0x20;
/// For values without a length, which Bouncy Castle and NSS write.
const MAX_DEPTH: u8 = 24;

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub tag: u8,
    pub content: &'a [u8],
    /// With its tag and length.
    pub whole: &'a [u8],
}

/// The items that are left of a list.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any(&mut self) -> Parsed<Item<'a>> {
        self.item_within(MAX_DEPTH).ok_or(Damaged)
    }

    fn item_within(&mut self, depth: u8) -> Option<Item<'a>> {
        let (&[tag, first], rest) = self.0.split_first_chunk()?;
        let (content, rest) = match first {
            ..0x80 => rest.split_at_checked(first.into())?,
            0x80 if tag & CONSTRUCTED != 0 => {
                let mut inner = Reader(rest);
                while !inner.0.starts_with(&[0, 0]) {
                    inner.item_within(depth.checked_sub(1)?)?;
                }
                (&rest[..rest.len() - inner.0.len()], &inner.0[2..])
            }
            0x81..=0x84 => {
                let (length, rest) = rest.split_at_checked(usize::from(first - 0x80))?;
                rest.split_at_checked(big_endian(length) as usize)?
            }
            _ => return None,
        };
        let whole = &self.0[..self.0.len() - rest.len()];
        self.0 = rest;
        Some(Item { tag, content, whole })
    }

    pub fn item(&mut self, tag: u8) -> Parsed<Item<'a>> {
        self.optional(tag)?.ok_or(Damaged)
    }

    pub fn optional(&mut self, tag: u8) -> Parsed<Option<Item<'a>>> {
        (self.0.first() == Some(&tag)).then(|| self.any()).transpose()
    }

    pub fn bytes(&mut self, tag: u8) -> Parsed<&'a [u8]> {
        Ok(self.item(tag)?.content)
    }

    pub fn enter(&mut self, tag: u8) -> Parsed<Self> {
        self.bytes(tag).map(Reader)
    }

    /// A string of bytes under any tag, in one piece or in several.
    pub fn octets(&mut self) -> Parsed<Cow<'a, [u8]>> {
        let item = self.any()?;
        if item.tag & CONSTRUCTED == 0 {
            return Ok(item.content.into());
        }
        let (mut pieces, mut joined) = (Reader(item.content), Vec::new());
        while !pieces.is_empty() {
            joined.extend(pieces.bytes(OCTETS)?);
        }
        Ok(joined.into())
    }

    /// One that is too large becomes the largest.
    pub fn number(&mut self) -> Parsed<u32> {
        let bytes = self.bytes(INTEGER)?;
        Ok(if bytes.len() > 4 { u32::MAX } else { big_endian(bytes) })
    }

    /// Whole bytes only, as keys and signatures are.
    pub fn bits(&mut self) -> Parsed<&'a [u8]> {
        self.bytes(BITS)?.strip_prefix(&[0]).ok_or(Damaged)
    }

    /// With dots.
    pub fn oid(&mut self) -> Parsed<String> {
        let (mut text, mut arc) = (String::new(), 0_u128);
        for byte in self.bytes(OID)? {
            arc = arc.checked_mul(128).ok_or(Damaged)? | u128::from(byte & 0x7f);
            if byte & 0x80 == 0 {
                if text.is_empty() {
                    let first = (arc / 40).min(2);
                    (text, arc) = (first.to_string(), arc - first * 40);
                }
                text += &format!(".{}", std::mem::take(&mut arc));
            }
        }
        Ok(text)
    }

    /// A sequence that starts with an identifier: that, and the rest.
    pub fn identified(&mut self) -> Parsed<(String, Self)> {
        let mut inner = self.enter(SEQUENCE)?;
        Ok((inner.oid()?, inner))
    }
}

fn big_endian(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0, |number, byte| number << 8 | u32::from(*byte))
}

pub fn encode(tag: u8, content: &[u8]) -> Vec<u8> {
    let length = content.len().to_be_bytes();
    let length = &length[length.iter().take_while(|it| **it == 0).count()..];
    match content.len() {
        short @ ..0x80 => [&[tag, short as u8], content].concat(),
        _ => [&[tag, 0x80 | length.len() as u8], length, content].concat(),
    }
}

pub fn from_utf16(bytes: &[u8]) -> Parsed<String> {
    let (units, []) = bytes.as_chunks() else { return Err(Damaged) };
    char::decode_utf16(units.iter().map(|it| u16::from_be_bytes(*it)))
        .collect::<Result<_, _>>()
        .map_err(|_| Damaged)
}

pub fn to_utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}
