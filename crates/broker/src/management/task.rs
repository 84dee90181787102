//! What an errand is to do to a queue's messages, and what it reports.

use std::sync::Arc;

use ferrymq_message::MessageId;
use ferrymq_selector::Selector;

use super::{Choice, Cursor, Disposal, Glimpse, Skip, Whole};
use crate::{BrokerError, JobInfo};

/// One that only looks sees the messages that consumers have, too. The others leave those alone.
pub enum Task {
    Browse {
        filter: Option<Arc<Selector>>,
        skip: u64,
        count: usize,
    },
    /// A page of the choice's `max` messages, from the cursor on.
    Search(Choice, Option<Cursor>),
    /// The first, unless the choice has a `max`.
    Read(Choice),
    Count(Option<Arc<Selector>>),
    Tally(Choice),
    Summarize(Choice),
    Purge,
    /// It does not wait for room.
    Dispose(MessageId, Disposal),
    DisposeAll(Choice, Disposal),
}

#[derive(Debug)]
pub enum Report {
    Done,
    Count(u64),
    Found(bool),
    /// The queue that it was to go to would have dropped it, so it stays.
    NotTaken,
    Messages(Vec<Glimpse>),
    /// With where the next starts, unless it is the last.
    Page(Vec<Glimpse>, Option<Cursor>),
    Whole(Vec<Whole>),
    /// The largest first.
    Groups(Vec<DeadLetterGroup>),
    /// With its `JMSMessageID`.
    Sent(String),
    /// With how many there are in all.
    Jobs(Vec<JobInfo>, u64),
}

/// The messages that a [`Choice`] of this cause and origin finds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeadLetterGroup {
    pub cause: String,
    pub origin: String,
    pub count: u64,
}

impl DeadLetterGroup {
    /// A summary skips the messages of any further ones.
    pub const MAX_COUNT: usize = 200;
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Progress {
    /// The messages within reach at the start.
    pub total: u64,
    pub examined: u64,
    /// Those that were chosen, and whose change, if there is one, is durable.
    pub affected: u64,
    pub skipped: u64,
    /// Of the first.
    pub skip_cause: Option<Skip>,
    /// While it waits for room in its target.
    pub held_back: Option<BrokerError>,
}
