//! What the writer knows of the tables, and how it finds out the rest.
//!
//! It keeps the summaries, the staged entries and a bounded number of recent entries. So a message
//! that is consumed promptly is deleted without being looked up.

pub mod entries;
mod folding;
pub mod messages;
mod parts;
mod recovery;
pub mod rows;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ferrymq_message::{Message, MessageId, Priority};
use ferrymq_store::{Entry, EntryKey, QueueId, Record, TransactionId};

use crate::database::tables::{ENTRIES, MESSAGES, SHARES, Table};
use crate::database::{Cell, Connection, Fault, Row};
use entries::{Lane, Place, SHOWN, Summary};
use rows::SplitRows;

const MAX_RECENT: usize = 32_768;
/// Of a deleted queue's entries, with each commit.
const PURGE_ENTRIES: usize = 2000;
/// Keeps the text of a round trip under the least `max_allowed_packet`.
const LOOK_UP_KEYS: usize = 2000;

/// A record that owns its message.
pub enum Item {
    Body(MessageId, Message),
    Other(Record<'static>),
}

#[derive(Debug, Clone, Copy, Default)]
struct Body {
    size_bytes: u64,
    part_count: u64,
    entry_count: u64,
}

#[derive(Default)]
pub struct Contents {
    pub highest_id: u64,
    pub message_bytes: u64,
    summaries: BTreeMap<Lane, Summary>,
    /// Those whose summaries say so.
    deleted: BTreeSet<Lane>,
    staged: BTreeMap<Place, Entry>,
    prepared: BTreeSet<TransactionId>,
    split_rows: SplitRows,
    recent_entries: HashMap<Place, Entry>,
    recent_bodies: HashMap<MessageId, Body>,
    /// No stored message has a higher one.
    highest_body_id: u64,
}

/// Some entries of a deleted queue.
pub struct Purge {
    lane: Lane,
    keys: Vec<EntryKey>,
}

impl Contents {
    pub fn has_deleted_queues(&self) -> bool {
        !self.deleted.is_empty()
    }

    /// Reads what folding these will need. It can be repeated.
    pub fn look_up(
        &mut self,
        connection: &mut Connection,
        items: &[Item],
    ) -> Result<Option<Purge>, Fault> {
        if self.recent_entries.len().max(self.recent_bodies.len()) > MAX_RECENT {
            (self.recent_entries, self.recent_bodies) = Default::default();
        }
        let purge = self.next_purge(connection)?;
        let (mut places, mut bodies) = (Vec::new(), Vec::new());
        places
            .extend(purge.iter().flat_map(|it| it.keys.iter().map(|key| (SHOWN, it.lane.0, *key))));
        for item in items {
            match item {
                Item::Body(id, _) => bodies.push(*id),
                Item::Other(Record::Enqueued(queue, entry)) => {
                    places.push((SHOWN, *queue, entry.key));
                    bodies.push(entry.message);
                }
                Item::Other(Record::Staged(_, _, entry)) => bodies.push(entry.message),
                Item::Other(
                    Record::Removed(queue, key) | Record::Redelivered { queue, key, .. },
                ) => {
                    places.push((SHOWN, *queue, *key));
                }
                Item::Other(
                    Record::Committed(transaction, _) | Record::RolledBack(transaction),
                ) => {
                    bodies.extend(self.staged_in(*transaction).map(|(_, entry)| entry.message));
                }
                Item::Other(_) => {}
            }
        }
        self.look_up_entries(connection, &places)?;
        bodies.extend(places.iter().filter_map(|it| Some(self.recent_entries.get(it)?.message)));
        self.look_up_bodies(connection, bodies)?;
        Ok(purge)
    }

    fn next_purge(&mut self, connection: &mut Connection) -> Result<Option<Purge>, Fault> {
        let Some(&lane) = self.deleted.first() else { return Ok(None) };
        let Summary { from, until, .. } = self.summaries[&lane];
        let found = entries::stretch(connection, lane, from..until, PURGE_ENTRIES)?;
        let keys = found.iter().map(|entry| entry.key).collect();
        self.recent_entries.extend(found.into_iter().map(|it| ((SHOWN, lane.0, it.key), it)));
        Ok(Some(Purge { lane, keys }))
    }

