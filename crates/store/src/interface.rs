//! The one interface between the broker and whatever keeps its messages.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{CorrelationHash, Message, MessageId, Priority, Timestamp};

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

/// Callbacks never run inside `append` or a question, so those may be called under a lock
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

    /// Why producers should be held back for longer, if they should. Appends are still taken.
    fn fullness(&self) -> Option<Fullness>;

    /// The same for the producers of one queue, where queues are on different disks.
    fn fullness_for(&self, _queue: QueueId) -> Option<Fullness> {
        self.fullness()
    }

    /// Reads part of a queue's backlog, as it is after every batch appended so far.
    fn read(&self, query: BacklogQuery, reply: Reply<Page>);

    /// Finds the first entry in the query's range that `seek` wants, likewise. It may stop short.
    fn seek(&self, query: BacklogQuery, seek: Seek, reply: Reply<Sought>);

    /// Whether some entry points at each of these bodies. After the last one's removal, it may
    /// say yes for a while longer.
    fn holds(&self, bodies: Vec<MessageId>, reply: Reply<Vec<bool>>);

    /// Reads up to `max_rows` rows in key order, likewise.
    fn scan(&self, table: TableId, from_key: Bytes, max_rows: usize, reply: Reply<Vec<Row>>);

    /// What each queue holds, likewise. An empty queue is left out, and a deleted one may not be.
    fn queue_sizes(&self, reply: Reply<BTreeMap<QueueId, QueueSize>>);

    /// What counts against its limit, and that limit.
    fn usage_bytes(&self) -> (u64, Option<u64>);

    /// The same of the disk that one queue is on.
    fn usage_bytes_for(&self, _queue: QueueId) -> (u64, Option<u64>) {
        self.usage_bytes()
    }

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

/// `count` entries of one priority, somewhere in `from..until`. None expires before `earliest_expiry`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backlog {
    pub priority: Priority,
    pub from: Position,
    pub until: Position,
    pub count: u64,
    pub earliest_expiry: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QueueSize {
    pub count: u64,
    /// A body that several queues hold counts for each.
    pub size_bytes: u64,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fullness {
    AtLimit {
        limit_bytes: u64,
    },
    DiskFull,
    /// It has taken more than it has had time to index or to make room for. This passes within
    /// moments.
    Behind,
}

pub type MessageTest = Arc<dyn Fn(&Entry, &Message) -> bool + Send + Sync>;

/// An entry is wanted if it meets every condition that is given.
#[derive(Clone, Default)]
pub struct Seek {
    pub correlation: Option<CorrelationHash>,
    pub expired_before: Option<Timestamp>,
    /// The only one for which bodies are read. It runs on the store's thread.
    pub test: Option<MessageTest>,
    /// Whether `test` looks at nothing of a message but its format and properties.
    pub tests_only_properties: bool,
}

impl Seek {
    /// Whether it meets the conditions other than `test`.
    pub fn admits(&self, entry: &Entry) -> bool {
        self.correlation.is_none_or(|wanted| entry.correlation == Some(wanted))
            && self.expired_before.is_none_or(|now| entry.expires_at.is_some_and(|it| it < now))
    }
}

/// No entry from the query's start up to `position` is wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sought {
    pub position: Position,
    /// Whether the one at `position` is.
    pub is_found: bool,
    /// Of those that were passed over.
    pub earliest_expiry: Option<Timestamp>,
}
