//! Records are outcomes, in logical ids. They never say why, and never name a file offset.
//!
//! Message, queue and transaction ids come from one counter and are never reused.

use std::sync::Arc;

use bytes::Bytes;
use ferrymq_message::{
    CorrelationHash, Destination, GroupHash, Message, MessageId, Overlay, Priority, Timestamp,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(pub u64);

impl QueueId {
    /// Holds the bodies of scheduled jobs. It always exists, and has no binding.
    pub const SCHEDULE: Self = Self(0);
    /// Holds the chunks of large bodies, likewise. The counter of ids never gets this far.
    pub const BLOBS: Self = Self(1 << 62);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TransactionId(pub u64);

/// Names an ordered table of keys and values. Ids are stored, so none is ever reused. The last
/// three are the store's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableId(pub u16);

/// A place in a queue, below 2^60. Positions increase, and may leave gaps.
pub type Position = u64;

/// Orders a queue's index by priority, then by position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EntryKey(pub(crate) u64);

impl EntryKey {
    const POSITION_BITS: u32 = 60;
    pub const MAX_POSITION: Position = (1 << Self::POSITION_BITS) - 1;

    pub fn new(priority: Priority, position: Position) -> Self {
        Self(u64::from(priority.level()) << Self::POSITION_BITS | position.min(Self::MAX_POSITION))
    }

    pub fn priority(self) -> Priority {
        Priority::clamped((self.0 >> Self::POSITION_BITS) as i32)
    }

    pub fn position(self) -> Position {
        self.0 & Self::MAX_POSITION
    }
}

/// A message's place in one queue, with all that is needed to order it without its body.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub key: EntryKey,
    pub message: MessageId,
    pub size_bytes: u32,
    /// Deliveries that may have reached an application and did not end in an acknowledgement.
    pub delivery_count: u32,
    pub expires_at: Option<Timestamp>,
    pub group: Option<GroupHash>,
    pub correlation: Option<CorrelationHash>,
    pub overlay: Option<Arc<Overlay>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Binding {
    pub queue: QueueId,
    pub name: Arc<str>,
    pub destination: Destination,
}

/// A transaction that outlives a restart until it is resolved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prepared {
    pub transaction: TransactionId,
    /// What its coordinator calls it.
    pub name: Bytes,
    /// The entries it consumed. Its commit removes them with [`Record::Removed`].
    pub consumed: Vec<(QueueId, EntryKey)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Record<'a> {
    Bound(Binding),
    /// Ends a queue and all its entries.
    Unbound(QueueId),
    /// A body. It lives as long as an entry points at it, so its first is in the same batch.
    Stored(MessageId, &'a Message),
    /// A move is `Enqueued`, with an overlay, and `Removed` in one batch.
    Enqueued(QueueId, Entry),
    Removed(QueueId, EntryKey),
    Redelivered {
        queue: QueueId,
        key: EntryKey,
        delivery_count: u32,
    },
    /// An entry that stays hidden until its transaction commits. Its position counts from the
    /// start of the transaction. Recovery drops it unless the transaction is prepared.
    Staged(TransactionId, QueueId, Entry),
    Prepared(Prepared),
    /// Shows the staged entries, each moved up by the position given for its queue.
    Committed(TransactionId, Vec<(QueueId, Position)>),
    RolledBack(TransactionId),
    RowPut {
        table: TableId,
        key: Bytes,
        value: Bytes,
    },
    RowDeleted {
        table: TableId,
        key: Bytes,
    },
}
