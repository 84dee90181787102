//! One consumer's unsettled deliveries, and the credit that its prefetch comes to.
//!
//! OpenWire names deliveries by message id, and the broker by tag. The client may be sent more
//! while `unsettled - extension < prefetch`.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::LazyLock;

use ferrymq_broker::DeliveryTag;
use foldhash::quality::RandomState;

use crate::codec::{MessageAck, MessageId};

static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// Stands for a message id without keeping its message in memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Identity {
    producer_hash: u64,
    sequence: i64,
}

impl Identity {
    pub fn of(id: &MessageId) -> Self {
        Self { producer_hash: HASHER.hash_one(&id.producer), sequence: id.producer_sequence }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Unsettled {
    pub tag: DeliveryTag,
    pub identity: Identity,
    pub broker_sequence: i64,
}

#[derive(Default)]
pub(super) struct Window {
    pub prefetch: u64,
    /// In order of tags, without those that a transaction has acknowledged.
    unsettled: VecDeque<Unsettled>,
    /// How many have been sent, which is also the next tag.
    pub sent: u64,
    settled: u64,
    /// How many the application has taken and not settled. They do not count as prefetched.
    extension: u64,
    /// One past the last tag that an acknowledgement has named.
    named_until: DeliveryTag,
}

impl Window {
    pub fn new(prefetch: i32) -> Self {
        Self { prefetch: prefetch.try_into().unwrap_or(0), ..Self::default() }
    }

    /// How many messages may have been sent in all.
    pub fn limit(&self) -> u64 {
        self.settled + self.extension + self.prefetch
    }

    pub fn push(&mut self, delivery: Unsettled) {
        self.sent = delivery.tag + 1;
        self.unsettled.push_back(delivery);
    }

    /// For a delivery that the broker has settled itself, and the client never sees.
    pub fn pass_over(&mut self, tag: DeliveryTag) {
        (self.sent, self.settled) = (tag + 1, self.settled + 1);
    }

    pub fn extend(&mut self, count: u64) {
        self.extension = (self.extension + count).min(self.sent - self.settled);
    }

    pub fn note_delivered(&mut self, ack: &MessageAck) {
        self.extend(ack.count.try_into().unwrap_or(0));
        let last = ack.last.as_ref().map(Identity::of);
        if let Some(delivery) = self.unsettled.iter().rfind(|it| Some(it.identity) == last) {
            self.named_until = self.named_until.max(delivery.tag + 1);
        }
    }

    /// Where the messages stand that `ack` names. A range goes by position, never by id.
    pub fn find(&self, ack: &MessageAck) -> Option<Range<usize>> {
        let position = |id: &MessageId, from: usize| {
            let identity = Identity::of(id);
            Some(from + self.unsettled.range(from..).position(|it| it.identity == identity)?)
        };
        let last = ack.last.as_ref()?;
        // A consumer of several queues may hold two copies of a message, so the count comes first.
        if ack.kind == MessageAck::STANDARD
            && let Some(start) = ack.first.as_ref().map_or(Some(0), |first| position(first, 0))
            && let Ok(count @ 1..) = usize::try_from(ack.count)
            && self
                .unsettled
                .get(start + count - 1)
                .is_some_and(|it| it.identity == Identity::of(last))
        {
            return Some(start..start + count);
        }
        if ack.kind != MessageAck::INDIVIDUAL
            && let Some(first) = ack.first.as_ref().filter(|first| *first != last)
        {
            let start = position(first, 0)?;
            return Some(start..position(last, start)? + 1);
        }
        let end = position(last, 0)? + 1;
        let length = match ack.kind {
            _ if ack.first.is_some() => 1,
            MessageAck::INDIVIDUAL => 1,
            MessageAck::STANDARD => end,
            // Taking all from the oldest would dead-letter messages that are still being worked on.
            _ => usize::try_from(ack.count).unwrap_or(1).clamp(1, end),
        };
        Some(end - length..end)
    }

    /// What is left of the range that `ack` names, if it starts at a delivery that an open
    /// transaction has taken. After a suspension, a client names those again.
    pub fn find_rest(
        &self,
        ack: &MessageAck,
        taken: impl Fn(Identity) -> Option<DeliveryTag>,
    ) -> Option<Range<usize>> {
        let (first, last) = (Identity::of(ack.first.as_ref()?), Identity::of(ack.last.as_ref()?));
        let first_tag = taken(first)?;
        let start = self.unsettled.partition_point(|it| it.tag < first_tag);
        match taken(last) {
            Some(last_tag) => {
                Some(start..self.unsettled.partition_point(|it| it.tag < last_tag).max(start))
            }
            None => Some(
                start
                    ..start + self.unsettled.range(start..).position(|it| it.identity == last)? + 1,
            ),
        }
    }

    pub fn tags(&self, found: &Range<usize>) -> Range<DeliveryTag> {
        self.unsettled[found.start].tag..self.unsettled[found.end - 1].tag + 1
    }

    /// The caller follows with [`Window::count_settled`] or [`Window::restore`].
    pub fn take(&mut self, found: Range<usize>) -> impl Iterator<Item = Unsettled> {
        self.named_until = self.named_until.max(self.tags(&found).end);
        self.unsettled.drain(found)
    }

    pub fn count_settled(&mut self, count: u64, were_extending: u64) {
        self.settled += count;
        self.extension =
            self.extension.saturating_sub(were_extending).min(self.sent - self.settled);
    }

    /// After a rollback the client delivers these again, from its own buffer.
    pub fn restore(&mut self, deliveries: Vec<Unsettled>) {
        self.extension = self.extension.saturating_sub(deliveries.len() as u64);
        self.unsettled.extend(deliveries);
        self.unsettled.make_contiguous().sort_by_key(|delivery| delivery.tag);
    }

    /// One past the last tag that may have reached the application.
    pub fn seen_until(&self, last_delivered: Option<i64>) -> DeliveryTag {
        let Some(last_delivered) = last_delivered else { return self.sent };
        // A session gives one value for all its consumers, which says nothing of the others.
        let named = self.unsettled.iter().rfind(|it| it.broker_sequence == last_delivered);
        named.map_or(0, |seen| seen.tag + 1).max(self.named_until)
    }
}
