//! How the queues of a destination behave. It is resolved when the address is created, and at
//! each reload.

use std::fmt;
use std::sync::Arc;

use ferrymq_message::{Destination, RoutingType, Target};

use super::{Automation, QueueKind, RedeliveryPolicy};
use crate::pattern;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyRule {
    pub scope: Scope,
    pub policy: Policy,
}

/// Works out a policy from several of a dialect's settings.
pub trait ResolvePolicy: fmt::Debug + Send + Sync {
    fn policy_for(&self, address: &str) -> Arc<Policy>;
}

#[derive(Debug, Clone)]
pub struct PolicyResolver(pub Arc<dyn ResolvePolicy>);

impl PartialEq for PolicyResolver {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl Eq for PolicyResolver {}

/// Names may have wildcards: `*` is one word between dots, and a last `>` is any number of them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    Queues(String),
    Topics(String),
    TemporaryQueues,
    TemporaryTopics,
    Everything,
}

impl Scope {
    pub fn covers(&self, target: &Target) -> bool {
        let Target { destination, is_temporary } = target;
        match (self, destination.routing, is_temporary) {
            (Self::Queues(names), RoutingType::Anycast, false)
            | (Self::Topics(names), RoutingType::Multicast, false) => {
                pattern::matches(names, &destination.address)
            }
            (Self::TemporaryQueues, RoutingType::Anycast, true)
            | (Self::TemporaryTopics, RoutingType::Multicast, true)
            | (Self::Everything, ..) => true,
            _ => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Policy {
    /// Delivers by priority first, and not only in order of arrival.
    pub is_prioritized: bool,
    /// Fills the oldest consumer before the next, in place of taking turns.
    pub has_strict_order_dispatch: bool,
    pub are_all_consumers_exclusive: bool,
    pub uses_consumer_priority: bool,
    /// Dispatch starts once this many consumers have come, or this long after the first did.
    /// With a count and no time, the time is 1 s.
    pub consumers_before_dispatch: u32,
    pub time_before_dispatch_ms: u64,
    /// The least time between two looks for expired messages. With 0 they are noticed only
    /// when they are due for delivery.
    pub expiry_period_ms: u64,
    /// Each replaces the prefetch of a consumer that has left its own at the client's default.
    pub queue_prefetch: Option<u32>,
    pub browser_prefetch: Option<u32>,
    pub topic_prefetch: Option<u32>,
    pub durable_topic_prefetch: Option<u32>,
    /// How much of the broker's memory one queue may fill, in place of the broker's own setting.
    pub memory_limit_bytes: Option<u64>,
    /// Without it, producers wait only when the whole broker is short of memory.
    pub has_flow_control: bool,
    pub when_full: Option<WhenFull>,
    /// In place of that, if it is the store or the temporary store that lacks room.
    pub when_disk_full: Option<WhenDiskFull>,
    /// Whether a backlog that the store does not keep may go to the temporary store.
    pub spools: bool,
    pub pending_limit: PendingLimit,
    pub eviction: Eviction,
    pub history: HistoryLimit,
    /// Every new non-durable subscriber gets the topic's history, and not only one that asks.
    pub is_always_retroactive: bool,
    /// Every new queue gets it, and its durable messages outlast a restart.
    pub has_lasting_history: bool,
    pub slow_consumers: Option<SlowConsumerPolicy>,
    /// A destination that has had no message, consumer or producer for this long is removed.
    pub inactive_timeout_ms: Option<u64>,
    pub reports: Reports,
    /// A message that has come back from this many deliveries is a dead letter.
    pub max_delivery_attempts: Option<u32>,
    /// Before that, it waits each time. The limit on redeliveries in this is not used.
    pub redelivery: Option<RedeliveryPolicy>,
    pub dead_letters: DeadLetterPolicy,
    /// Where expired messages go, if not where the other dead letters do.
    pub expired_target: Option<DeadLetterTarget>,
    pub time_to_live: Option<TimeToLive>,
    /// A queue that holds this much is full, whether its messages are in memory or on disk.
    pub max_size_bytes: Option<u64>,
    pub max_messages: Option<u64>,
    /// A full queue misses messages, and holds no producer back.
    pub drops_when_full: bool,
    pub unrouted: Unrouted,
    /// Each message gets the time of its arrival as a property.
    pub stamps_ingress: bool,
    /// How many duplicate ids an address remembers. With `None` it is 20,000, and only those
    /// count that a protocol hands over; otherwise the broker looks into every message.
    pub duplicate_id_count: Option<u32>,
    pub kind: QueueKind,
    pub automation: Automation,
    /// For what is created by a client that names no routing type.
    pub default_address_routing: RoutingType,
    pub default_queue_routing: RoutingType,
    /// For a Core consumer that has left its window at the client's default; -1 is no limit.
    pub consumer_window_bytes: Option<i32>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            is_prioritized: false,
            has_strict_order_dispatch: false,
            are_all_consumers_exclusive: false,
            uses_consumer_priority: true,
            consumers_before_dispatch: 0,
            time_before_dispatch_ms: 0,
            expiry_period_ms: 30_000,
            queue_prefetch: None,
            browser_prefetch: None,
            topic_prefetch: None,
            durable_topic_prefetch: None,
            memory_limit_bytes: None,
            has_flow_control: true,
            when_full: None,
            when_disk_full: None,
            spools: true,
            pending_limit: PendingLimit::None,
            eviction: Eviction::Oldest,
            history: HistoryLimit::None,
            is_always_retroactive: false,
            has_lasting_history: false,
            redelivery: None,
            slow_consumers: None,
            inactive_timeout_ms: None,
            reports: Reports::default(),
            max_delivery_attempts: None,
            dead_letters: DeadLetterPolicy::default(),
            expired_target: None,
            time_to_live: None,
            max_size_bytes: None,
            max_messages: None,
            drops_when_full: false,
            unrouted: Unrouted::Counted,
            stamps_ingress: false,
            duplicate_id_count: None,
            kind: QueueKind::default(),
            automation: Automation::default(),
            default_address_routing: RoutingType::Multicast,
            default_queue_routing: RoutingType::Multicast,
            consumer_window_bytes: None,
        }
    }
}

/// Changes when the messages that are sent to an address expire.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimeToLive {
    Unlimited,
    /// For a message that has none.
    DefaultMs(u64),
    /// A message that has none gets the maximum, or else the minimum.
    Between {
        min_ms: Option<u64>,
        max_ms: Option<u64>,
    },
}