    fn look_up_entries(
        &mut self,
        connection: &mut Connection,
        places: &[Place],
    ) -> Result<(), Fault> {
        let may_be_stored = |place @ (_, queue, key): &Place| {
            self.summaries
                .get(&(*queue, key.priority()))
                .is_some_and(|it| it.may_have(key.position()))
                && !self.recent_entries.contains_key(place)
        };
        let unknown = BTreeSet::from_iter(places.iter().copied().filter(may_be_stored));
        let keys = Vec::from_iter(unknown.into_iter().map(entries::key));
        for row in by_keys(connection, &ENTRIES, &keys, |it| it.dialect.select(&ENTRIES))? {
            self.recent_entries.extend([entries::read(&row)?]);
        }
        Ok(())
    }

    fn look_up_bodies(
        &mut self,
        connection: &mut Connection,
        ids: Vec<MessageId>,
    ) -> Result<(), Fault> {
        let may_be_stored =
            |id: &MessageId| id.0 <= self.highest_body_id && !self.recent_bodies.contains_key(id);
        let unknown = BTreeSet::from_iter(ids.into_iter().filter(may_be_stored).map(|id| id.0));
        let keys = Vec::from_iter(unknown.into_iter().map(|id| messages::key(MessageId(id))));
        let select = |connection: &Connection| {
            let [messages, shares] = [&MESSAGES, &SHARES].map(|it| connection.dialect.name(it));
            format!(
                "SELECT message_id, size_bytes, part_count, COALESCE((SELECT entry_count FROM \
                 {shares} s WHERE s.message_id = m.message_id), 1) FROM {messages} m"
            )
        };
        for row in by_keys(connection, &MESSAGES, &keys, select)? {
            let [id, size_bytes, part_count, entry_count] = row.numbers()?;
            self.recent_bodies.insert(MessageId(id), Body { size_bytes, part_count, entry_count });
        }
        Ok(())
    }

    fn staged_in(&self, transaction: TransactionId) -> impl Iterator<Item = (&Place, &Entry)> {
        let first = (transaction, QueueId(0), EntryKey::new(Priority::clamped(0), 0));
        self.staged.range(first..).take_while(move |(place, _)| place.0 == transaction)
    }

    fn lanes_of(&self, queue: QueueId) -> impl Iterator<Item = (&Lane, &Summary)> {
        self.summaries.range((queue, Priority::clamped(0))..=(queue, Priority::HIGHEST))
    }
}

/// `select` gives a statement up to its conditions.
pub fn by_keys(
    connection: &mut Connection,
    table: &Table,
    keys: &[Vec<Cell>],
    select: impl Fn(&Connection) -> String,
) -> Result<Vec<Row>, Fault> {
    let mut rows = Vec::new();
    for keys in keys.chunks(LOOK_UP_KEYS) {
        let (all, filters) = (select(connection), connection.dialect.key_filters(table, keys));
        let statements =
            Vec::from_iter(filters.iter().map(|filter| format!("{all} WHERE {filter}")));
        rows.extend(connection.query(statements.join(";"))?);
    }
    Ok(rows)
}

impl Item {
    pub fn of(record: &Record<'_>) -> Self {
        Self::Other(match record.clone() {
            Record::Stored(id, message) => return Self::Body(id, message.clone()),
            Record::Bound(binding) => Record::Bound(binding),
            Record::Unbound(queue) => Record::Unbound(queue),
            Record::Enqueued(queue, entry) => Record::Enqueued(queue, entry),
            Record::Removed(queue, key) => Record::Removed(queue, key),
            Record::Redelivered { queue, key, delivery_count } => {
                Record::Redelivered { queue, key, delivery_count }
            }
            Record::Staged(transaction, queue, entry) => Record::Staged(transaction, queue, entry),
            Record::Prepared(prepared) => Record::Prepared(prepared),
            Record::Committed(transaction, bases) => Record::Committed(transaction, bases),
            Record::RolledBack(transaction) => Record::RolledBack(transaction),
            Record::RowPut { table, key, value } => Record::RowPut { table, key, value },
            Record::RowDeleted { table, key } => Record::RowDeleted { table, key },
        })
    }

    /// About what it takes in memory.
    pub fn size_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Body(_, message) => message.size_bytes(),
                Self::Other(Record::RowPut { key, value, .. }) => key.len() + value.len(),
                Self::Other(_) => 0,
            }
    }
}
