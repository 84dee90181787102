//! Messages as rows. One that is larger than a part has its three fields in parts instead.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;
use ferrymq_message::{BlobId, BlobRef, Field, Format, FormatTag, Header, Message, MessageId};
use ferrymq_store::Entry;

use super::entries::{mark_cells, priority, read_marks};
use super::parts::{self, PART_BYTES};
use crate::database::changes::{Changes, Verb};
use crate::database::tables::MESSAGES;
use crate::database::{Cell, Connection, Dialect, Fault, Row};

pub type Formats = &'static [&'static dyn Format];

pub fn key(id: MessageId) -> Vec<Cell> {
    vec![Cell::Number(id.0)]
}

/// Returns how many parts it has.
pub fn insert(
    id: MessageId,
    message: Message,
    (dialect, formats): (&Dialect, Formats),
    changes: &mut Changes,
) -> u64 {
    let format = formats.iter().find(|it| it.tag() == message.format);
    let name = format.map(|it| it.field(&message, Field::MessageId));
    let name = dialect.readable(name.as_ref().and_then(|it| it.as_text()).unwrap_or_default());
    let (size_bytes, blob_bytes) = (message.size_bytes(), message.blob_bytes());
    let Message { header, format, envelope, properties, body, blob } = message;
    let (mut fields, mut part_count) = ([envelope, properties, body], 0);
    if size_bytes > PART_BYTES {
        let [envelope, properties, body] = std::mem::take(&mut fields);
        part_count =
            parts::put(&owner(id), &parts::join_fields(&[&envelope, &properties], &body), changes);
    }
    let level = header.priority.level().into();
    let numbers =
        [id.0, size_bytes as u64, part_count, format.0.into(), header.durable.into(), level];
    let row = (numbers.map(Cell::Number).into_iter())
        .chain(mark_cells((header.expires_at, header.group, header.correlation)))
        .chain([blob.map_or(0, |it| it.id().0), blob_bytes].map(Cell::Number))
        .chain([name])
        .chain(fields.map(Cell::Bytes));
    changes.add(Verb::Insert, &MESSAGES, row.collect());
    part_count
}

pub fn delete(id: MessageId, part_count: u64, changes: &mut Changes) {
    changes.add(Verb::Delete, &MESSAGES, key(id));
    parts::delete(&owner(id), 0..part_count, changes);
}

/// One for each entry. With `only_properties`, the envelopes and bodies may be left empty.
pub fn read_for<'a>(
    connection: &mut Connection,
    entries: impl Iterator<Item = &'a Entry> + Clone,
    only_properties: bool,
) -> Result<Vec<Message>, Fault> {
    let ids = BTreeSet::from_iter(entries.clone().map(|it| it.message.0));
    let keys = Vec::from_iter(ids.into_iter().map(|id| key(MessageId(id))));
    let dialect = connection.dialect.clone();
    let mut all = dialect.select(&MESSAGES);
    if only_properties {
        let none = dialect.literal(&Cell::Bytes(Bytes::new()));
        all = all.replace("envelope, properties, body", &format!("{none}, properties, {none}"));
    }
    let mut found = HashMap::new();
    for filter in dialect.key_filters(&MESSAGES, &keys) {
        for row in connection.query_bulk(format!("{all} WHERE {filter}"))? {
            found.insert(MessageId(row.number(0)?), read(connection, &row)?);
        }
    }
    let missing =
        |id: MessageId| Fault::damage(format!("an entry for message {}, and not its body", id.0));
    entries.map(|it| found.get(&it.message).cloned().ok_or_else(|| missing(it.message))).collect()
}

fn read(connection: &mut Connection, row: &Row) -> Result<Message, Fault> {
    let [id, _, part_count, format, durable, level, marks @ .., blob, blob_bytes] =
        row.numbers::<11>()?;
    let (expires_at, group, correlation) = read_marks(marks);
    let (envelope, properties, body) = if part_count == 0 {
        (row.bytes(12)?, row.bytes(13)?, row.bytes(14)?)
    } else {
        let mut whole = parts::read(connection, owner(MessageId(id)), part_count)?;
        (parts::split_field(&mut whole)?, parts::split_field(&mut whole)?, whole)
    };
    Ok(Message {
        header: Header {
            durable: durable != 0,
            priority: priority(level),
            expires_at,
            group,
            correlation,
        },
        format: FormatTag(format as u8),
        envelope,
        properties,
        body,
        blob: (blob != 0).then(|| BlobRef::new(BlobId(blob), blob_bytes)),
    })
}

fn owner(id: MessageId) -> Bytes {
    [b"m", &id.0.to_be_bytes()[..]].concat().into()
}