impl TimeToLive {
    /// Of a message that has `own_ms` left.
    pub(crate) fn limit(self, own_ms: Option<u64>) -> Option<u64> {
        match (self, own_ms) {
            (Self::Unlimited, _) => None,
            (Self::DefaultMs(ms), _) => own_ms.or(Some(ms)),
            (Self::Between { min_ms, max_ms }, None) => max_ms.or(min_ms),
            (Self::Between { min_ms, max_ms }, Some(ms)) => {
                Some(ms.max(min_ms.unwrap_or(0)).min(max_ms.unwrap_or(u64::MAX)))
            }
        }
    }
}

/// What becomes of a message that no queue takes. It is always counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unrouted {
    /// An anycast address still warns of its first.
    Counted,
    /// The first of each address is warned of.
    Warned,
    /// It goes to the dead-letter address, if the policy has one.
    DeadLettered,
}

/// What becomes of a send that finds no room in memory, in the store or in the temporary store.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhenFull {
    Wait,
    /// It fails if there is still no room after this long; with 0, at once.
    Fail {
        after_ms: u64,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WhenDiskFull {
    Wait,
    Fail,
    /// The send is confirmed all the same.
    Drop,
}

/// How many messages may wait for a non-durable subscriber beyond those in flight. With any but
/// `None`, a subscriber may ask for a lower limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PendingLimit {
    None,
    /// Only the subscriber's own.
    Subscribers,
    Messages(u32),
    ThousandthsOfPrefetch(u32),
}

/// Which messages go when the pending limit is passed. Expired ones go first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Eviction {
    Oldest,
    OldestOfLowestPriority,
    /// All but the newest for each value of this property; if that is none, the oldest.
    UniqueProperty(String),
}

/// What a topic keeps for retroactive subscribers, beside its retained message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HistoryLimit {
    None,
    Messages(u32),
    Bytes(u64),
    AgeMs(u64),
}

/// A slow consumer is closed at the first check that finds it past either maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SlowConsumerPolicy {
    pub slowness: Slowness,
    /// At least 1.
    pub check_period_ms: u64,
    pub max_duration_ms: Option<u64>,
    pub max_count: Option<u32>,
    pub closes_connection: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slowness {
    /// It has no credit left, and messages wait for it. Each time that it gets so counts.
    Backlog,
    /// It has acknowledged nothing for this long. Each check that finds it so counts.
    Silence { limit_ms: u64, spares_idle: bool },
    /// It has had this many messages to acknowledge for this long, and has not. Likewise.
    Rate { messages: u64, period_ms: u64 },
}

/// The events that are reported only for destinations that ask.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reports {
    pub arrived: bool,
    pub dispatched: bool,
    pub consumed: bool,
    pub evicted: bool,
    pub no_consumers: bool,
    pub slow_consumers: bool,
    pub fast_producers: bool,
    pub full: bool,
    /// Whether an advisory about a message includes its body.
    pub with_bodies: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeadLetterPolicy {
    pub target: DeadLetterTarget,
    pub takes_expired: bool,
    pub takes_non_persistent: bool,
    /// How long a dead letter lives; 0 is for ever.
    pub time_to_live_ms: u64,
}

impl Default for DeadLetterPolicy {
    fn default() -> Self {
        Self {
            target: DeadLetterTarget::Shared(Destination::anycast(DeadLetterTarget::DEFAULT_QUEUE)),
            takes_expired: true,
            takes_non_persistent: false,
            time_to_live_ms: 0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DeadLetterTarget {
    Shared(Destination),
    /// One for each destination.
    Individual {
        of_queues: DeadLetterName,
        of_topics: DeadLetterName,
        /// Adds `.CLIENT_ID:NAME` before the suffix.
        is_per_durable_subscriber: bool,
    },
    /// To each routing type that the address has, with Artemis's properties for the origin.
    Address {
        name: String,
        /// A prefix and a suffix. Each address's dead letters then get a queue there, so named.
        own_queues: Option<(String, String)>,
    },
    Discard,
}

impl DeadLetterTarget {
    pub const DEFAULT_QUEUE: &str = "ActiveMQ.DLQ";
    pub const DEFAULT_QUEUE_PREFIX: &str = "ActiveMQ.DLQ.Queue.";
    pub const DEFAULT_TOPIC_PREFIX: &str = "ActiveMQ.DLQ.Topic.";
}

/// Goes around the name of the destination that a dead letter comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DeadLetterName {
    pub prefix: String,
    pub suffix: String,
    pub routing: RoutingType,
}
