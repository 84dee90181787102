//! How the queues of a destination behave. It is resolved once, when the address is created.

use ferrymq_message::{Destination, RoutingType};

use crate::pattern;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PolicyRule {
    pub scope: Scope,
    pub policy: Policy,
}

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
    pub(crate) fn covers(&self, destination: &Destination, is_temporary: bool) -> bool {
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
    /// How many messages may wait for a non-durable subscriber beyond those in flight. The
    /// oldest are dropped.
    pub pending_limit: Option<u32>,
    pub dead_letters: DeadLetterPolicy,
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
            pending_limit: None,
            dead_letters: DeadLetterPolicy::default(),
        }
    }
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
            target: DeadLetterTarget::Shared(DeadLetterTarget::DEFAULT_QUEUE.to_owned()),
            takes_expired: true,
            takes_non_persistent: false,
            time_to_live_ms: 0,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DeadLetterTarget {
    /// The name of one queue.
    Shared(String),
    /// A queue for each destination, named with these around the destination's name.
    Individual {
        queue_prefix: String,
        queue_suffix: String,
        topic_prefix: String,
        topic_suffix: String,
    },
    Discard,
}

impl DeadLetterTarget {
    pub const DEFAULT_QUEUE: &str = "ActiveMQ.DLQ";
    pub const DEFAULT_QUEUE_PREFIX: &str = "ActiveMQ.DLQ.Queue.";
    pub const DEFAULT_TOPIC_PREFIX: &str = "ActiveMQ.DLQ.Topic.";
}
