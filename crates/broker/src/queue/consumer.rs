//! A consumer as its queue sees it: credit, and the deliveries in flight.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use ferrymq_message::{CorrelationHash, RoutingType};
use ferrymq_selector::Selector;
use ferrymq_store::Position;

use super::item::Item;
use super::pool::Pool;
use super::seeking::Sighting;
use super::slowness::Pace;
use super::vigil::Pulse;
use crate::effects::Effects;
use crate::mailbox::Mailbox;
use crate::{ConsumerFacts, Notice, Policy};

/// Unique in a broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConsumerId(pub(crate) u64);

impl ConsumerId {
    /// Stands for one from before a restart.
    pub(crate) const NOBODY: Self = Self(0);

    pub fn number(self) -> u64 {
        self.0
    }
}

/// Numbers a consumer's deliveries, from 0.
pub type DeliveryTag = u64;

/// How much a consumer may have been sent since it subscribed. Totals, unlike increments, stay
/// right when a change crosses a delivery on its way. Lowering them revokes credit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Credit {
    pub messages: u64,
    /// The message that crosses this limit is still delivered.
    pub bytes: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    Accepted,
    /// Back to the queue, as a redelivery if `counted`.
    Released {
        counted: bool,
    },
    /// The same, and this consumer never gets it again.
    Refused {
        counted: bool,
    },
    Dead {
        cause: Arc<str>,
    },
    Expired,
}

pub(crate) type InFlight = (DeliveryTag, Item);

pub(crate) struct Consumer {
    pub id: ConsumerId,
    pub facts: Arc<ConsumerFacts>,
    pub mailbox: Arc<Mailbox>,
    /// If it reads several queues. `credit` and `sent` are then copies of the pool's.
    pub pool: Option<Arc<Pool>>,
    /// Only for a queue that consumers share; a subscription's is applied at each send.
    pub selector: Option<Arc<Selector>>,
    pub priority: i8,
    pub is_exclusive: bool,
    /// For each priority: every waiting message before this position is not for this consumer.
    pub cursors: [Position; 10],
    /// That of the one correlation id which its selector allows, if there is one.
    pub correlation: Option<CorrelationHash>,
    /// Since its last delivery.
    pub passed_count: u32,
    /// Where a seek has last found something for it.
    pub sighting: Option<Sighting>,
    pub credit: Credit,
    pub sent: Credit,
    pub prefetch: u32,
    /// From this queue.
    pub delivered: u64,
    pub is_draining: bool,
    /// The last search found nothing for it.
    pub is_exhausted: bool,
    pub pace: Pace,
    pub(super) pulse: Pulse,
    /// In order of tags.
    pub in_flight: VecDeque<InFlight>,
    /// The messages that it must not get again. Some may have left the queue.
    pub refused: BTreeSet<Position>,
}

impl Consumer {
    pub fn new(facts: &Arc<ConsumerFacts>, mailbox: &Arc<Mailbox>) -> Self {
        let is_shared =
            facts.sources.iter().all(|it| it.destination.routing == RoutingType::Anycast);
        Self::selecting(facts.options.selector.clone().filter(|_| is_shared), facts, mailbox)
    }

    pub fn selecting(
        selector: Option<Arc<Selector>>,
        facts: &Arc<ConsumerFacts>,
        mailbox: &Arc<Mailbox>,
    ) -> Self {
        let options = &facts.options;
        let correlation_id = selector.as_deref().and_then(Selector::required_correlation_id);
        Self {
            correlation: correlation_id.map(CorrelationHash::of),
            passed_count: 0,
            sighting: None,
            id: facts.id,
            facts: Arc::clone(facts),
            mailbox: Arc::clone(mailbox),
            pool: None,
            selector,
            priority: options.priority,
            is_exclusive: options.is_exclusive,
            cursors: Default::default(),
            credit: Credit::default(),
            sent: Credit::default(),
            prefetch: options.prefetch,
            delivered: 0,
            is_draining: false,
            is_exhausted: false,
            pace: Pace::default(),
            pulse: Pulse::default(),
            in_flight: VecDeque::new(),
            refused: BTreeSet::new(),
        }
    }

    pub fn take_rank(&mut self, policy: &Policy) {
        let options = &self.facts.options;
        self.is_exclusive = options.is_exclusive || policy.are_all_consumers_exclusive;
        self.priority = if policy.uses_consumer_priority { options.priority } else { 0 };
    }

    pub fn grant(&mut self, credit: Credit) {
        self.pace.has_answered |= credit.messages > self.credit.messages;
        self.credit = credit;
    }

    pub fn rewind(&mut self, position: Position) {
        self.cursors = self.cursors.map(|cursor| cursor.min(position));
    }

    /// There is nothing for it now.
    pub fn answer_drain(&mut self, effects: &mut Effects) {
        self.is_exhausted = true;
        if std::mem::take(&mut self.is_draining) {
            self.credit.messages = self.sent.messages;
            effects.wakers.extend(self.mailbox.post(Notice::Drained(self.id)));
        }
    }

    pub fn wants_messages(&self) -> bool {
        self.sent.messages < self.credit.messages
    }

    pub fn has_credit(&self) -> bool {
        self.wants_messages() && self.sent.bytes < self.credit.bytes
    }

    /// Tags that are not in flight are passed over.
    pub fn take(&mut self, tags: Range<DeliveryTag>) -> impl DoubleEndedIterator<Item = InFlight> {
        self.pace.has_answered = true;
        let start = self.in_flight.partition_point(|(tag, _)| *tag < tags.start);
        let end = self.in_flight.partition_point(|(tag, _)| *tag < tags.end);
        self.pace.settled_count += end.saturating_sub(start) as u64;
        self.in_flight.drain(start..end.max(start))
    }

    pub fn restore(&mut self, delivery: InFlight) {
        let index = self.in_flight.partition_point(|(tag, _)| *tag < delivery.0);
        self.in_flight.insert(index, delivery);
    }
}
