//! Entries, and the summaries of their backlogs, as rows.

use std::num::{NonZeroU32, NonZeroU64};
use std::ops::Range;

use ferrymq_message::{CorrelationHash, GroupHash, MessageId, Priority, Timestamp};
use ferrymq_store::{
    Backlog, Entry, EntryKey, Position, QueueId, TransactionId, decode_overlay, encode_overlay,
};

use crate::database::tables::ENTRIES;
use crate::database::{Cell, Connection, Fault, Row};

/// For an entry that no transaction hides. The counter of ids starts above it.
pub const SHOWN: TransactionId = TransactionId(0);

pub type Place = (TransactionId, QueueId, EntryKey);
/// A queue's entries of one priority.
pub type Lane = (QueueId, Priority);
/// An expiry, a group and a correlation id.
pub type Marks = (Option<Timestamp>, Option<GroupHash>, Option<CorrelationHash>);

#[derive(Debug, Clone, Copy, Default)]
pub struct Summary {
    pub count: u64,
    pub size_bytes: u64,
    pub from: Position,
    pub until: Position,
    pub earliest_expiry: Option<Timestamp>,
    /// Its queue has gone, and its entries are being deleted.
    pub is_deleted: bool,
}

impl Summary {
    pub fn may_have(&self, position: Position) -> bool {
        self.count > 0 && (self.from..self.until).contains(&position)
    }

    pub fn add(&mut self, entry: &Entry) {
        let position = entry.key.position();
        if self.count == 0 {
            *self = Self { from: position, is_deleted: self.is_deleted, ..Self::default() };
        }
        (self.from, self.until) = (self.from.min(position), self.until.max(position + 1));
        self.earliest_expiry = self.earliest_expiry.into_iter().chain(entry.expires_at).min();
        self.count += 1;
        self.size_bytes += u64::from(entry.size_bytes);
    }

    pub fn remove(&mut self, entry: &Entry) {
        self.from += u64::from(self.from == entry.key.position());
        self.count = self.count.saturating_sub(1);
        self.size_bytes = self.size_bytes.saturating_sub(entry.size_bytes.into());
    }

    pub fn backlog(&self, priority: Priority) -> Option<Backlog> {
        let Self { count, from, until, earliest_expiry, .. } = *self;
        (count > 0).then_some(Backlog { priority, from, until, count, earliest_expiry })
    }

    pub fn row(&self, lane: Lane) -> Vec<Cell> {
        let expiry = self.earliest_expiry.map_or(0, Timestamp::unix_ms);
        let values =
            [self.count, self.size_bytes, self.from, self.until, expiry, self.is_deleted.into()];
        lane_key(lane).into_iter().chain(values.map(Cell::Number)).collect()
    }

    pub fn read(row: &Row) -> Result<(Lane, Self), Fault> {
        let [queue, level, count, size_bytes, from, until, expiry, is_deleted] = row.numbers()?;
        let (earliest_expiry, is_deleted) = (Timestamp::from_unix_ms(expiry), is_deleted != 0);
        let summary = Self { count, size_bytes, from, until, earliest_expiry, is_deleted };
        Ok(((QueueId(queue), priority(level)), summary))
    }
}

pub fn lane_key((queue, priority): Lane) -> Vec<Cell> {
    vec![Cell::Number(queue.0), Cell::Number(priority.level().into())]
}

pub fn key((transaction, queue, key): Place) -> Vec<Cell> {
    [transaction.0, queue.0, key.priority().level().into(), key.position()].map(Cell::Number).into()
}

pub fn row(place: Place, entry: &Entry) -> Vec<Cell> {
    let mut row = key(place);
    row.extend(
        [entry.message.0, entry.size_bytes.into(), entry.delivery_count.into()].map(Cell::Number),
    );
    row.extend(mark_cells((entry.expires_at, entry.group, entry.correlation)));
    row.push(Cell::Bytes(entry.overlay.as_deref().map(encode_overlay).unwrap_or_default().into()));
    row
}

pub fn read(row: &Row) -> Result<(Place, Entry), Fault> {
    let [transaction, queue, level, position, message, size_bytes, delivery_count, marks @ ..] =
        row.numbers::<10>()?;
    let (key, changes) = (EntryKey::new(priority(level), position), row.bytes(10)?);
    let damage = || Fault::damage(format!("an entry for message {message} that cannot be read"));
    let overlay = (!changes.is_empty()).then(|| decode_overlay(&changes).ok_or_else(damage));
    let (expires_at, group, correlation) = read_marks(marks);
    let entry = Entry {
        key,
        message: MessageId(message),
        size_bytes: size_bytes as u32,
        delivery_count: delivery_count as u32,
        expires_at,
        group,
        correlation,
        overlay: overlay.transpose()?.map(Into::into),
    };
    Ok(((TransactionId(transaction), QueueId(queue), key), entry))
}

/// The first `most`, in order.
pub fn stretch(
    connection: &mut Connection,
    (queue, priority): Lane,
    Range { start, end }: Range<Position>,
    most: usize,
) -> Result<Vec<Entry>, Fault> {
    let rows = connection.query(format!(
        "{} WHERE transaction_id = 0 AND queue_id = {} AND priority = {} AND queue_position >= {start} \
         AND queue_position < {} ORDER BY queue_position LIMIT {most}",
        connection.dialect.select(&ENTRIES),
        queue.0.cast_signed(),
        priority.level(),
        end.min(EntryKey::MAX_POSITION + 1),
    ))?;
    rows.iter().map(|row| Ok(read(row)?.1)).collect()
}

pub fn priority(level: u64) -> Priority {
    Priority::clamped(level as i32)
}

pub fn mark_cells((expiry, group, correlation): Marks) -> [Cell; 3] {
    let hashes = (group.map_or(0, |it| it.0.get()), correlation.map_or(0, |it| it.0.get()));
    [expiry.map_or(0, Timestamp::unix_ms), hashes.0, hashes.1.into()].map(Cell::Number)
}

pub fn read_marks([expiry, group, correlation]: [u64; 3]) -> Marks {
    let correlation = NonZeroU32::new(correlation as u32).map(CorrelationHash);
    (Timestamp::from_unix_ms(expiry), NonZeroU64::new(group).map(GroupHash), correlation)
}
