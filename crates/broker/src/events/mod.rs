//! The broker's one stream of typed events. An event that nobody observes is never built.

mod stream;

use std::ops::BitOr;
use std::sync::Arc;

use ferrymq_message::{Destination, Overlay, Target};
use ferrymq_store::TransactionId;

use crate::{ConnectionFacts, ConsumerFacts, HeldMessage, Policy, ProducerFacts, Reports};
pub(crate) use stream::{EventStream, Reporter};
pub use stream::{Observer, Outlet};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    Connection,
    /// Also the deletion of a durable subscription.
    Consumer,
    Producer,
    Destination,
    /// A topic's queue that has a name.
    Subscription,
    Forwarding,
    Transaction,
    Arrived,
    Routed,
    /// A message arrived while nobody was there to take it.
    NoConsumers,
    Dispatched,
    Consumed,
    Expired,
    /// By a subscriber's pending limit.
    Evicted,
    DeadLettered,
    SlowConsumer,
    FastProducer,
    Full,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct EventKinds(u32);

impl EventKinds {
    pub fn contains(self, kind: EventKind) -> bool {
        self.0 & Self::from(kind).0 != 0
    }

    /// Those of `kinds` whose switch is on.
    pub(crate) fn switched(kinds: &[(bool, EventKind)]) -> Self {
        kinds.iter().filter(|(is_on, _)| *is_on).map(|(_, kind)| *kind).collect()
    }
}

impl From<EventKind> for EventKinds {
    fn from(kind: EventKind) -> Self {
        Self(1 << kind as u32)
    }
}

impl BitOr for EventKinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<EventKind> for EventKinds {
    fn from_iter<I: IntoIterator<Item = EventKind>>(kinds: I) -> Self {
        kinds.into_iter().map(Self::from).fold(Self::default(), BitOr::bitor)
    }
}

impl Reports {
    /// Expiry and dead letters are reported everywhere.
    pub fn kinds(&self) -> EventKinds {
        EventKinds::switched(&[
            (self.arrived, EventKind::Arrived),
            (self.no_consumers, EventKind::NoConsumers),
            (self.dispatched, EventKind::Dispatched),
            (self.consumed, EventKind::Consumed),
            (true, EventKind::Expired),
            (self.evicted, EventKind::Evicted),
            (true, EventKind::DeadLettered),
            (self.slow_consumers, EventKind::SlowConsumer),
            (self.fast_producers, EventKind::FastProducer),
            (self.full, EventKind::Full),
        ])
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Added,
    Removed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TransactionStep {
    Begun,
    Prepared,
    Committed,
    RolledBack,
}

impl TransactionStep {
    pub(crate) fn ending(is_committed: bool) -> Self {
        if is_committed { Self::Committed } else { Self::RolledBack }
    }
}

/// Where something happened. A subscription's target is its first topic, or wildcard.
#[derive(Debug, Clone)]
pub struct Site {
    pub target: Target,
    pub policy: Arc<Policy>,
}

#[derive(Debug)]
pub enum Event {
    Connection(Change, Arc<ConnectionFacts>),
    Consumer(Change, Arc<ConsumerFacts>),
    Unsubscribed {
        connection: Arc<ConnectionFacts>,
        name: String,
        topics: Vec<String>,
    },
    Producer(Change, Arc<ProducerFacts>),
    Destination {
        change: Change,
        target: Target,
        by: Option<Arc<ConnectionFacts>>,
    },
    Subscription {
        change: Change,
        name: String,
        topic: Destination,
        by: Option<Arc<ConnectionFacts>>,
    },
    /// A reload has brought or ended a rule that forwards these topics.
    Forwarding(Change, Destination),
    Transaction(TransactionStep, TransactionId),
    Message(MessageEvent),
    Routed {
        /// Where it was sent.
        target: Target,
        message: Arc<HeldMessage>,
        /// Each with its name, and where it is bound.
        queues: Vec<(Arc<str>, Target)>,
    },
    SlowConsumer(Site, Arc<ConsumerFacts>),
    FastProducer(Site, Arc<ProducerFacts>),
    Full {
        site: Site,
        used_bytes: u64,
    },
}

#[derive(Debug)]
pub struct MessageEvent {
    pub kind: EventKind,
    pub site: Site,
    pub message: Arc<HeldMessage>,
    pub overlay: Option<Arc<Overlay>>,
    /// Who it was dispatched to, consumed by or evicted from.
    pub consumer: Option<Arc<ConsumerFacts>>,
    /// For an eviction: how many that consumer has lost.
    pub evicted_count: u64,
}

impl Event {
    pub fn kind(&self) -> EventKind {
        match self {
            Self::Connection(..) => EventKind::Connection,
            Self::Consumer(..) | Self::Unsubscribed { .. } => EventKind::Consumer,
            Self::Producer(..) => EventKind::Producer,
            Self::Destination { .. } => EventKind::Destination,
            Self::Subscription { .. } => EventKind::Subscription,
            Self::Forwarding(..) => EventKind::Forwarding,
            Self::Transaction(..) => EventKind::Transaction,
            Self::Message(event) => event.kind,
            Self::Routed { .. } => EventKind::Routed,
            Self::SlowConsumer(..) => EventKind::SlowConsumer,
            Self::FastProducer(..) => EventKind::FastProducer,
            Self::Full { .. } => EventKind::Full,
        }
    }
}
