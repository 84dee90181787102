//! Addresses and queues that are defined by name, and what sets one queue apart from another.

use ferrymq_message::{Destination, RoutingType};

use super::Policy;

/// The key of a last-value queue that names none.
pub const LAST_VALUE_PROPERTY: &str = "_AMQ_LVQ_NAME";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct AddressDefinition {
    pub name: String,
    pub is_anycast: bool,
    pub is_multicast: bool,
    /// Such an address is not stored, and its policy may delete it once it has no queue.
    pub is_auto_created: bool,
}

impl AddressDefinition {
    pub fn supports(&self, routing: RoutingType) -> bool {
        match routing {
            RoutingType::Anycast => self.is_anycast,
            RoutingType::Multicast => self.is_multicast,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueueDefinition {
    /// No other queue of the broker has it.
    pub name: String,
    /// It may have wildcards.
    pub address: String,
    pub routing: RoutingType,
    pub filter: Option<String>,
    pub lifespan: Lifespan,
    pub is_auto_created: bool,
    /// Where it differs from its address's policy.
    pub attributes: Vec<QueueAttribute>,
}

impl QueueDefinition {
    pub fn new(address: &str, name: &str, routing: RoutingType) -> Self {
        Self {
            name: name.to_owned(),
            address: address.to_owned(),
            routing,
            filter: None,
            lifespan: Lifespan::Durable,
            is_auto_created: false,
            attributes: Vec::new(),
        }
    }

    pub(crate) fn source(&self) -> Destination {
        Destination { address: self.address.as_str().into(), routing: self.routing }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifespan {
    Durable,
    UntilRestart,
    /// It ends with the connection that created it.
    Connection,
    /// It ends with its last consumer.
    Consumers,
}

/// Each sets the field of [`Policy`], [`QueueKind`] or [`Automation`] that it is named after.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum QueueAttribute {
    MaxConsumers(Option<u32>),
    PurgesWithoutConsumers(bool),
    Exclusive(bool),
    LastValueKey(Option<String>),
    NonDestructive(bool),
    RingSize(Option<u64>),
    Enabled(bool),
    ConsumersBeforeDispatch(u32),
    /// `None` waits for the consumers however long they take.
    DelayBeforeDispatchMs(Option<u64>),
    RebalancesGroups(bool),
    PausesToRebalance(bool),
    GroupBuckets(Option<u32>),
    GroupFirstKey(Option<String>),
    AutoDelete(bool),
    AutoDeleteDelayMs(u64),
    AutoDeleteMessageCount(Option<u64>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueueKind {
    /// Browsers do not count.
    pub max_consumers: Option<u32>,
    /// It is emptied when its last consumer leaves, and takes nothing until the next comes.
    pub purges_without_consumers: bool,
    /// Of the waiting messages that agree in this property, only the newest is kept.
    pub last_value_key: Option<String>,
    /// Each consumer gets every message, and consuming removes none.
    pub is_non_destructive: bool,
    /// Beyond this many waiting messages, the oldest go.
    pub ring_size: Option<u64>,
    /// Without it, the queue takes no new message.
    pub is_enabled: bool,
    /// A new consumer frees every message group.
    pub rebalances_groups: bool,
    /// Dispatch then waits until nothing is in flight.
    pub pauses_to_rebalance: bool,
    /// Groups are assigned in this many sets; with 0, they are ignored.
    pub group_buckets: Option<u32>,
    /// The property that marks the first message of a group for its consumer.
    pub group_first_key: Option<String>,
}

impl Default for QueueKind {
    fn default() -> Self {
        Self {
            max_consumers: None,
            purges_without_consumers: false,
            last_value_key: None,
            is_non_destructive: false,
            ring_size: None,
            is_enabled: true,
            rebalances_groups: false,
            pauses_to_rebalance: false,
            group_buckets: None,
            group_first_key: None,
        }
    }
}

/// What the broker creates because a client names it, and deletes because none uses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Automation {
    pub creates_addresses: bool,
    pub creates_queues: bool,
    /// Those that it has created, once they have no queue.
    pub deletes_addresses: bool,
    pub address_delay_ms: u64,
    /// Those that it has created, once they have no consumer.
    pub deletes_queues: bool,
    pub deletes_defined_queues: bool,
    pub queue_delay_ms: u64,
    /// A queue with more messages stays.
    pub queue_message_count: Option<u64>,
    /// Even a queue that has never had a consumer goes.
    pub deletes_unused_queues: bool,
    /// Even an address that has never had a queue goes.
    pub deletes_unused_addresses: bool,
    /// Those that the configuration once defined and no longer does, with their messages.
    pub deletes_unconfigured_queues: bool,
    /// Likewise, with all their queues.
    pub deletes_unconfigured_addresses: bool,
}

impl Default for Automation {
    fn default() -> Self {
        Self {
            creates_addresses: true,
            creates_queues: true,
            deletes_addresses: false,
            address_delay_ms: 0,
            deletes_queues: false,
            deletes_defined_queues: false,
            queue_delay_ms: 0,
            queue_message_count: Some(0),
            deletes_unused_queues: false,
            deletes_unused_addresses: true,
            deletes_unconfigured_queues: false,
            deletes_unconfigured_addresses: false,
        }
    }
}

impl Automation {
    pub(crate) fn may_delete_queues(&self) -> bool {
        self.deletes_queues || self.deletes_defined_queues
    }
}

impl Policy {
    pub fn apply(&mut self, attributes: &[QueueAttribute]) {
        use QueueAttribute::*;
        let (mut delay_ms, mut sets_start) = (self.delay_before_dispatch_ms(), false);
        for attribute in attributes.iter().cloned() {
            let (kind, automation) = (&mut self.kind, &mut self.automation);
            match attribute {
                MaxConsumers(it) => kind.max_consumers = it,
                PurgesWithoutConsumers(it) => kind.purges_without_consumers = it,
                Exclusive(it) => self.are_all_consumers_exclusive = it,
                LastValueKey(it) => kind.last_value_key = it,
                NonDestructive(it) => kind.is_non_destructive = it,
                RingSize(it) => kind.ring_size = it,
                Enabled(it) => kind.is_enabled = it,
                ConsumersBeforeDispatch(it) => {
                    (self.consumers_before_dispatch, sets_start) = (it, true);
                }
                DelayBeforeDispatchMs(it) => (delay_ms, sets_start) = (it, true),
                RebalancesGroups(it) => kind.rebalances_groups = it,
                PausesToRebalance(it) => kind.pauses_to_rebalance = it,
                GroupBuckets(it) => kind.group_buckets = it,
                GroupFirstKey(it) => kind.group_first_key = it,
                AutoDelete(it) => {
                    (automation.deletes_queues, automation.deletes_defined_queues) = (it, it);
                }
                AutoDeleteDelayMs(it) => automation.queue_delay_ms = it,
                AutoDeleteMessageCount(it) => automation.queue_message_count = it,
            }
        }
        if sets_start {
            // As an attribute, the delay only ends the wait for a count of consumers.
            self.time_before_dispatch_ms = match self.consumers_before_dispatch {
                0 => 0,
                _ => delay_ms.map_or(u64::MAX, |it| it.max(1)),
            };
        }
    }

    pub fn delay_before_dispatch_ms(&self) -> Option<u64> {
        Some(self.time_before_dispatch_ms).filter(|it| (1..u64::MAX).contains(it))
    }
}
