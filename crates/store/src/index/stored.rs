//! The keys and values of the index's tree. A key is a tag and big-endian numbers.

use std::num::{NonZeroU32, NonZeroU64};

use bytes::{Buf, BufMut, Bytes};
use ferrymq_message::{CorrelationHash, FormatTag, GroupHash, MessageId, Priority, Timestamp};

use super::tree::{Item, Key, NO_HOME};
use super::{Homed, ListId, Location, Outline};
use crate::codec::{self, varint};
use crate::{Backlog, Entry, EntryKey, QueueId, TableId, TransactionId};

const BODY: u8 = b'B';
const ENTRY: u8 = b'E';
const ROW: u8 = b'R';
const STAGED: u8 = b'T';
const SUMMARY: u8 = b'S';
pub(super) const BODIES: &[u8] = &[BODY];
pub(super) const STAGED_ENTRIES: &[u8] = &[STAGED];
pub(super) const SUMMARIES: &[u8] = &[SUMMARY];

/// About what a record takes besides its variable parts.
const RECORD_BYTES: u64 = 48;

/// What a key names.
pub(super) enum Name<'a> {
    Body(MessageId),
    Entry(ListId, EntryKey),
    Row(TableId, &'a [u8]),
    Summary(QueueId, Priority),
}

impl<'a> Name<'a> {
    pub fn key(&self) -> Key {
        let mut key = Vec::with_capacity(24);
        let mut put = |tag: u8, numbers: &[u64]| {
            key.push(tag);
            numbers.iter().for_each(|number| key.put_u64(*number));
        };
        match *self {
            Self::Body(id) => put(BODY, &[id.0]),
            Self::Entry((None, queue), entry) => put(ENTRY, &[queue.0, entry.0]),
            Self::Entry((Some(id), queue), entry) => put(STAGED, &[id.0, queue.0, entry.0]),
            Self::Summary(queue, priority) => put(SUMMARY, &[queue.0, priority.level().into()]),
            Self::Row(table, row) => return [&[ROW], &table.0.to_be_bytes()[..], row].concat(),
        }
        key
    }

    pub fn of(mut key: &'a [u8]) -> Option<Self> {
        let tag = key.try_get_u8().ok()?;
        if tag == ROW {
            return Some(Self::Row(TableId(key.try_get_u16().ok()?), key));
        }
        let mut next = || key.try_get_u64().ok();
        Some(match tag {
            BODY => Self::Body(MessageId(next()?)),
            ENTRY => Self::Entry((None, QueueId(next()?)), EntryKey(next()?)),
            STAGED => {
                Self::Entry((Some(TransactionId(next()?)), QueueId(next()?)), EntryKey(next()?))
            }
            SUMMARY => Self::Summary(QueueId(next()?), Priority::clamped(next()? as i32)),
            _ => return None,
        })
    }
}

/// Roughly what restating an entry or a row would write.
pub(super) fn weight(value: &[u8]) -> u64 {
    RECORD_BYTES + value.len() as u64
}

/// Varints, of which 0 is none, and then any overlay as its record has it.
pub(super) fn put_entry(entry: &Entry, out: &mut Vec<u8>) {
    let rare = [
        entry.delivery_count.into(),
        entry.expires_at.map_or(0, Timestamp::unix_ms),
        entry.correlation.map_or(0, |it| it.0.get().into()),
        entry.group.map_or(0, |it| it.0.get()),
    ];
    varint::put(entry.message.0, out);
    varint::put(entry.size_bytes.into(), out);
    // Those at the end that are 0 are left out.
    let count = rare.iter().rposition(|it| *it != 0).map_or(0, |last| last + 1);
    rare[..if entry.overlay.is_some() { rare.len() } else { count }]
        .iter()
        .for_each(|it| varint::put(*it, out));
    if let Some(overlay) = &entry.overlay {
        codec::put_overlay(overlay, out);
    }
}

