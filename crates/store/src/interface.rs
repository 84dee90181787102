//! The one interface between the broker and whatever keeps its messages.

use bytes::Bytes;
use ferrymq_message::{Message, Priority, Timestamp};

use crate::{
    Binding, Entry, EntryKey, Position, QueueId, Record, StoreError, TableId, TransactionId,
};

/// The right to append. Each recovery starts a higher term and ends the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(pub u64);

#[derive(Debug, Clone)]
pub enum Fate {
    Durable,
    /// The batch was not stored, and never will be.
    Failed(StoreError),
    /// The batch may or may not be there after recovery. This is not a rollback.
    Unknown(StoreError),
}

pub type Confirm = Box<dyn FnOnce(Fate) + Send>;
pub type Reply<T> = Box<dyn FnOnce(Result<T, StoreError>) + Send>;
pub type OnTermLost = Box<dyn FnOnce(StoreError) + Send>;
pub type Row = (Bytes, Bytes);

/// Callbacks never run inside `append`, `read` or `scan`, so those may be called under a lock
/// that a callback takes. They run inside `flush` or on the store's threads, and may call the
/// store again.
pub trait Store: Send + Sync {
    /// Starts a new term. `on_lost` is called if it ends by a failure or another recovery.
    fn recover(&self, on_lost: OnTermLost) -> Result<Recovered, StoreError>;

    /// Adds an atomic batch, without waiting. It becomes durable within a bounded delay, and
    /// after every earlier batch. Confirms are called in the order of their batches; an empty
    /// batch with a confirm is a barrier. After an error, nothing was stored.
    fn append(
        &self,
        term: Term,
        batch: &[Record<'_>],
        confirm: Option<Confirm>,
    ) -> Result<(), StoreError>;

    /// Says that the caller has nothing more to add for now, so that confirms and reads need
    /// not wait. It may sync on the calling thread, if that is known to be quick.
    fn flush(&self);

    /// Whether producers should wait for a barrier before they append more.
    fn is_congested(&self) -> bool;

    /// Reads part of a queue's backlog, as it is after every batch appended so far.
    fn read(&self, query: BacklogQuery, reply: Reply<Page>);

    /// Reads up to `max_rows` rows in key order, likewise.
    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>);

    /// About how much of what it holds is alive.
    fn live_bytes(&self) -> u64;

    /// Whether what is stored outlives the process.
    fn is_persistent(&self) -> bool;

    /// Makes everything appended durable, and releases the store's threads and files.
    fn close(&self) -> Result<(), StoreError>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct Recovered {
    pub term: Term,
    /// No message, queue or transaction has had a higher id.
    pub highest_id: u64,
    pub queues: Vec<RecoveredQueue>,
    pub prepared: Vec<RecoveredTransaction>,
}

/// A [`Prepared`](crate::Prepared) transaction, with the entries that it will add and remove.
#[derive(Debug, Clone, PartialEq)]
pub struct RecoveredTransaction {
    pub transaction: TransactionId,
    pub name: Bytes,
    /// In order of queue and key.
    pub staged: Vec<(QueueId, Entry)>,
    /// They still count in their queues' backlogs.
    pub consumed: Vec<(QueueId, Entry)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecoveredQueue {
    pub binding: Binding,
    /// One for each priority that has entries.
    pub backlogs: Vec<Backlog>,
}

/// `count` entries of one priority, somewhere in `from..until`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backlog {
    pub priority: Priority,
    pub from: Position,
    pub until: Position,
    pub count: u64,
    pub earliest_expiry: Option<Timestamp>,
}

/// Asks for entries of `from`'s priority. The first is returned whatever its size.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BacklogQuery {
    pub queue: QueueId,
    pub from: EntryKey,
    pub until: Position,
    pub max_entries: usize,
    pub max_bytes: u64,
}

/// Every entry from the query's start up to, and not including, `next`.
#[derive(Debug, Clone, PartialEq)]
pub struct Page {
    pub entries: Vec<(Entry, Message)>,
    pub next: Position,
}
