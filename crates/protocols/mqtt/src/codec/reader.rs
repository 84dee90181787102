//! The data types of section 1.5, each checked against the bytes that remain.

use super::properties::Properties;
use super::{Version, read_varint, writer};
use crate::fault::Fault;

#[derive(Clone, Copy)]
pub(super) struct Reader<'a>(pub &'a [u8]);

fn truncated() -> Fault {
    Fault::malformed("it ends in the middle of a field")
}

impl<'a> Reader<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..count).ok_or_else(truncated)
    }

    pub fn byte(&mut self) -> Result<u8, Fault> {
        Ok(self.take(1)?[0])
    }

    pub fn short(&mut self) -> Result<u16, Fault> {
        self.take(2).map(|it| u16::from_be_bytes([it[0], it[1]]))
    }

    pub fn packet_id(&mut self) -> Result<u16, Fault> {
        Some(self.short()?).filter(|id| *id != 0).ok_or_else(|| Fault::breach("a packet id is 0"))
    }

    pub fn varint(&mut self) -> Result<u32, Fault> {
        let (value, count) = read_varint(self.0)?.ok_or_else(truncated)?;
        if count != writer::varint_bytes(value as usize) {
            return Err(Fault::malformed("a number takes more bytes than it needs"));
        }
        self.take(count).map(|_| value)
    }

    pub fn binary(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.short()?;
        self.take(length.into())
    }

    pub fn text(&mut self) -> Result<&'a str, Fault> {
        let text = str::from_utf8(self.binary()?).ok().filter(|it| !it.contains('\0'));
        text.ok_or_else(|| Fault::malformed("a string is not UTF-8, or has a NUL"))
    }

    /// Before MQTT 5 there are none. User properties are always allowed.
    pub fn properties(
        &mut self,
        version: Version,
        allowed: &[u8],
    ) -> Result<Properties<'a>, Fault> {
        if version != Version::V5 {
            return Ok(Properties::default());
        }
        let length = self.varint()?;
        Properties::check(self.take(length as usize)?, allowed)
    }

    pub fn finish(self) -> Result<(), Fault> {
        match self.0.len() {
            0 => Ok(()),
            count => Err(Fault::malformed(format_args!("{count} byte(s) follow its last field"))),
        }
    }
}
