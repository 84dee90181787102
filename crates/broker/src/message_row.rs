//! A message as part of a table's row, for those that no queue holds.
//!
//! In little-endian order: format `u8`, durable `u8`, priority `u8`, expiry `u64`, group `u64`,
//! correlation `u32` (each 0 for none), the envelope and the properties after a `u32` length each,
//! and then the body.

use std::num::{NonZeroU32, NonZeroU64};

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{
    CorrelationHash, FormatTag, GroupHash, Header, Message, Priority, Timestamp,
};

/// The message must have no blob.
pub(crate) fn put_message(row: &mut Vec<u8>, message: &Message) {
    let Header { durable, priority, expires_at, group, correlation } = message.header;
    row.put_slice(&[message.format.0, durable.into(), priority.level()]);
    row.put_u64_le(expires_at.map_or(0, Timestamp::unix_ms));
    row.put_u64_le(group.map_or(0, |it| it.0.get()));
    row.put_u32_le(correlation.map_or(0, |it| it.0.get()));
    put_counted(row, &message.envelope);
    put_counted(row, &message.properties);
    row.put_slice(&message.body);
}

pub(crate) fn take_message(mut row: &[u8]) -> Option<Message> {
    let format = FormatTag(row.try_get_u8().ok()?);
    let header = Header {
        durable: row.try_get_u8().ok()? != 0,
        priority: Priority::clamped(row.try_get_u8().ok()?.into()),
        expires_at: Timestamp::from_unix_ms(row.try_get_u64_le().ok()?),
        group: NonZeroU64::new(row.try_get_u64_le().ok()?).map(GroupHash),
        correlation: NonZeroU32::new(row.try_get_u32_le().ok()?).map(CorrelationHash),
    };
    let envelope = Bytes::copy_from_slice(take_counted(&mut row)?);
    let properties = Bytes::copy_from_slice(take_counted(&mut row)?);
    let body = Bytes::copy_from_slice(row);
    Some(Message { header, format, envelope, properties, body, blob: None })
}

pub(crate) fn put_counted(row: &mut Vec<u8>, bytes: &[u8]) {
    row.put_u32_le(bytes.len() as u32);
    row.put_slice(bytes);
}

pub(crate) fn take_counted<'a>(row: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = row.try_get_u32_le().ok()?;
    row.split_off(..length as usize)
}