pub(super) fn get_entry(key: EntryKey, item: Item<'_>) -> Option<Homed<Entry>> {
    let input = &mut { item.value };
    let (message, size_bytes) = (MessageId(varint::get(input)?), varint::get_u32(input)?);
    let mut rare = || if input.is_empty() { Some(0) } else { varint::get(input) };
    let value = Entry {
        key,
        message,
        size_bytes,
        delivery_count: rare()? as u32,
        expires_at: Timestamp::from_unix_ms(rare()?),
        correlation: NonZeroU32::new(rare()? as u32).map(CorrelationHash),
        group: NonZeroU64::new(rare()?).map(GroupHash),
        overlay: if input.is_empty() { None } else { Some(codec::get_overlay(input)?.into()) },
    };
    Some(Homed { value, home: item.home })
}

pub(super) fn get_row(item: Item<'_>) -> Homed<Bytes> {
    Homed { value: Bytes::copy_from_slice(item.value), home: item.home }
}

/// While the index is being rebuilt, either part may be missing for a time.
#[derive(Default)]
pub(super) struct StoredBody {
    pub references: u64,
    pub at: Option<Homed<Location>>,
    pub outline: Option<Outline>,
}

impl StoredBody {
    /// Returns its home.
    pub fn put(&self, out: &mut Vec<u8>) -> super::Generation {
        varint::put(self.references, out);
        let Some(Homed { value: Location { offset, length }, home }) = self.at else {
            return NO_HOME;
        };
        [offset, length].into_iter().for_each(|number| varint::put(number.into(), out));
        if let Some(Outline { format, properties }) = &self.outline {
            out.push(format.0);
            out.extend_from_slice(properties);
        }
        home
    }

    pub fn get(item: Item<'_>) -> Option<Self> {
        let input = &mut { item.value };
        let references = varint::get(input)?;
        if item.home == NO_HOME {
            return Some(Self { references, at: None, outline: None });
        }
        let value = Location { offset: varint::get_u32(input)?, length: varint::get_u32(input)? };
        let outline = input.split_first().map(|(format, properties)| Outline {
            format: FormatTag(*format),
            properties: Bytes::copy_from_slice(properties),
        });
        Some(Self { references, at: Some(Homed { value, home: item.home }), outline })
    }
}

/// How one priority of a queue has changed. Its bounds only ever widen, until it is empty.
#[derive(Clone, Copy)]
pub(super) struct Growth {
    pub count: i64,
    pub size_bytes: i64,
    pub from: u64,
    pub until: u64,
    pub earliest_expiry: Option<Timestamp>,
}

impl Default for Growth {
    fn default() -> Self {
        Self { count: 0, size_bytes: 0, from: u64::MAX, until: 0, earliest_expiry: None }
    }
}

impl Growth {
    pub fn add(&mut self, entry: &Entry) {
        let position = entry.key.position();
        self.join(Self {
            count: 1,
            size_bytes: entry.size_bytes.into(),
            from: position,
            until: position + 1,
            earliest_expiry: entry.expires_at,
        });
    }

    pub fn remove(&mut self, entry: &Entry) {
        self.count -= 1;
        self.size_bytes -= i64::from(entry.size_bytes);
    }

    pub fn join(&mut self, other: Self) {
        self.count += other.count;
        self.size_bytes += other.size_bytes;
        (self.from, self.until) = (self.from.min(other.from), self.until.max(other.until));
        self.earliest_expiry = self.earliest_expiry.into_iter().chain(other.earliest_expiry).min();
    }

    pub fn backlog(self, priority: Priority) -> Option<Backlog> {
        let Self { count, from, until, earliest_expiry, .. } = self;
        (count > 0).then_some(Backlog {
            priority,
            from,
            until,
            count: count as u64,
            earliest_expiry,
        })
    }

    pub fn put(&self, out: &mut Vec<u8>) {
        let numbers = [
            self.count as u64,
            self.size_bytes as u64,
            self.from,
            self.until,
            self.earliest_expiry.map_or(0, Timestamp::unix_ms),
        ];
        numbers.into_iter().for_each(|number| varint::put(number, out));
    }

    pub fn get(item: Item<'_>) -> Option<Self> {
        let input = &mut { item.value };
        let mut next = || varint::get(input);
        Some(Self {
            count: next()? as i64,
            size_bytes: next()? as i64,
            from: next()?,
            until: next()?,
            earliest_expiry: Timestamp::from_unix_ms(next()?),
        })
    }
}
